#include "graphfuse/kernels/cpu/packed_weights.h"

#include <algorithm>

#include "graphfuse/kernels/cpu/internal/pairing.h"
#include "graphfuse/kernels/cpu/internal/weight_memory.h"

namespace graphfuse::kernels {
namespace {

// Below these, preparing the rows and correcting the sums cost more than pairing saves.
bool IsWorthPairing(int64_t depth, int64_t columns) { return depth >= 3 * kPairGroup && columns >= 3 * kPanelColumns; }

}  // namespace

PackedWeights::PackedWeights(const void* matrix, int64_t depth, int64_t columns, bool transposed, ThreadPool& pool,
                             Pairing pairing)
    : depth_(depth), columns_(columns), panels_(AllocateWeights(RoundUp(columns, kPanelColumns) * depth)) {
  const RightOperand source = RightOperand::Dense(matrix, depth, columns, transposed);
  // The source is read roughly in its own order: by whole panels if it is transposed, else a few rows at a time.
  const int64_t step = transposed ? depth : 16;
  ForEachShare(CeilDiv(columns, kPanelColumns), depth * kPanelColumns * kCopyCost, pool, [&](Range panels) {
    for (int64_t k = 0; k < depth; k += step) {
      for (int64_t j = panels.begin * kPanelColumns; j < panels.end * kPanelColumns; j += kPanelColumns) {
        PackPanel(source, {k, std::min(depth, k + step)}, j, const_cast<float*>(Panel(k, j)));
      }
    }
  });
  if (pairing == Pairing::kNever || columns == 0) return;
  if (pairing == Pairing::kWhereFaster && !(IsWorthPairing(depth, columns) && PairingPays())) return;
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
  return slabs_.empty() ? 0 : threads * RoundUp(CeilDiv(sizeof(PairedRows), sizeof(float)), kCacheLine);
}

const float* PackedWeights::Panel(int64_t k, int64_t column) const {
  return panels_.get() + column * depth_ + k * kPanelColumns;
}

const PairedSlab* PackedWeights::ScaledSlab(int64_t k) const {
  return !slabs_.empty() && slabs_[k / kSlabDepth].is_scaled() ? &slabs_[k / kSlabDepth] : nullptr;
}

}  // namespace graphfuse::kernels
