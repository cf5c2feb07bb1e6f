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
  struct Entry {
    std::string key;
    std::shared_ptr<BoundPlan> plan;
    size_t bytes;
  };
  struct Plans {
    std::list<Entry> entries;  // The most recently used first.
    absl::flat_hash_map<std::string_view, std::list<Entry>::iterator> by_key;
    size_t bytes = 0;
  };

  const PlanResources& resources_;
  std::mutex mutex_;
  absl::flat_hash_map<const Segment*, Plans> plans_;
};

}  // namespace graphfuse
