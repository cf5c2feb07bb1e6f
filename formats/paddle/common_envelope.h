// What the envelopes of ProgramDesc and PIR share: both formats have Paddle's kernels and its files of weights.
#pragma once

#include "graphfuse/formats/binding.h"
#include "graphfuse/formats/model.h"
#include "graphfuse/formats/paddle/weights.h"

namespace graphfuse::paddle {

class CommonEnvelope : public Envelope {
 public:
  CommonEnvelope(const OpRegistry& registry, const Binder& binder) : registry(registry), binder(binder) {}

  bool RunsOnPaddle() const final { return true; }

  const OpRegistry& registry;
  Binder binder;
  std::filesystem::path path;
  Weights weights;
};

}  // namespace graphfuse::paddle
