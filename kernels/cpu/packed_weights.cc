#include "graphfuse/kernels/cpu/packed_weights.h"

#include <algorithm>
#include <atomic>
#include <cmath>

#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/prepared_rows.h"
#include "graphfuse/kernels/cpu/internal/weight_memory.h"

namespace graphfuse::kernels {
namespace {

// Below these sizes, preparing the rows costs more than it can save.
bool IsWorthScanning(int64_t depth, int64_t columns) { return depth >= 64 && columns >= 2 * kPanelColumns; }
bool IsWorthPairing(int64_t depth, int64_t columns) { return depth >= 3 * kPairGroup && columns >= 3 * kPanelColumns; }

}  // namespace

PackedWeights::PackedWeights(const void* matrix, int64_t depth, int64_t columns, bool transposed, ThreadPool& pool,
                             Shortcuts shortcuts)
    : depth_(depth), columns_(columns), panels_(AllocateWeights(RoundUp(columns, kPanelColumns) * depth)) {
  const RightOperand source = RightOperand::Dense(matrix, depth, columns, transposed);
  // The source is read roughly in its own order: by whole panels if it is transposed, else a few rows at a time.
  const int64_t step = transposed ? depth : 16;
  const bool tries =
      shortcuts == Shortcuts::kWherePossible || (shortcuts != Shortcuts::kNone && IsWorthScanning(depth, columns));
  std::atomic<bool> finite = true;
  ForEachShare(CeilDiv(columns, kPanelColumns), depth * kPanelColumns * kCopyCost, pool, [&](Range panels) {
    for (int64_t k = 0; k < depth; k += step) {
      for (int64_t j = panels.begin * kPanelColumns; j < panels.end * kPanelColumns; j += kPanelColumns) {
        const Range depths{k, std::min(depth, k + step)};
        PackPanel(source, depths, j, const_cast<float*>(Panel(k, j)));
        if (tries && !std::isfinite(LargestSize({Panel(k, j)}, 1, depths.size() * kPanelColumns))) finite = false;
      }
    }
  });
  skips_zeros_ = tries && finite && columns > 0;
  const bool pairs = shortcuts == Shortcuts::kWherePossible ||
                     (shortcuts == Shortcuts::kWhereFaster && IsWorthPairing(depth, columns) && PairingPays());
  if (!skips_zeros_ || !pairs) return;
  for (int64_t k = 0; k < depth; k += kSlabDepth) {
    slabs_.push_back(PrepareSlab(const_cast<float*>(Panel(k, 0)), depth * kPanelColumns,
                                 std::min(kSlabDepth, depth - k), columns, pool));
  }
  if (std::ranges::none_of(slabs_, &PairedSlab::is_scaled)) slabs_.clear();
}

PackedWeights::PackedWeights(PackedWeights&&) noexcept = default;
PackedWeights& PackedWeights::operator=(PackedWeights&&) noexcept = default;
PackedWeights::~PackedWeights() = default;

int64_t PackedWeights::ScratchSize(int threads) const {
  return !skips_zeros_ ? 0 : threads * RoundUp(CeilDiv(sizeof(PreparedRows), sizeof(float)), kCacheLine);
}

const float* PackedWeights::Panel(int64_t k, int64_t column) const {
  return panels_.get() + column * depth_ + k * kPanelColumns;
}

const PairedSlab* PackedWeights::ScaledSlab(int64_t k) const {
  return !slabs_.empty() && slabs_[k / kSlabDepth].is_scaled() ? &slabs_[k / kSlabDepth] : nullptr;
}

}  // namespace graphfuse::kernels
