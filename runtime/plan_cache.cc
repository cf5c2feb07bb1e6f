#include "graphfuse/runtime/plan_cache.h"

namespace graphfuse {

absl::StatusOr<std::shared_ptr<BoundPlan>> PlanCache::For(const Segment& segment, std::span<const Tensor> inputs) {
  constexpr size_t kLeastPlans = 32, kBytesPerStep = 2 << 10;
  std::string key;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    key += {static_cast<char>(input.dtype()), static_cast<char>(input.rank())};
    key.append(reinterpret_cast<const char*>(input.shape().data()), input.rank() * sizeof(int64_t));
    if (segment.sizing.contains(segment.inputs[i])) key += input.text();
  }
  const std::scoped_lock lock(mutex_);
  Plans& plans = plans_[&segment];
  if (const auto found = plans.by_key.find(key); found != plans.by_key.end()) {
    plans.entries.splice(plans.entries.begin(), plans.entries, found->second);
    return found->second->plan;
  }
  GF_ASSIGN_OR_RETURN(Plan plan, Plan::Compile(segment, inputs, resources_));
  const size_t bytes = key.size() + plan.computed_bytes + (plan.steps.size() + 1) * kBytesPerStep;
  GF_ASSIGN_OR_RETURN(std::shared_ptr<BoundPlan> bound, resources_.backend.Bind(std::move(plan)));
  plans.entries.push_front({std::move(key), bound, bytes});
  plans.by_key[plans.entries.front().key] = plans.entries.begin();
  plans.bytes += bytes;
  while (plans.entries.size() > kLeastPlans && plans.bytes > resources_.backend.plan_budget()) {
    plans.bytes -= plans.entries.back().bytes;
    plans.by_key.erase(plans.entries.back().key);
    plans.entries.pop_back();
  }
  return bound;
}

}  // namespace graphfuse
