// The latest Plans of each segment.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>

#include "graphfuse/runtime/backend.h"

namespace graphfuse {

// Several threads may use it.
class PlanCache {
 public:
  explicit PlanCache(const PlanResources& resources) : resources_(resources) {}

  // Compiles one if there is none for such inputs.
  absl::StatusOr<std::shared_ptr<BoundPlan>> For(const Segment& segment, std::span<const Tensor> inputs);

 private:
  using PlanList = std::list<std::pair<std::string, std::shared_ptr<BoundPlan>>>;  // The most recently used first.

  const PlanResources& resources_;
  std::mutex mutex_;
  absl::flat_hash_map<const Segment*, PlanList> plans_;
};

}  // namespace graphfuse
