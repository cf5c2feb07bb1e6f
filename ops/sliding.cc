#include "graphfuse/ops/sliding.h"

namespace graphfuse {
namespace {

absl::StatusOr<Ints> PerAxis(const OpCall& call, std::string_view name, size_t count, int64_t neutral) {
  const Ints given = call.attributes.Get<Ints>(name);
  if (given.empty()) return Ints(count, neutral);
  if (given.size() != count) return Invalid("{} has {} entries, not {}", name, given.size(), count);
  return given;
}

}  // namespace

int FirstSpatialAxis(const OpCall& call) { return call.Flag("channels_last") ? 1 : 2; }

Dim ChannelsOf(const OpCall& call) {
  return call.type(0).shape ? call.type(0).dim(call.Flag("channels_last") ? -1 : 1) : Dim::Unknown();
}

Type ImageType(const OpCall& call, const Dim& channels, Dims spatial) {
  spatial.insert(call.Flag("channels_last") ? spatial.end() : spatial.begin(), channels);
  spatial.insert(spatial.begin(), call.type(0).shape ? call.type(0).dim(0) : Dim::Unknown());
  return {call.type(0).dtype, std::move(spatial)};
}

absl::StatusOr<std::vector<Sliding>> SlidingsOf(const OpCall& call, const Ints& window) {
  const Type& x = call.type(0);
  const size_t count = window.size();
  if (count == 0 || (x.shape && x.shape->size() != count + 2))
    return Invalid("a window of {} dims does not fit {}", count, x.ToString());
  GF_ASSIGN_OR_RETURN(const Ints strides, PerAxis(call, "strides", count, 1));
  GF_ASSIGN_OR_RETURN(const Ints dilations, PerAxis(call, "dilations", count, 1));
  GF_ASSIGN_OR_RETURN(const Ints pads, PerAxis(call, "pads", 2 * count, 0));
  GF_ASSIGN_OR_RETURN(const Ints extra, PerAxis(call, "output_padding", count, 0));
  const auto auto_pad = call.attributes.Get<std::string>("auto_pad"),
             rounding = call.attributes.Get<std::string>("rounding");
  std::vector<Sliding> slidings;
  for (size_t i = 0; i < count; ++i) {
    const Dim length = x.shape ? (*x.shape)[FirstSpatialAxis(call) + i] : Dim::Unknown();
    Sliding s{length, length, pads[i], pads[count + i], window[i], strides[i], dilations[i]};
    const Dim reach = Dim(s.window - 1) * s.dilation + 1;
    if (call.def.type == "conv_transpose") {
      s.input = (length - 1) * s.stride + reach - s.before - s.after + extra[i];
    } else if (!auto_pad.empty()) {
      s.output = FloorDiv(length + (s.stride - 1), s.stride);
      const Dim lack = (s.output - 1) * s.stride + reach - length;
      const Dim total = lack.is_static() ? Dim(std::max<int64_t>(lack.value(), 0)) : Dim::Unknown();
      s.before = FloorDiv(total + (auto_pad == "same_lower"), 2);
      s.after = total - s.before;
    } else {
      const Dim room = length + s.before + s.after - reach + (rounding.empty() ? 0 : s.stride - 1);
      s.output = FloorDiv(room, s.stride) + 1;
      // The runtimes divide toward zero, so a window a little larger than the input still gives one result.
      if (room.is_static() && room.value() < 0) s.output = room.value() / s.stride + 1;
      if (!room.is_static() && s.stride > 1 && LessEqual(0, room - length + 1) != Truth::kYes)
        s.output = Dim::Unknown();
      if (rounding == "ceil_inside") {
        const Truth outside = LessEqual(length + s.before, (s.output - 1) * s.stride);
        s.output = outside == Truth::kUnknown ? Dim::Unknown() : s.output - (outside == Truth::kYes);
      }
    }
    if (s.window < 1 || And(s.input.IsNonNegative(), s.output.IsNonNegative()) == Truth::kNo) {
      return Invalid("a window of {} does not fit {}", s.window, x.ToString());
    }
    slidings.push_back(std::move(s));
  }
  return slidings;
}

}  // namespace graphfuse
