// The constant operand of a convolution.
#pragma once

#include <cstdint>
#include <vector>

#include "graphfuse/kernels/cpu/packed_weights.h"

namespace graphfuse::kernels {

// All sizes are positive, and the groups divide both numbers of channels.
struct FilterShape {
  int64_t taps() const { return height * width; }
  int64_t group_inputs() const { return inputs / groups; }
  int64_t group_outputs() const { return outputs / groups; }

  int64_t inputs;
  int64_t outputs;
  int64_t height;
  int64_t width;
  int64_t groups = 1;
};

// How a filter will slide. It works either way, but is packed to be fastest as stated.
enum class Steps : uint8_t { kOfOne, kStridedOrDilated };

// A float32 filter in the order in which Conv reads it. Immutable, and the same for every size of image.
class ConvFilter {
 public:
  // `weights` is [outputs, inputs / groups, height, width]. It needs no alignment and is not kept.
  ConvFilter(const void* weights, const FilterShape& shape, Steps steps, ThreadPool& pool);

  const FilterShape& shape() const { return shape_; }
  // Whether each output channel reads only the input channel of its own number.
  bool is_depthwise() const {
    return shape_.groups > 1 && shape_.groups == shape_.inputs && shape_.groups == shape_.outputs;
  }

  // For the kernels. If it is depthwise, the taps of each channel are a column, with rows a multiple of 16 apart.
  const float* taps() const { return taps_.get(); }
  // Otherwise each group is a matrix [taps * inputs, outputs].
  const PackedWeights& group(int64_t i) const { return groups_[i]; }
  // The mean size of each input channel's weights. Empty if Winograd's method does not suit the filter.
  const std::vector<float>& input_weights() const { return input_weights_; }

 private:
  FilterShape shape_;
  std::shared_ptr<float> taps_;
  std::vector<PackedWeights> groups_;
  std::vector<float> input_weights_;
};

// The same for ConvTranspose.
class TransposedFilter {
 public:
  // `weights` is [inputs, outputs / groups, height, width].
  TransposedFilter(const void* weights, const FilterShape& shape, ThreadPool& pool);

  const FilterShape& shape() const { return shape_; }
  // For the kernels: one row of the window, as a matrix [inputs, width * outputs] of one group.
  const PackedWeights& row(int64_t group, int64_t y) const { return rows_[group * shape_.height + y]; }

 private:
  FilterShape shape_;
  std::vector<PackedWeights> rows_;
};

}  // namespace graphfuse::kernels
