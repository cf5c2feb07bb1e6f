// Where the time of a model's runs goes.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <string_view>
#include <vector>

#include "graphfuse/ir/graph.h"

namespace graphfuse {

// What one kernel has done for one node, summed over the runs. A kernel that does the work of several nodes counts for
// the first. The operations are those of the plain formula, and the bytes those of its operands and results.
struct ProfileEntry {
  const Node* node;
  std::string_view kernel;
  double milliseconds = 0;
  double operations = 0;
  double bytes = 0;
};

// Several threads may add to it.
class Profile {
 public:
  void Add(const ProfileEntry& more) {
    const std::scoped_lock lock(mutex_);
    const auto [index, is_new] = indices_.try_emplace({more.node, more.kernel}, entries_.size());
    if (is_new) entries_.push_back({more.node, more.kernel});
    ProfileEntry& entry = entries_[index->second];
    entry.milliseconds += more.milliseconds, entry.operations += more.operations, entry.bytes += more.bytes;
  }

  // In the order in which they first ran. The profile then starts afresh.
  std::vector<ProfileEntry> Take() {
    const std::scoped_lock lock(mutex_);
    indices_.clear();
    return std::exchange(entries_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<ProfileEntry> entries_;
  absl::flat_hash_map<std::pair<const Node*, std::string_view>, size_t> indices_;
};

}  // namespace graphfuse
