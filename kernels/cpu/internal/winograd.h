// Winograd's F(4 x 4, 3 x 3), which takes 36 multiplications for a tile of 16 outputs where the plain sum takes 144. A
// larger window counts as several of 3 x 3.
//
// The method mixes all the pixels under a tile, so its rounding errors follow the largest of them. The direct method
// takes
//   - a filter, if an output channel has over a quarter of its weights below 1/16 of their mean size, once each input
//     channel's are scaled to a mean size of 1;
//   - a tile, if a pixel under it is not finite, or weighs over 12 times the mean of one output's window. A pixel
//   weighs the
//     sum of its channels' sizes, each times the mean size of that channel's weights;
//   - a tile, if on average its windows hold fewer than 32 numbers that are not 0, since so short a sum hardly rounds.
#pragma once

#include <vector>

#include "graphfuse/kernels/cpu/conv.h"
#include "graphfuse/kernels/cpu/internal/parallel.h"

namespace graphfuse::kernels {

// `weights` is [outputs, taps, inputs]. See ConvFilter::input_weights.
std::vector<float> InputWeightsForWinograd(const float* weights, const FilterShape& shape, ThreadPool& pool);

bool WinogradPays(const ConvFilter& filter, const ConvGeometry& geometry);
int64_t WinogradScratchSize(const ConvFilter& filter, const ConvGeometry& geometry, int threads);
void WinogradConv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args, ThreadPool& pool);

}  // namespace graphfuse::kernels
