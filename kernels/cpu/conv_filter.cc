#include "graphfuse/kernels/cpu/conv_filter.h"

#include <array>

#include "graphfuse/kernels/cpu/copy.h"
#include "graphfuse/kernels/cpu/internal/weight_memory.h"
#include "graphfuse/kernels/cpu/internal/winograd.h"

namespace graphfuse::kernels {
namespace {

using Dims = std::array<int64_t, 3>;

const void* Advance(const void* weights, int64_t floats) {
  return static_cast<const std::byte*>(weights) + floats * sizeof(float);
}

}  // namespace

ConvFilter::ConvFilter(const void* weights, const FilterShape& shape, Steps steps, ThreadPool& pool) : shape_(shape) {
  const int64_t taps = shape.taps(), inputs = shape.group_inputs(), outputs = shape.group_outputs();
  if (is_depthwise()) {
    const int64_t stride = RoundUp(shape.groups, kCacheLine);
    taps_ = AllocateWeights(taps * stride);
    std::fill_n(taps_.get(), taps * stride, 0.f);
    StridedCopy(Dims{1, taps, shape.groups}, Dims{0, 1, taps}, Dims{0, stride, 1}, sizeof(float))
        .Run(weights, taps_.get(), pool);
    return;
  }
  const int64_t depth = taps * inputs;
  const StridedCopy put_channels_last(Dims{outputs, taps, inputs}, Dims{depth, 1, taps}, sizeof(float));
  const auto reordered = std::make_unique_for_overwrite<float[]>(taps > 1 ? outputs * depth : 0);
  for (int64_t group = 0; group < shape.groups; ++group) {
    const void* matrix = Advance(weights, group * outputs * depth);
    if (taps > 1) {
      put_channels_last.Run(matrix, reordered.get(), pool);
      matrix = reordered.get();
      if (steps == Steps::kOfOne) input_weights_ = InputWeightsForWinograd(reordered.get(), shape, pool);
    }
    // Winograd's method transforms the weights as it goes, so it needs them unscaled.
    groups_.emplace_back(matrix, depth, outputs, /*transposed=*/true, pool,
                         input_weights_.empty() ? Shortcuts::kWhereFaster : Shortcuts::kSkipZeros);
  }
}

TransposedFilter::TransposedFilter(const void* weights, const FilterShape& shape, ThreadPool& pool) : shape_(shape) {
  const int64_t taps = shape.taps(), inputs = shape.group_inputs(), outputs = shape.group_outputs();
  const StridedCopy take_row(Dims{inputs, shape.width, outputs}, Dims{outputs * taps, 1, taps}, sizeof(float));
  std::vector<float> matrix(inputs * shape.width * outputs);
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t y = 0; y < shape.height; ++y) {
      take_row.Run(Advance(weights, group * inputs * outputs * taps + y * shape.width), matrix.data(), pool);
      rows_.emplace_back(matrix.data(), inputs, shape.width * outputs, /*transposed=*/false, pool);
    }
  }
}

}  // namespace graphfuse::kernels
