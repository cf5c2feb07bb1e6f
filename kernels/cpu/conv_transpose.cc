// Each row of the output gathers the rows of the input that reach it, so no two threads add to one element.
#include <utility>

#include "graphfuse/kernels/cpu/conv.h"
#include "graphfuse/kernels/cpu/internal/direct_conv.h"
#include "graphfuse/kernels/cpu/internal/element_ops.h"

namespace graphfuse::kernels {
namespace {

class RowGatherer {
 public:
  RowGatherer(const TransposedFilter& filter, const ConvGeometry& geometry, const ConvArgs& args, float* scratch)
      : filter_(filter), g_(geometry), args_(args), scratch_(scratch) {
    const FilterShape& shape = filter.shape();
    const auto abuts = [](const ConvAxis& axis, int64_t window) {
      return axis.stride == window && axis.dilation == 1 && axis.pad == 0 && axis.output == axis.input * window;
    };
    const auto is_dense = [&](Rows rows) { return rows.data == nullptr || rows.stride == shape.outputs; };
    tiles_ = shape.groups == 1 && abuts(g_.y, shape.height) && abuts(g_.x, shape.width) && is_dense(args.y) &&
             is_dense(args.epilogue.addend) && is_dense(args.epilogue.residual);
    if (!tiles_) return;
    wide_.addend.stride = wide_.residual.stride = columns_;
    for (const float** numbers : {&wide_.bias, &wide_.gain, &wide_.shift}) {
      if (*numbers == nullptr) continue;
      for (int64_t j = 0; j < columns_; ++j) scratch[j] = (*numbers)[j % shape.outputs];
      *numbers = std::exchange(scratch, scratch + columns_);
    }
  }

  void Run(int64_t row) const {
    const FilterShape& shape = filter_.shape();
    const int64_t image = row / g_.y.output, oy = row % g_.y.output, first = row * g_.x.output;
    if (tiles_) {
      Epilogue epilogue = wide_.From(row * g_.x.input);
      return ForEachBlock(image, oy / shape.height, 0, [&](Range pixels, const LeftOperand& a) {
        MultiplyBlock({a,
                       pixels.size(),
                       {0, columns_},
                       epilogue.From(pixels.begin),
                       MutableRows{args_.y.row(first), columns_}.From(pixels.begin)},
                      filter_.row(0, oy % shape.height), nullptr);
      });
    }
    const MutableRows y = args_.y.From(first);
    for (int64_t i = 0; i < g_.x.output; ++i) std::fill_n(y.row(i), shape.outputs, 0.f);
    for (int64_t ky = 0; ky < shape.height; ++ky) {
      const int64_t reach = oy + g_.y.pad - ky * g_.y.dilation;
      if (reach < 0 || reach % g_.y.stride != 0 || reach / g_.y.stride >= g_.y.input) continue;
      for (int64_t group = 0; group < shape.groups; ++group) AddRow(image, reach / g_.y.stride, group, ky, y);
    }
    FinishRows(args_.epilogue.From(first), g_.x.output, shape.outputs, y);
  }

 private:
  void ForEachBlock(int64_t image, int64_t iy, int64_t group,
                    absl::FunctionRef<void(Range pixels, const LeftOperand&)> visit) const {
    const int64_t inputs = filter_.shape().group_inputs();
    const Rows x = args_.x.From((image * g_.y.input + iy) * g_.x.input, group * inputs);
    for (int64_t left = 0; left < g_.x.input; left += kBlockRows) {
      const Range pixels{left, std::min(g_.x.input, left + kBlockRows)};
      visit(pixels, RowTable(x.From(left), pixels.size()).Operand(inputs));
    }
  }

  void AddRow(int64_t image, int64_t iy, int64_t group, int64_t ky, MutableRows y) const {
    const int64_t outputs = filter_.shape().group_outputs();
    ForEachBlock(image, iy, group, [&](Range pixels, const LeftOperand& a) {
      const MutableRows products{scratch_, columns_};
      MultiplyBlock({a, pixels.size(), {0, columns_}, {}, products}, filter_.row(group, ky), nullptr);
      for (int64_t kx = 0; kx < filter_.shape().width; ++kx) {
        const int64_t shift = kx * g_.x.dilation - g_.x.pad;
        const Range inside = PositionsInside(pixels, g_.x.stride, shift, g_.x.output);
        if (inside.size() == 0) continue;
        const MutableRows to{y.row(inside.begin * g_.x.stride + shift) + group * outputs, y.stride * g_.x.stride};
        BinaryRows(BinaryOp::kAdd, inside.size(), outputs, {to.data, to.stride, 1},
                   {products.row(inside.begin - pixels.begin) + kx * outputs, columns_, 1}, to);
      }
    });
  }

  const TransposedFilter& filter_;
  const ConvGeometry& g_;
  const ConvArgs& args_;
  float* scratch_;
  int64_t columns_ = filter_.row(0, 0).columns();
  // Where the windows tile a dense output, one row of each is a row of a plain product, with this epilogue.
  bool tiles_;
  Epilogue wide_ = args_.epilogue;
};

}  // namespace

int64_t ConvScratchSize(const TransposedFilter& filter, const ConvGeometry& /*geometry*/, int threads) {
  return threads * kBlockRows * filter.row(0, 0).columns();
}

void ConvTranspose(const TransposedFilter& filter, const ConvGeometry& geometry, const ConvArgs& args,
                   ThreadPool& pool) {
  const FilterShape& shape = filter.shape();
  const int64_t row_cost = geometry.x.output * CeilDiv(shape.group_inputs() * RoundUp(shape.outputs, kCacheLine), 8);
  ForEachShare(geometry.batch * geometry.y.output, row_cost, pool, [&](Range rows, int64_t task) {
    const RowGatherer gatherer(filter, geometry, args, args.scratch + task * ConvScratchSize(filter, geometry, 1));
    for (int64_t row = rows.begin; row < rows.end; ++row) gatherer.Run(row);
  });
}

}  // namespace graphfuse::kernels
