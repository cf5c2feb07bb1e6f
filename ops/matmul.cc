#include "graphfuse/ops/matmul.h"

#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

// An operand as a batch of matrices. `free` is the dim that is not summed over; a vector has none.
struct Side {
  Side(const OpCall& call, int i) : batch(*call.type(i).shape), depth(batch.back()) {
    transposed = batch.size() > 1 && call.Flag(i == 0 ? "transpose_x" : "transpose_y");
    batch.pop_back();
    if (batch.empty()) return;
    free = batch.back();
    batch.pop_back();
    if (transposed == (i == 0)) std::swap(*free, depth);
  }

  Dims batch;
  Dim depth;
  std::optional<Dim> free;
  bool transposed;
};

absl::StatusOr<Type> InferMatMul(const OpCall& call, int) {
  const Type &x = call.type(0), &y = call.type(1);
  if (!Compatible({x.dtype}, {y.dtype}))
    return Unsupported("the operands are {} and {}", NameOf(x.dtype), NameOf(y.dtype));
  if (!x.shape || !y.shape) return Type{x.dtype};
  if (x.rank() == 0 || y.rank() == 0) return Invalid("an operand is a scalar");
  const Side left(call, 0), right(call, 1);
  if (Equal(left.depth, right.depth) == Truth::kNo)
    return Invalid("cannot multiply {} by {}", x.ToString(), y.ToString());
  GF_ASSIGN_OR_RETURN(Dims shape, BroadcastShapes(left.batch, right.batch));
  for (const Side* side : {&left, &right}) {
    if (side->free) shape.push_back(*side->free);
  }
  return Type{x.dtype, std::move(shape)};
}

// `Sum` is the type that products accumulate in.
template <typename T, typename Sum>
Tensor Multiply(const OpCall& call, const ResultSpec& result) {
  const MatMulGeometry g = GeometryOfMatMul(call);
  const Tensor x = call.data(0).To(kDTypeOf<T>);
  Tensor y = call.data(1).To(kDTypeOf<T>), product(kDTypeOf<T>, result.shape);
  if (g.transpose_y && y.size() > 0) y = Permute(y.Reshaped({y.size() / (g.n * g.k), g.n, g.k}), {0, 2, 1});
  const double alpha = call.Attr<double>("alpha");
  T* out = product.mutable_data<T>();
  std::vector<Sum> row(g.n);
  for (size_t b = 0; b < g.x_offsets.size(); ++b) {
    for (int64_t i = 0; i < g.m; ++i) {
      std::ranges::fill(row, 0);
      for (int64_t k = 0; k < g.k; ++k) {
        const Sum factor = x.data<T>()[g.x_offsets[b] + (g.transpose_x ? k * g.m + i : i * g.k + k)];
        const T* from = y.data<T>() + g.y_offsets[b] + k * g.n;
        for (size_t j = 0; j < row.size(); ++j) row[j] += factor * from[j];
      }
      for (const Sum sum : row) *out++ = static_cast<T>(alpha == 1 ? sum : static_cast<Sum>(alpha * sum));
    }
  }
  return product.To(result.dtype);
}

absl::StatusOr<Tensor> MatMul(const OpCall& call, const ResultSpec& result) {
  if (IsFloat(result.dtype)) return Multiply<double, double>(call, result);
  if (call.Attr<double>("alpha") != 1) return Unsupported("an integer product with a factor");
  return Multiply<int64_t, uint64_t>(call, result);
}

constexpr Primitive kPrimitives[] = {{"matmul", InferMatMul, MatMul}};

}  // namespace

MatMulGeometry GeometryOfMatMul(const OpCall& call) {
  const Side left(call, 0), right(call, 1);
  const Ints batch = *AsInts(*BroadcastShapes(left.batch, right.batch));
  const auto offsets = [&](const Side& side) {
    Ints strides = BroadcastStrides(*AsInts(side.batch), static_cast<int>(batch.size()));
    for (int64_t& stride : strides) stride *= side.depth.value() * side.free.value_or(1).value();
    return OffsetsOf(batch, strides);
  };
  return {left.free.value_or(1).value(),
          left.depth.value(),
          right.free.value_or(1).value(),
          left.transposed,
          right.transposed,
          offsets(left),
          offsets(right)};
}

std::span<const Primitive> MatMulPrimitives() { return kPrimitives; }

}  // namespace graphfuse
