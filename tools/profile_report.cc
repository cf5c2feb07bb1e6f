#include "graphfuse/tools/profile_report.h"

#include <algorithm>

namespace graphfuse {
namespace {

// Per millisecond, in billions per second.
double Rate(double amount, const ProfileEntry& entry) {
  return entry.milliseconds > 0 ? amount / entry.milliseconds * 1e-6 : 0;
}

std::vector<ProfileEntry> ByKernel(std::span<const ProfileEntry> entries) {
  Profile profile;
  for (ProfileEntry entry : entries) {
    entry.node = nullptr;
    profile.Add(entry);
  }
  std::vector<ProfileEntry> totals = profile.Take();
  std::ranges::stable_sort(totals, std::greater(), &ProfileEntry::milliseconds);
  return totals;
}

}  // namespace

Json ProfileJson(std::span<const ProfileEntry> entries, size_t runs) {
  Json rows = Json::array();
  for (const ProfileEntry& entry : entries) {
    rows.push_back({{"node", entry.node->name()},
                    {"op", entry.node->op()},
                    {"kernel", entry.kernel},
                    {"ms", entry.milliseconds / static_cast<double>(runs)},
                    {"gflops", Rate(entry.operations, entry)},
                    {"bytes", entry.bytes / static_cast<double>(runs)}});
  }
  return rows;
}

std::string ProfileTable(std::span<const ProfileEntry> entries, size_t runs) {
  double total = 0;
  for (const ProfileEntry& entry : entries) total += entry.milliseconds;
  const auto count = static_cast<double>(runs);
  const auto row = [&](const ProfileEntry& entry) {
    return fmt::format("{:9.4f} {:5.1f}% {:>8} {:9.1f} {:6.1f}  {:16} {}", entry.milliseconds / count,
                       total > 0 ? 100 * entry.milliseconds / total : 0,
                       entry.operations > 0 ? fmt::format("{:.0f}", Rate(entry.operations, entry)) : "-",
                       entry.bytes / count * 1e-3, Rate(entry.bytes, entry), entry.kernel,
                       entry.node != nullptr ? entry.node->Describe() : "(all)");
  };
  return fmt::format("{:>9} {:>6} {:>8} {:>9} {:>6}  {:16} {}\n{}\n\n{}\n", "ms", "share", "GFLOP/s", "kB", "GB/s",
                     "kernel", "node", Join(entries, row, "\n"), Join(ByKernel(entries), row, "\n"));
}

}  // namespace graphfuse
