// conv and conv_transpose.
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"
#include "graphfuse/ops/sliding.h"

namespace graphfuse {
namespace {

bool IsTransposed(const OpCall& call) { return call.def.type == "conv_transpose"; }

absl::StatusOr<Type> InferConv(const OpCall& call, int) {
  const Type &x = call.type(0), &w = call.type(1);
  if (!Compatible({x.dtype}, {w.dtype}))
    return Unsupported("the operands are {} and {}", NameOf(x.dtype), NameOf(w.dtype));
  const std::optional<Ints> filter = w.StaticShape();
  if (!filter) return x.shape ? Type{x.dtype, Dims(x.rank(), Dim::Unknown())} : Type{x.dtype};
  if (w.rank() < 3) return Invalid("{} is no filter", w.ToString());
  GF_ASSIGN_OR_RETURN(const std::vector<Sliding> slidings, SlidingsOf(call, Ints(filter->begin() + 2, filter->end())));
  const int64_t groups = call.Int("groups");
  Dim in = w.dim(1) * groups, out = w.dim(0);
  if (IsTransposed(call)) std::swap(in, out);
  if (Equal(ChannelsOf(call), in) == Truth::kNo || in.is_unknown() || filter->front() % groups != 0) {
    return Invalid("the filter {} in {} groups does not fit {}", w.ToString(), groups, x.ToString());
  }
  if (call.has(2) && !Compatible(call.type(2), {x.dtype, Dims{out}})) {
    return Invalid("the bias {} does not fit {} channels", call.type(2).ToString(), out.ToString());
  }
  Dims spatial;
  for (const Sliding& sliding : slidings) spatial.push_back(IsTransposed(call) ? sliding.input : sliding.output);
  return ImageType(call, out, std::move(spatial));
}

// Consecutive window positions, and where one tap of the window lies in the image for the first of them.
struct TapRun {
  int64_t tap, position, image, count;
};

std::vector<TapRun> TapRunsOf(const std::vector<Sliding>& slidings) {
  std::vector<TapRun> runs = {{0, 0, 0, 1}};
  for (const Sliding& s : slidings) {
    const int64_t input = s.input.value(), output = s.output.value();
    std::vector<TapRun> longer;
    for (const TapRun& outer : runs) {
      for (int64_t tap = 0; tap < s.window; ++tap) {
        const size_t first = longer.size();
        for (int64_t position = 0; position < output; ++position) {
          const int64_t at = position * s.stride + tap * s.dilation - s.before.value();
          if (at < 0 || at >= input) continue;
          if (&s == &slidings.back() && longer.size() > first) {
            ++longer.back().count;
          } else {
            longer.push_back(
                {outer.tap * s.window + tap, outer.position * output + position, outer.image * input + at, 1});
          }
        }
      }
    }
    runs = std::move(longer);
  }
  return runs;
}

// Moves one axis to another place.
Tensor MoveAxis(const Tensor& x, int from, int to) {
  Ints perm = Progression(x.rank(), 1);
  perm.erase(perm.begin() + from);
  perm.insert(perm.begin() + to, from);
  return Permute(x, perm);
}

absl::StatusOr<Tensor> Conv(const OpCall& call, const ResultSpec& result) {
  if (!IsFloat(result.dtype)) return Unsupported("convolution of integers");
  const bool transposed = IsTransposed(call), channels_last = call.Flag("channels_last");
  const Tensor w = call.data(1).To(DType::kF64);
  const int last = w.rank() - 1;
  const Tensor x = (channels_last ? MoveAxis(call.data(0), last, 1) : call.data(0)).To(DType::kF64);
  const std::vector<Sliding> slidings = *SlidingsOf(call, Ints(w.shape().begin() + 2, w.shape().end()));
  const std::vector<TapRun> runs = TapRunsOf(slidings);
  Ints shape = result.shape;
  if (channels_last) std::rotate(shape.begin() + 1, shape.end() - 1, shape.end());
  Tensor y(DType::kF64, shape);
  const Lanes in(x.shape(), 1, 1), out(shape, 1, 1);
  const Floats bias = call.has(2) ? call.data(2).ToVector<double>() : Floats(out.length);
  const int64_t groups = call.Int("groups"), group_in = in.length / groups, group_out = out.length / groups;
  const int64_t taps = Lanes(w.shape(), 1, 1).inner, stride = slidings.back().stride;
  for (int64_t plane = 0; plane < out.outer * out.length; ++plane) {
    const int64_t channel = plane % out.length;
    double* to = y.mutable_data<double>() + plane * out.inner;
    std::fill_n(to, out.inner, bias[channel]);
    for (int64_t i = 0; i < group_in; ++i) {
      const int64_t source = channel / group_out * group_in + i;
      const double* from = x.data<double>() + (plane / out.length * in.length + source) * in.inner;
      const double* weights =
          w.data<double>() + (transposed ? source * group_out + channel % group_out : channel * group_in + i) * taps;
      for (const TapRun& run : runs) {
        const double weight = weights[run.tap];
        if (transposed) {
          for (int64_t p = 0; p < run.count; ++p) to[run.image + p * stride] += weight * from[run.position + p];
        } else {
          for (int64_t p = 0; p < run.count; ++p) to[run.position + p] += weight * from[run.image + p * stride];
        }
      }
    }
  }
  return (channels_last ? MoveAxis(y, 1, last) : y).To(result.dtype);
}

constexpr Primitive kPrimitives[] = {{"conv", InferConv, Conv}, {"conv_transpose", InferConv, Conv}};

}  // namespace

std::span<const Primitive> ConvolutionPrimitives() { return kPrimitives; }

}  // namespace graphfuse
