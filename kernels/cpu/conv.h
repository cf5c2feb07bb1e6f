// Convolutions of float32 images that are stored channels-last, as rows of [batch * height * width] pixels. An output
// overlaps no other argument.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/conv_filter.h"
#include "graphfuse/kernels/cpu/epilogue.h"

namespace graphfuse::kernels {

// Tap t of position i of the output reads position i * stride + t * dilation - pad of the input, which is zero outside
// its size. In ConvTranspose, input and output change places in that formula.
struct ConvAxis {
  int64_t input;
  int64_t output;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad = 0;
};

struct ConvGeometry {
  int64_t pixels() const { return batch * y.output * x.output; }

  int64_t batch;
  ConvAxis y;
  ConvAxis x;
};

struct ConvArgs {
  Rows x;
  Epilogue epilogue;
  MutableRows y;
  float* scratch = nullptr;  // On a 64-byte boundary.
};

// Whether each pixel of the output reads only the same pixel of the input, and all its channels.
bool IsPointwise(const FilterShape& filter, const ConvGeometry& geometry);

// y = epilogue(conv(x, filter)).
void Conv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args, ThreadPool& pool);
// In floats, as are the other sizes of scratch.
int64_t ConvScratchSize(const ConvFilter& filter, const ConvGeometry& geometry, int threads);

// y = epilogue(conv(depthwise_epilogue(conv(x, depthwise)), pointwise)). The image between the two is never stored: it
// goes through the cache block by block. The geometry is the first conv's, and the second filter is 1 x 1 and has one
// group.
void SeparableConv(const ConvFilter& depthwise, const Epilogue& depthwise_epilogue, const ConvFilter& pointwise,
                   const ConvGeometry& geometry, const ConvArgs& args, ThreadPool& pool);
// y = epilogue(conv(x * gate, pointwise)), where the gate has a row for each image, as in squeeze-and-excite.
void GatedConv(Rows gate, const ConvFilter& pointwise, const ConvGeometry& geometry, const ConvArgs& args,
               ThreadPool& pool);
// For either of those two.
int64_t FusedPointwiseScratchSize(const ConvFilter& pointwise, int threads);

// y = epilogue(conv_transpose(x, filter)).
void ConvTranspose(const TransposedFilter& filter, const ConvGeometry& geometry, const ConvArgs& args,
                   ThreadPool& pool);
int64_t ConvScratchSize(const TransposedFilter& filter, const ConvGeometry& geometry, int threads);

}  // namespace graphfuse::kernels
