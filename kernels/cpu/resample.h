// Pooling and resizing of float32 images that are stored channels-last. An image that is stored channels-first is a
// batch of images with one channel.
#pragma once

#include <cstdint>
#include <vector>

#include "graphfuse/kernels/cpu/rows.h"
#include "graphfuse/kernels/thread_pool.h"

namespace graphfuse::kernels {

// What each position along one axis of the output is made of.
struct ResampledAxis {
  struct Tap {
    int32_t index;  // Below `input`.
    float weight;
  };

  // Starts the next position of the output. Its taps are those that are added until the next call.
  void AddPosition() { firsts.push_back(static_cast<int32_t>(taps.size())); }
  int64_t output() const { return std::ssize(firsts); }

  int64_t input = 0;
  std::vector<Tap> taps;
  std::vector<int32_t> firsts;
};

struct ResampleParams {
  int64_t batch = 0;
  int64_t channels = 0;
  ResampledAxis y;
  ResampledAxis x;
  // The largest of the taps instead of their weighted sum. It skips NaN, and with no taps it is the least finite float.
  bool maximum = false;
};

// The number of floats of scratch that Resample needs on a pool of `threads`.
int64_t ResampleScratchSize(const ResampleParams& params, int threads);

// y = resample(x) + addend. The addend may be absent, and y overlaps no other argument.
void Resample(const ResampleParams& params, Rows x, Rows addend, MutableRows y, float* scratch, ThreadPool& pool);

}  // namespace graphfuse::kernels
