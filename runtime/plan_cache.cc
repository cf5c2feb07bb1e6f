#include "graphfuse/runtime/plan_cache.h"

namespace graphfuse {

absl::StatusOr<std::shared_ptr<BoundPlan>> PlanCache::For(const Segment& segment, std::span<const Tensor> inputs) {
  constexpr size_t kPlansPerSegment = 32;
  std::string key;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor& input = inputs[i];
    key += {static_cast<char>(input.dtype()), static_cast<char>(input.rank())};
    key.append(reinterpret_cast<const char*>(input.shape().data()), input.rank() * sizeof(int64_t));
    if (segment.sizing.contains(segment.inputs[i])) key += input.text();
  }
  const std::scoped_lock lock(mutex_);
  PlanList& plans = plans_[&segment];
  if (const auto found = std::ranges::find(plans, key, &PlanList::value_type::first); found != plans.end()) {
    plans.splice(plans.begin(), plans, found);
  } else {
    GF_ASSIGN_OR_RETURN(Plan plan, Plan::Compile(segment, inputs, resources_));
    GF_ASSIGN_OR_RETURN(std::unique_ptr<BoundPlan> bound, resources_.backend.Bind(std::move(plan)));
    plans.emplace_front(std::move(key), std::move(bound));
    if (plans.size() > kPlansPerSegment) plans.pop_back();
  }
  return plans.front().second;
}

}  // namespace graphfuse
