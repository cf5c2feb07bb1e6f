#include "graphfuse/formats/pir/constants.h"

#include <cmath>

#include "graphfuse/formats/paddle/dtypes.h"
#include "graphfuse/formats/pir/tagged.h"
#include "graphfuse/op_defs/schema.pb.h"

namespace graphfuse::pir {
namespace {

constexpr int64_t kMaxFilled = 1024;

bool IsIndexList(const Tensor& constant) {
  return constant.dtype() == DType::kI64 && constant.rank() == 1 && constant.size() <= kMaxTracked;
}

// The value of the `full` that gives the constant exactly.
std::optional<double> FillOf(const Tensor& constant) {
  if (constant.size() == 0) return 0;
  if (!constant.IsSplat()) return std::nullopt;
  const double fill =
      Tensor::Within(constant.storage(), constant.offset(), constant.dtype(), {})->ToVector<double>()[0];
  const bool is_exact = IsFloat(constant.dtype()) ? std::isfinite(fill) : std::fabs(fill) < 0x1p53;
  return is_exact ? std::optional(fill) : std::nullopt;
}

bool IsListable(const Tensor& constant) {
  const DType dtype = constant.dtype();
  if (dtype == DType::kF32 || dtype == DType::kF64) return constant.AllFinite();
  return dtype == DType::kI32 || dtype == DType::kI64 || dtype == DType::kBool;
}

}  // namespace

std::optional<Tensor> ConstantOf(const Op& op) {
  const bool fills = op.type == "full", indexes = op.type == "full_int_array", overwrites = op.type == "assign_value_";
  if (!fills && !indexes && !overwrites && op.type != "assign_value") return std::nullopt;
  if (op.operands.size() != size_t{overwrites} || op.results.size() != 1 || !op.regions.empty()) return std::nullopt;
  const auto read = [&](std::string_view name) { return ReadAttribute(FindAttribute(*op.json, name)); };
  const Attribute code = read("dtype");
  const absl::StatusOr<Tensor> elements = TensorOf(read(fills || indexes ? "value" : "values"));
  if (!elements.ok() || !std::holds_alternative<int64_t>(code)) return std::nullopt;
  const DType dtype = paddle::DTypeOfCode(std::get<int64_t>(code)).dtype;
  const Attribute dims = indexes ? Attribute(Ints{elements->size()}) : read("shape");
  const Ints* shape = std::get_if<Ints>(&dims);
  if (shape == nullptr || !ByteSize(dtype, *shape).ok()) return std::nullopt;
  const int64_t count = Product(*shape);
  if (elements->size() != (fills ? 1 : count) || (fills && count > kMaxFilled)) return std::nullopt;
  const Tensor constant = fills ? Tensor::Of(Floats(count, elements->ToVector<double>()[0]), *shape).To(dtype)
                                : elements->To(dtype).Reshaped(*shape);
  return (fills ? FillOf(constant).has_value() : CanSpell(constant)) ? std::optional(constant) : std::nullopt;
}

bool IsOnHost(const Op& op) {
  const Json& kind = ItemOf(MemberOf(FindAttribute(*op.json, "place"), "D"), 0);
  return kind.IsInt() && kind.GetInt() == 1;
}

bool CanSpell(const Tensor& constant) { return FillOf(constant) || IsListable(constant); }

bool IsBrief(const Tensor& constant) {
  return IsIndexList(constant) || (constant.size() <= kMaxFilled && FillOf(constant));
}

ConstantOp SpellConstant(const Tensor& constant, bool on_host) {
  const std::string dtype = SpellDType(constant.dtype());
  if (IsIndexList(constant)) {
    const std::string value = SpellAttribute("value", constant.ToVector<int64_t>(), schema::LONGS);
    return {"1.full_int_array", fmt::format("{},{},{}", value, dtype, SpellPlace(true))};
  }
  if (const std::optional<double> fill = FillOf(constant)) {
    return {"1.full", fmt::format("{},{},{},{}", SpellShape({constant.shape().begin(), constant.shape().end()}),
                                  SpellAttribute("value", *fill, schema::FLOAT64), dtype, SpellPlace(on_host))};
  }
  const std::string values = IsFloat(constant.dtype())
                                 ? SpellAttribute("values", constant.ToVector<double>(), schema::FLOAT64S)
                                 : SpellAttribute("values", constant.ToVector<int64_t>(), schema::LONGS);
  return {"1.assign_value", fmt::format("{},{},{},{}", SpellAttribute("shape", constant.shape(), schema::INTS), dtype,
                                        values, SpellPlace(false))};
}

}  // namespace graphfuse::pir
