// Unary and binary arithmetic, comparisons, where and cast.
#include "graphfuse/ops/elementwise.h"

#include <cmath>
#include <limits>

#include "graphfuse/ir/functions.h"
#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"

namespace graphfuse {
namespace {

using ContentsRule = Dim (*)(const Dim&, const Dim&);

Dim FromTruth(Truth truth) { return truth == Truth::kUnknown ? Dim::Unknown() : Dim(truth == Truth::kYes); }
Truth NonZero(const Dim& dim) { return Not(Equal(dim, Dim(0))); }

// Tracked contents are exact integers, so one that would wrap around in its dtype is given up.
Dim Fit(Dim dim, DType dtype) {
  if (dtype == DType::kI64 || dtype == DType::kBool) return dim;
  if (!dim.is_static()) return dtype == DType::kI32 ? dim : Dim::Unknown();
  const bool fits = dtype != DType::kU64 && Tensor::Scalar(dim.value()).To(dtype).ToVector<int64_t>()[0] == dim.value();
  return fits ? dim : Dim::Unknown();
}

absl::StatusOr<Dims> AlignedShape(const OpCall& call, int i, int rank) {
  const auto* axis = call.attributes.Find<int64_t>("axis");
  std::optional<Dims> shape = AlignShape(*call.type(i).shape, rank, axis ? *axis : -1);
  if (!shape) return Invalid("{} does not fit into rank {} at that axis", call.type(i).ToString(), rank);
  return *std::move(shape);
}

absl::StatusOr<Type> InferBroadcast(const OpCall& call, DType dtype) {
  int rank = 0;
  for (int i = 0; i < call.size(); ++i) {
    if (!call.type(i).has_rank()) return Type{dtype};
    rank = std::max(rank, call.type(i).rank());
  }
  Dims shape;
  for (int i = 0; i < call.size(); ++i) {
    GF_ASSIGN_OR_RETURN(Dims aligned, AlignedShape(call, i, rank));
    GF_ASSIGN_OR_RETURN(shape, i == 0 ? std::move(aligned) : BroadcastShapes(shape, aligned));
  }
  return Type{dtype, std::move(shape)};
}

absl::StatusOr<DType> CommonDType(const Type& a, const Type& b) {
  if (a.dtype == b.dtype || b.dtype == DType::kUnknown) return a.dtype;
  if (a.dtype == DType::kUnknown) return b.dtype;
  return Unsupported("the operands are {} and {}", NameOf(a.dtype), NameOf(b.dtype));
}

// Fills in `type`'s contents with `rule`, which sees the operands' elements, if the operands are small integers.
template <typename Rule>
Type WithContents(const OpCall& call, Type type, Rule rule) {
  const auto tracked = [](const OpCall::Operand& operand) { return operand.type->contents.has_value(); };
  const auto is_exact = [](const OpCall::Operand& operand) {
    return (IsInteger(operand.type->dtype) || operand.type->dtype == DType::kBool) && operand.type->StaticShape();
  };
  if (IsFloat(type.dtype) || std::ranges::none_of(call.operands, tracked) ||
      !std::ranges::all_of(call.operands, is_exact))
    return type;
  const std::optional<Ints> shape = type.StaticShape();
  if (!shape || Product(*shape) > kMaxTracked) return type;
  std::vector<Ints> offsets(call.size());
  for (int i = 0; i < call.size(); ++i) offsets[i] = OffsetsOf(*shape, OperandStrides(call, i, type.rank()));
  type.contents.emplace();
  for (size_t e = 0; e < offsets[0].size(); ++e) {
    const auto element = [&](int i) {
      return call.type(i).contents ? (*call.type(i).contents)[offsets[i][e]] : Dim::Unknown();
    };
    type.contents->push_back(Fit(rule(element), type.dtype));
  }
  return type;
}

// Unary.

absl::StatusOr<Type> InferSame(const OpCall& call, int) { return call.type(0).WithoutContents(); }

absl::StatusOr<Type> InferNeg(const OpCall& call, int) {
  return WithContents(call, call.type(0).WithoutContents(), [](auto element) { return element(0) * -1; });
}

absl::StatusOr<Type> InferNot(const OpCall& call, int) {
  const Type type{DType::kBool, call.type(0).shape};
  return WithContents(call, type, [](auto element) { return FromTruth(Not(NonZero(element(0)))); });
}

absl::StatusOr<Type> InferIsNan(const OpCall& call, int) { return Type{DType::kBool, call.type(0).shape}; }

absl::StatusOr<Type> InferCast(const OpCall& call, int) {
  const std::optional<DType> to = DTypeNamed(call.Text("to"));
  if (!to || *to == DType::kUnknown) return Invalid("cannot cast to {}", Quote(call.Text("to")));
  return WithContents(call, {*to, call.type(0).shape},
                      [&](auto element) { return *to == DType::kBool ? FromTruth(NonZero(element(0))) : element(0); });
}

template <typename T>
Tensor Map(const Tensor& x, const ResultSpec& result, T (*function)(T)) {
  const Tensor wide = x.To(kDTypeOf<T>);
  Tensor mapped(kDTypeOf<T>, x.shape());
  std::transform(wide.data<T>(), wide.data<T>() + x.size(), mapped.mutable_data<T>(), function);
  return mapped.To(result.dtype);
}

template <auto kOnFloats, auto kOnIntegers = nullptr>
absl::StatusOr<Tensor> Unary(const OpCall& call, const ResultSpec& result) {
  if constexpr (!std::is_null_pointer_v<decltype(kOnIntegers)>) {
    GF_RETURN_IF_ERROR(CheckFitsSigned(call));
    if (!IsFloat(call.data(0).dtype())) return Map<int64_t>(call.data(0), result, kOnIntegers);
  }
  return Map<double>(call.data(0), result, kOnFloats);
}

// Integers wrap around, as they do in the runtimes.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

constexpr auto kNeg = []<typename T>(T x) -> T { return -static_cast<Wrapping<T>>(x); };
constexpr auto kAbs = []<typename T>(T x) -> T { return x < 0 ? kNeg(x) : x == 0 ? 0 : x; };
constexpr auto kSign = []<typename T>(T x) -> T { return x > 0 ? 1 : x < 0 ? -1 : x; };
constexpr auto kRelu = []<typename T>(T x) -> T { return x < 0 ? 0 : x; };
constexpr auto kSame = [](int64_t x) { return x; };

// Binary.

template <ContentsRule kRule, bool kGivesBool = false>
absl::StatusOr<Type> InferBinary(const OpCall& call, int) {
  GF_ASSIGN_OR_RETURN(const DType dtype, CommonDType(call.type(0), call.type(1)));
  GF_ASSIGN_OR_RETURN(Type type, InferBroadcast(call, kGivesBool ? DType::kBool : dtype));
  return WithContents(call, std::move(type), [](auto element) { return kRule(element(0), element(1)); });
}

absl::StatusOr<Type> InferPow(const OpCall& call, int) { return InferBroadcast(call, call.type(0).dtype); }

template <typename T, typename Function>
Tensor Zip(const OpCall& call, const ResultSpec& result, Function function) {
  // Weights are read where they lie, aligned or not.
  const auto widened = [](const Tensor& tensor) {
    return tensor.dtype() == kDTypeOf<T> ? tensor : tensor.To(kDTypeOf<T>);
  };
  const Tensor x = widened(call.data(0)), y = widened(call.data(1));
  Tensor zipped(kDTypeOf<T>, result.shape);
  const int rank = zipped.rank();
  ForEachRun(result.shape, std::array{OperandStrides(call, 0, rank), OperandStrides(call, 1, rank)},
             [&](const Run& run) {
               const std::byte *a = x.bytes() + run.offset[0] * sizeof(T), *b = y.bytes() + run.offset[1] * sizeof(T);
               T* out = zipped.mutable_data<T>() + run.first;
               const auto loop = [=, count = run.count](auto a_step, auto b_step) {
                 for (int64_t i = 0; i < count; ++i)
                   out[i] = function(LoadUnaligned<T>(a, i * a_step), LoadUnaligned<T>(b, i * b_step));
               };
               const bool scales_a_row = run.step[0] == 1 && run.step[1] == 0;
               scales_a_row ? loop(std::true_type(), std::false_type()) : loop(run.step[0], run.step[1]);
             });
  return zipped.To(result.dtype);
}

// Halves and floats are computed as floats, which gives the bits that a runtime gives.
template <auto kFunction, bool kDivides = false>
absl::StatusOr<Tensor> Binary(const OpCall& call, const ResultSpec& result) {
  const DType dtype = call.data(0).dtype();
  GF_RETURN_IF_ERROR(CheckFitsSigned(call));
  if (dtype == DType::kF64) return Zip<double>(call, result, kFunction);
  if (IsFloat(dtype)) return Zip<float>(call, result, kFunction);
  if (kDivides && Contains(call.data(1).ToVector<int64_t>(), 0)) return Invalid("integer division by zero");
  return Zip<int64_t>(call, result, kFunction);
}

absl::StatusOr<Tensor> Pow(const OpCall& call, const ResultSpec& result) {
  if (IsFloat(result.dtype) || IsFloat(call.data(1).dtype())) {
    return Zip<double>(call, result, [](double x, double y) { return y == 2 ? x * x : std::pow(x, y); });
  }
  return Zip<int64_t>(call, result, [](int64_t x, int64_t y) -> int64_t {
    if (y < 0) return x == 1 ? 1 : x == -1 ? (y % 2 ? -1 : 1) : 0;
    uint64_t power = 1;
    for (uint64_t base = x; y > 0; y /= 2, base *= base) power *= y % 2 ? base : 1;
    return static_cast<int64_t>(power);
  });
}

constexpr auto kAdd = []<typename T>(T x, T y) -> T { return static_cast<Wrapping<T>>(x) + y; };
constexpr auto kSub = []<typename T>(T x, T y) -> T { return static_cast<Wrapping<T>>(x) - y; };
constexpr auto kMul = []<typename T>(T x, T y) -> T { return static_cast<Wrapping<T>>(x) * y; };
constexpr auto kDiv = []<typename T>(T x, T y) -> T { return std::is_integral_v<T> && y == -1 ? kNeg(x) : x / y; };
constexpr auto kFmod = []<typename T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return y == -1 ? 0 : x % y;
  } else {
    return std::fmod(x, y);
  }
};
constexpr auto kMod = []<typename T>(T x, T y) -> T {
  const T rest = kFmod(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
};
constexpr auto kFloorDiv = []<typename T>(T x, T y) -> T {
  if constexpr (std::is_integral_v<T>) {
    return kDiv(x, y) - (kMod(x, y) != kFmod(x, y));
  } else {
    return std::floor(x / y);
  }
};
constexpr auto kMax = []<typename T>(T x, T y) -> T { return x > y || std::isnan(x) ? x : y; };
constexpr auto kMin = []<typename T>(T x, T y) -> T { return x < y || std::isnan(x) ? x : y; };

Dim AddDims(const Dim& x, const Dim& y) { return x + y; }
Dim SubDims(const Dim& x, const Dim& y) { return x - y; }
Dim MulDims(const Dim& x, const Dim& y) { return x * y; }
// Every kind of division agrees where nothing is negative.
Dim DivDims(const Dim& x, const Dim& y) {
  return And(x.IsNonNegative(), y.IsNonNegative()) == Truth::kYes ? FloorDiv(x, y) : Dim::Unknown();
}
Dim ModDims(const Dim& x, const Dim& y) { return x - DivDims(x, y) * y; }
Dim MaxDims(const Dim& x, const Dim& y) {
  return LessEqual(x, y) == Truth::kYes ? y : LessEqual(y, x) == Truth::kYes ? x : Dim::Unknown();
}
Dim MinDims(const Dim& x, const Dim& y) {
  return LessEqual(x, y) == Truth::kYes ? x : LessEqual(y, x) == Truth::kYes ? y : Dim::Unknown();
}
Dim EqualDims(const Dim& x, const Dim& y) { return FromTruth(Equal(x, y)); }
Dim UnequalDims(const Dim& x, const Dim& y) { return FromTruth(Not(Equal(x, y))); }
Dim LessDims(const Dim& x, const Dim& y) { return FromTruth(Not(LessEqual(y, x))); }
Dim AtMostDims(const Dim& x, const Dim& y) { return FromTruth(LessEqual(x, y)); }
Dim GreaterDims(const Dim& x, const Dim& y) { return LessDims(y, x); }
Dim AtLeastDims(const Dim& x, const Dim& y) { return AtMostDims(y, x); }
Dim AndDims(const Dim& x, const Dim& y) { return FromTruth(And(NonZero(x), NonZero(y))); }
Dim OrDims(const Dim& x, const Dim& y) { return FromTruth(Not(And(Not(NonZero(x)), Not(NonZero(y))))); }
Dim XorDims(const Dim& x, const Dim& y) { return UnequalDims(FromTruth(NonZero(x)), FromTruth(NonZero(y))); }

// Where.

absl::StatusOr<Type> InferWhere(const OpCall& call, int) {
  GF_ASSIGN_OR_RETURN(const DType dtype, CommonDType(call.type(1), call.type(2)));
  GF_ASSIGN_OR_RETURN(Type type, InferBroadcast(call, dtype));
  return WithContents(call, std::move(type), [](auto element) {
    return element(0).is_static()     ? element(element(0).Is(0) ? 2 : 1)
           : element(1) == element(2) ? element(1)
                                      : Dim::Unknown();
  });
}

absl::StatusOr<Tensor> Where(const OpCall& call, const ResultSpec& result) {
  Tensor chosen(result.dtype, result.shape);
  const Tensor condition = call.data(0).To(DType::kBool);
  const int rank = chosen.rank(), size = SizeOf(result.dtype);
  const std::array strides{OperandStrides(call, 0, rank), OperandStrides(call, 1, rank), OperandStrides(call, 2, rank)};
  ForEachRun(result.shape, strides, [&](const Run& run) {
    for (int64_t i = 0; i < run.count; ++i) {
      const int side = condition.data<uint8_t>()[run.offset[0] + i * run.step[0]] ? 1 : 2;
      const std::byte* from = call.data(side).bytes() + (run.offset[side] + i * run.step[side]) * size;
      std::copy_n(from, size, chosen.mutable_bytes() + (run.first + i) * size);
    }
  });
  return chosen;
}

absl::StatusOr<Tensor> Cast(const OpCall& call, const ResultSpec& result) { return call.data(0).To(result.dtype); }

constexpr auto kFloor = [](double x) { return std::floor(x); };
constexpr auto kCeil = [](double x) { return std::ceil(x); };
constexpr auto kRound = [](double x) { return std::nearbyint(x); };
constexpr auto kSqrt = [](double x) { return std::sqrt(x); };
constexpr auto kReciprocal = [](double x) { return 1 / x; };
constexpr auto kExp = [](double x) { return std::exp(x); };
constexpr auto kLog = [](double x) { return std::log(x); };
constexpr auto kErf = [](double x) { return std::erf(x); };
constexpr auto kTanh = [](double x) { return std::tanh(x); };
constexpr auto kSigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
constexpr auto kSoftplus = [](double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::fabs(x))); };
constexpr auto kSin = [](double x) { return std::sin(x); };
constexpr auto kCos = [](double x) { return std::cos(x); };
constexpr auto kNot = [](double x) -> double { return x == 0; };
constexpr auto kIsNan = [](double x) -> double { return std::isnan(x); };
constexpr auto kXor = [](auto x, auto y) { return (x != 0) != (y != 0); };

constexpr Primitive kPrimitives[] = {
    {"abs", InferSame, Unary<kAbs, kAbs>},
    {"neg", InferNeg, Unary<kNeg, kNeg>},
    {"sign", InferSame, Unary<kSign, kSign>},
    {"relu", InferSame, Unary<kRelu, kRelu>},
    {"floor", InferSame, Unary<kFloor, kSame>},
    {"ceil", InferSame, Unary<kCeil, kSame>},
    {"round", InferSame, Unary<kRound, kSame>},
    {"sqrt", InferSame, Unary<kSqrt>},
    {"reciprocal", InferSame, Unary<kReciprocal>},
    {"exp", InferSame, Unary<kExp>},
    {"log", InferSame, Unary<kLog>},
    {"erf", InferSame, Unary<kErf>},
    {"tanh", InferSame, Unary<kTanh>},
    {"sigmoid", InferSame, Unary<kSigmoid>},
    {"softplus", InferSame, Unary<kSoftplus>},
    {"sin", InferSame, Unary<kSin>},
    {"cos", InferSame, Unary<kCos>},
    {"logical_not", InferNot, Unary<kNot>},
    {"is_nan", InferIsNan, Unary<kIsNan>},
    {"cast", InferCast, Cast},
    {"where", InferWhere, Where},
    {"elementwise_add", InferBinary<AddDims>, Binary<kAdd>},
    {"elementwise_sub", InferBinary<SubDims>, Binary<kSub>},
    {"elementwise_mul", InferBinary<MulDims>, Binary<kMul>},
    {"elementwise_div", InferBinary<DivDims>, Binary<kDiv, true>},
    {"elementwise_floordiv", InferBinary<DivDims>, Binary<kFloorDiv, true>},
    {"elementwise_mod", InferBinary<ModDims>, Binary<kMod, true>},
    {"elementwise_fmod", InferBinary<ModDims>, Binary<kFmod, true>},
    {"elementwise_max", InferBinary<MaxDims>, Binary<kMax>},
    {"elementwise_min", InferBinary<MinDims>, Binary<kMin>},
    {"elementwise_pow", InferPow, Pow},
    {"equal", InferBinary<EqualDims, true>, Binary<std::equal_to<>{}>},
    {"not_equal", InferBinary<UnequalDims, true>, Binary<std::not_equal_to<>{}>},
    {"less_than", InferBinary<LessDims, true>, Binary<std::less<>{}>},
    {"less_equal", InferBinary<AtMostDims, true>, Binary<std::less_equal<>{}>},
    {"greater_than", InferBinary<GreaterDims, true>, Binary<std::greater<>{}>},
    {"greater_equal", InferBinary<AtLeastDims, true>, Binary<std::greater_equal<>{}>},
    {"logical_and", InferBinary<AndDims, true>, Binary<std::logical_and<>{}>},
    {"logical_or", InferBinary<OrDims, true>, Binary<std::logical_or<>{}>},
    {"logical_xor", InferBinary<XorDims, true>, Binary<kXor>},
};

}  // namespace

bool IsElementwise(std::string_view op) {
  constexpr std::string_view kComposites[] = {"clip",       "scale", "leaky_relu", "hard_sigmoid",
                                              "hard_swish", "silu",  "gelu",       "add_n"};
  const std::span<const Primitive> primitives(kPrimitives);
  return FindNamed(primitives, op) != nullptr || Contains(kComposites, op);
}

Ints OperandStrides(const OpCall& call, int i, int rank) {
  return BroadcastStrides(*AsInts(*AlignedShape(call, i, rank)), rank);
}

std::span<const Primitive> ElementwisePrimitives() { return kPrimitives; }

}  // namespace graphfuse
