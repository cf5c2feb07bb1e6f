// How a window slides over one spatial axis, for convolution and pooling.
#pragma once

#include <vector>

#include "graphfuse/ops/op_call.h"

namespace graphfuse {

struct Sliding {
  Dim input, output, before, after;
  int64_t window, stride, dilation;
};

// One entry for each dim of `window`. For conv_transpose, `input` is the longer side, which is the op's result.
// The input's rank, if known, must be two more than the window's.
absl::StatusOr<std::vector<Sliding>> SlidingsOf(const OpCall& call, const Ints& window);

// The type of a result with these channels and spatial dims, in the call's layout.
Type ImageType(const OpCall& call, const Dim& channels, Dims spatial);
// Unknown if the input's rank is.
Dim ChannelsOf(const OpCall& call);
int FirstSpatialAxis(const OpCall& call);

}  // namespace graphfuse
