// Pooling and interpolation. Both are separable, so they are evaluated one axis at a time.
#include <cmath>
#include <limits>

#include "graphfuse/ops/indexing.h"
#include "graphfuse/ops/primitive.h"
#include "graphfuse/ops/sliding.h"

namespace graphfuse {
namespace {

struct Tap {
  int64_t index;
  double weight;
};
using Taps = std::vector<std::vector<Tap>>;  // For each position of the result.

// The weighted sums, or the maxima, of each position's taps along one axis of an f64 tensor.
Tensor Resample(const Tensor& x, int axis, const Taps& taps, bool maximum) {
  const Lanes lanes(x.shape(), axis, axis);
  Ints shape = x.shape();
  shape[axis] = std::ssize(taps);
  Tensor y(DType::kF64, shape);
  double* to = y.mutable_data<double>();
  for (int64_t outer = 0; outer < lanes.outer; ++outer) {
    for (const std::vector<Tap>& position : taps) {
      // As in the runtimes, the maximum of a window that holds only padding is finite.
      const double least = position.empty() ? std::numeric_limits<float>::lowest() : -HUGE_VAL;
      std::fill_n(to, lanes.inner, maximum ? least : 0);
      for (const Tap& tap : position) {
        const double* from = x.data<double>() + (outer * lanes.length + tap.index) * lanes.inner;
        for (int64_t i = 0; i < lanes.inner; ++i)
          to[i] = maximum ? std::max(to[i], from[i]) : to[i] + tap.weight * from[i];
      }
      to += lanes.inner;
    }
  }
  return y;
}

absl::StatusOr<Type> InferPool(const OpCall& call, int) {
  GF_ASSIGN_OR_RETURN(const std::vector<Sliding> slidings, SlidingsOf(call, call.Attr<Ints>("window")));
  Dims spatial;
  for (const Sliding& sliding : slidings) spatial.push_back(sliding.output);
  return ImageType(call, ChannelsOf(call), std::move(spatial));
}

absl::StatusOr<Tensor> Pool(const OpCall& call, const ResultSpec& result) {
  Tensor x = call.data(0).To(DType::kF64);
  const std::vector<Sliding> slidings = *SlidingsOf(call, call.Attr<Ints>("window"));
  const bool count_pads = call.Flag("count_pads");
  int axis = FirstSpatialAxis(call);
  for (const Sliding& s : slidings) {
    Taps taps(s.output.value());
    for (int64_t position = 0; position < std::ssize(taps); ++position) {
      int cells = 0;
      for (int64_t tap = 0; tap < s.window; ++tap) {
        const int64_t at = position * s.stride + tap * s.dilation - s.before.value();
        const bool inside = at >= 0 && at < s.input.value();
        if (inside) taps[position].push_back({at});
        cells += count_pads ? at < s.input.value() + s.after.value() : inside;
      }
      for (Tap& tap : taps[position]) tap.weight = 1.0 / cells;
    }
    x = Resample(x, axis++, taps, call.def.type == "max_pool");
  }
  return x.To(result.dtype);
}

absl::StatusOr<Type> InferAdaptivePool(const OpCall& call, int) {
  const Type& x = call.type(0);
  const Ints& size = call.Attr<Ints>("size");
  if (!x.shape && size.empty()) return x;
  if (x.shape && (x.rank() < 3 || (!size.empty() && std::ssize(size) != x.rank() - 2))) {
    return Invalid("cannot pool {} to {}", x.ToString(), ToString(Attribute(size)));
  }
  return ImageType(call, ChannelsOf(call), size.empty() ? Dims(x.rank() - 2, 1) : Dims(size.begin(), size.end()));
}

absl::StatusOr<Tensor> AdaptivePool(const OpCall& call, const ResultSpec& result) {
  Tensor x = call.data(0).To(DType::kF64);
  for (int axis = FirstSpatialAxis(call), end = axis + x.rank() - 2; axis < end; ++axis) {
    const int64_t input = x.shape()[axis], output = result.shape[axis];
    Taps taps(output);
    for (int64_t position = 0; position < output; ++position) {
      const int64_t from = position * input / output, to = ((position + 1) * input + output - 1) / output;
      for (int64_t at = from; at < to; ++at) taps[position].push_back({at, 1 / static_cast<double>(to - from)});
    }
    x = Resample(x, axis, taps, call.def.type == "adaptive_max_pool");
  }
  return x.To(result.dtype);
}

Ints ResizedAxes(const OpCall& call) {
  const Ints& axes = call.Attr<Ints>("axes");
  return axes.empty() ? Progression(call.type(0).rank(), 1) : axes;
}

// An exporter may leave an empty tensor in place of the operand that it does not use.
bool HasSizes(const OpCall& call) { return call.has(1) && !(call.has(2) && call.Elements(1) == Dims()); }

absl::StatusOr<Type> InferInterpolate(const OpCall& call, int) {
  Type type = call.type(0).WithoutContents();
  if (!type.shape) return type;
  const Ints axes = ResizedAxes(call);
  Dims sizes(axes.size(), Dim::Unknown());
  std::vector<float> scales;
  if (HasSizes(call)) {
    sizes = call.Elements(1).value_or(sizes);
  } else if (call.has(2) && call.operands[2].data != nullptr) {
    scales = call.data(2).ToVector<float>();
    sizes.resize(scales.size());
  }
  if (sizes.size() != axes.size()) return Invalid("{} sizes or scales for {} axes", sizes.size(), axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    GF_ASSIGN_OR_RETURN(const int axis, ResolveAxis(axes[i], type.rank()));
    Dim& dim = (*type.shape)[axis];
    if (!scales.empty()) {
      if (!(scales[i] > 0 && scales[i] < 1e6f)) return Invalid("cannot scale by {}", scales[i]);
      sizes[i] = scales[i] == std::floor(scales[i]) ? dim * static_cast<int64_t>(scales[i])
                 : dim.is_static() && dim.value() < 1e12
                     ? Dim(static_cast<int64_t>(static_cast<float>(dim.value()) * scales[i]))
                     : Dim::Unknown();
    }
    if (sizes[i].IsNonNegative() == Truth::kNo || (dim.Is(0) && Equal(sizes[i], Dim(0)) == Truth::kNo)) {
      return Invalid("cannot resize {} to {}", dim.ToString(), sizes[i].ToString());
    }
    dim = sizes[i];
  }
  return type;
}

// In float, as the runtimes compute it: the nearest element depends on the rounding.
float SourceOf(const std::string& coordinates, float position, float input, float output, float scale) {
  if (coordinates == "align_corners") return output > 1 ? position * (input - 1) / (output - 1) : 0;
  if (coordinates == "asymmetric") return position / scale;
  return coordinates == "pytorch_half_pixel" && output <= 1 ? 0 : (position + 0.5f) / scale - 0.5f;
}

float Nearest(const std::string& rounding, float at) {
  if (rounding == "floor" || rounding == "ceil") return rounding == "floor" ? std::floor(at) : std::ceil(at);
  return rounding == "round_prefer_floor" ? std::ceil(at - 0.5f) : std::floor(at + 0.5f);
}

absl::StatusOr<Tensor> Interpolate(const OpCall& call, const ResultSpec& result) {
  const bool nearest = call.Text("mode") == "nearest";
  if (!IsFloat(result.dtype) && (!nearest || SizeOf(result.dtype) > 4))
    return Unsupported("interpolation of such integers");
  // The runtimes copy if no size changes, whatever the scales.
  if (result.shape == call.data(0).shape()) return call.data(0);
  Tensor x = call.data(0).To(DType::kF64);
  const Ints axes = ResizedAxes(call);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int axis = *ResolveAxis(axes[i], x.rank());
    const auto input = static_cast<float>(x.shape()[axis]), output = static_cast<float>(result.shape[axis]);
    const float scale = HasSizes(call) ? output / input : call.data(2).ToVector<float>()[i];
    if (input == output && scale == 1) continue;
    Taps taps(result.shape[axis]);
    for (size_t position = 0; position < taps.size(); ++position) {
      float at = SourceOf(call.Text("coordinates"), static_cast<float>(position), input, output, scale);
      at = std::clamp(nearest ? Nearest(call.Text("rounding"), at) : at, 0.f, input - 1);
      const int64_t low = std::min(static_cast<int64_t>(at), x.shape()[axis] - 1);
      const double beyond = low + 1 < x.shape()[axis] ? at - static_cast<double>(low) : 0;
      taps[position].push_back({low, 1 - beyond});
      if (beyond > 0) taps[position].push_back({low + 1, beyond});
    }
    x = Resample(x, axis, taps, false);
  }
  return x.To(result.dtype);
}

constexpr Primitive kPrimitives[] = {
    {"max_pool", InferPool, Pool},
    {"avg_pool", InferPool, Pool},
    {"adaptive_max_pool", InferAdaptivePool, AdaptivePool},
    {"adaptive_avg_pool", InferAdaptivePool, AdaptivePool},
    {"interpolate", InferInterpolate, Interpolate},
};

}  // namespace

std::span<const Primitive> ResamplingPrimitives() { return kPrimitives; }

}  // namespace graphfuse
