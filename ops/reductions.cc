// The ops that work along axes: reductions, arg_max, cumsum and softmax. Floats accumulate in double.
#include <cmath>
#include <limits>

#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

absl::StatusOr<std::vector<bool>> ReducedAxes(const Ints& axes, int rank) {
  return axes.empty() || rank == 0 ? std::vector<bool>(rank, true) : MarkAxes(axes, rank);
}

absl::StatusOr<Type> Reduced(const OpCall& call, DType dtype, const std::optional<Ints>& axes) {
  const Type& x = call.type(0);
  const bool keep = call.Flag("keep_dim");
  if (!x.shape) return axes && axes->empty() && !keep ? Type{dtype, Dims()} : Type{dtype};
  if (!axes) return keep ? Type{dtype, Dims(x.rank(), Dim::Unknown())} : Type{dtype};
  GF_ASSIGN_OR_RETURN(const std::vector<bool> reduced, ReducedAxes(*axes, x.rank()));
  Dims shape;
  for (int i = 0; i < x.rank(); ++i) {
    if (keep || !reduced[i]) shape.push_back(reduced[i] ? 1 : x.dim(i));
  }
  return Type{dtype, std::move(shape)};
}

std::optional<Ints> AxesOf(const OpCall& call) { return call.has(1) ? call.StaticElements(1) : Ints(); }

absl::StatusOr<Type> InferReduce(const OpCall& call, int) {
  GF_ASSIGN_OR_RETURN(Type type, Reduced(call, call.type(0).dtype, AxesOf(call)));
  // An element count is often spelled as the product of a shape.
  if (call.def.type == "reduce_prod" && type.dtype == DType::kI64 && call.type(0).contents && type.shape &&
      Product(*type.shape).Is(1)) {
    type.contents = Dims{Product(*call.type(0).contents)};
  }
  return type;
}

template <typename T>
T Add(T a, T b) {
  return static_cast<std::conditional_t<std::is_integral_v<T>, uint64_t, T>>(a) + b;
}

// What a maximum or a minimum over no elements gives.
template <typename T>
T ExtremeOf(DType dtype, bool highest) {
  return VisitDType(dtype, [&]<typename Element>(Element) -> T {
    if constexpr (std::is_floating_point_v<T>) {
      return highest ? std::numeric_limits<T>::infinity() : -std::numeric_limits<T>::infinity();
    } else if constexpr (std::is_integral_v<Element>) {
      const auto top = std::min<uint64_t>(std::numeric_limits<Element>::max(), std::numeric_limits<T>::max());
      return highest ? static_cast<T>(top) : static_cast<T>(std::numeric_limits<Element>::min());
    } else {
      return highest;
    }
  });
}

template <typename T>
absl::StatusOr<Tensor> ReduceAs(const OpCall& call, const ResultSpec& result) {
  const Tensor x = call.data(0).To(kDTypeOf<T>);
  const std::vector<bool> reduced = *ReducedAxes(*AxesOf(call), x.rank());
  Ints kept = x.shape();
  for (int i = 0; i < x.rank(); ++i) kept[i] = reduced[i] ? 1 : kept[i];
  std::vector<T> totals(Product(kept));
  const auto fold = [&](T start, auto combine) {
    std::ranges::fill(totals, start);
    ForEachRun(x.shape(), std::array{BroadcastStrides(kept, x.rank())}, [&](const Run& run) {
      for (int64_t i = 0; i < run.count; ++i) {
        T& total = totals[run.offset[0] + i * run.step[0]];
        total = combine(total, x.data<T>()[run.first + i]);
      }
    });
  };
  const std::string& op = call.def.type;
  if (op == "reduce_max") {
    fold(ExtremeOf<T>(result.dtype, false), [](T a, T b) { return a > b || std::isnan(a) ? a : b; });
  } else if (op == "reduce_min") {
    fold(ExtremeOf<T>(result.dtype, true), [](T a, T b) { return a < b || std::isnan(a) ? a : b; });
  } else if (op == "reduce_prod") {
    fold(1, [](T a, T b) -> T { return static_cast<std::conditional_t<std::is_integral_v<T>, uint64_t, T>>(a) * b; });
  } else {
    fold(0, Add<T>);
  }
  if (op == "reduce_mean" && (x.size() > 0 || IsFloat(result.dtype))) {
    const int64_t count = x.size() / std::max<int64_t>(std::ssize(totals), 1);
    for (T& total : totals) total /= static_cast<T>(count);
  }
  return Tensor::Of(totals, result.shape).To(result.dtype);
}

// A 0-D tensor counts as one lane of one element.
absl::StatusOr<Lanes> LanesOf(const Tensor& x, int64_t along, bool to_end = false) {
  const Ints shape = x.rank() == 0 ? Ints{1} : x.shape();
  const int rank = static_cast<int>(shape.size());
  GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(along, rank));
  return Lanes(shape, axis, to_end ? rank - 1 : axis);
}

absl::StatusOr<Type> InferArg(const OpCall& call, int) {
  return Reduced(call, *DTypeNamed(call.Text("dtype")), Ints{call.Int("axis")});
}

template <typename T>
absl::StatusOr<Tensor> ArgAs(const OpCall& call, const ResultSpec& result) {
  const std::vector<T> x = call.data(0).ToVector<T>();
  GF_ASSIGN_OR_RETURN(const Lanes lanes, LanesOf(call.data(0), call.Int("axis")));
  if (lanes.length == 0 && lanes.count() > 0) return Invalid("the axis is empty");
  const bool largest = call.def.type == "arg_max";
  Ints best(lanes.count());
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    for (int64_t i = 1; i < lanes.length; ++i) {
      const T next = x[lanes.At(lane, i)], so_far = x[lanes.At(lane, best[lane])];
      if (largest ? next > so_far : next < so_far) best[lane] = i;
    }
  }
  return Tensor::Of(best, result.shape).To(result.dtype);
}

template <typename T>
absl::StatusOr<Tensor> CumsumAs(const OpCall& call, const ResultSpec& result) {
  std::vector<T> x = call.data(0).ToVector<T>();
  const Ints axis = *call.StaticElements(1);
  if (axis.size() != 1) return Invalid("needs one axis");
  GF_ASSIGN_OR_RETURN(const Lanes lanes, LanesOf(call.data(0), axis[0]));
  const bool exclusive = call.Flag("exclusive"), reverse = call.Flag("reverse");
  for (int64_t lane = 0; lane < lanes.count(); ++lane) {
    T total = 0;
    for (int64_t i = 0; i < lanes.length; ++i) {
      T& element = x[lanes.At(lane, reverse ? lanes.length - 1 - i : i)];
      const T before = std::exchange(total, Add(total, element));
      element = exclusive ? before : total;
    }
  }
  return Tensor::Of(x, result.shape).To(result.dtype);
}

template <auto kOnFloats, auto kOnIntegers>
absl::StatusOr<Tensor> ByKind(const OpCall& call, const ResultSpec& result) {
  GF_RETURN_IF_ERROR(CheckFitsSigned(call));
  return IsFloat(call.data(0).dtype()) ? kOnFloats(call, result) : kOnIntegers(call, result);
}

absl::StatusOr<Tensor> Softmax(const OpCall& call, const ResultSpec& result) {
  Floats x = call.data(0).ToVector<double>();
  GF_ASSIGN_OR_RETURN(const Lanes lanes, LanesOf(call.data(0), call.Int("axis"), call.Flag("to_end")));
  const bool logarithm = call.def.type == "log_softmax";
  for (int64_t lane = 0; lane < lanes.count() && lanes.length > 0; ++lane) {
    double *first = &x[lanes.At(lane, 0)], peak = *first, total = 0;
    const int64_t end = lanes.length * lanes.inner;
    for (int64_t i = 0; i < end; i += lanes.inner) peak = std::max(peak, first[i]);
    for (int64_t i = 0; i < end; i += lanes.inner) total += std::exp(first[i] -= peak);
    for (int64_t i = 0; i < end; i += lanes.inner)
      first[i] = logarithm ? first[i] - std::log(total) : std::exp(first[i]) / total;
  }
  return Tensor::Of(x, result.shape).To(result.dtype);
}

constexpr auto kReduce = ByKind<ReduceAs<double>, ReduceAs<int64_t>>;
constexpr auto kArg = ByKind<ArgAs<double>, ArgAs<int64_t>>;

constexpr Primitive kPrimitives[] = {
    {"reduce_sum", InferReduce, kReduce},  {"reduce_mean", InferReduce, kReduce},
    {"reduce_max", InferReduce, kReduce},  {"reduce_min", InferReduce, kReduce},
    {"reduce_prod", InferReduce, kReduce}, {"arg_max", InferArg, kArg},
    {"arg_min", InferArg, kArg},           {"cumsum", nullptr, ByKind<CumsumAs<double>, CumsumAs<int64_t>>},
    {"softmax", nullptr, Softmax},         {"log_softmax", nullptr, Softmax},
};

}  // namespace

std::span<const Primitive> ReductionPrimitives() { return kPrimitives; }

}  // namespace graphfuse
