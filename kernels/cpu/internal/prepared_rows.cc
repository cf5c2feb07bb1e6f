#include "graphfuse/kernels/cpu/internal/prepared_rows.h"

#include "graphfuse/kernels/cpu/internal/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "graphfuse/kernels/cpu/internal/prepared_rows.cc"
#include "hwy/foreach_target.h"
// Per-target headers come after foreach_target.h.
#include "graphfuse/kernels/cpu/internal/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace graphfuse::kernels::HWY_NAMESPACE {
namespace {

using Method = PreparedRows::Method;

// The part `depths` of row i: in place, or else gathered into `room`.
HWY_INLINE const float* RowOf(const LeftOperand& a, int64_t i, Range depths, float* room) {
  if (depths.end <= a.segment_length) return a.starts[i] + depths.begin;
  const float* const* segment = a.starts + depths.begin / a.segment_length * a.table_stride + i;
  for (int64_t k = 0, offset = depths.begin % a.segment_length; k < depths.size(); segment += a.table_stride) {
    const int64_t count = std::min(depths.size() - k, a.segment_length - offset);
    CopyFloats(count, *segment + offset, room + k);
    k += count, offset = 0;
  }
  return room;
}

// Lists the features that are not 0 in all of a strip's rows. If the first ones are all live, it takes the rest to be
// too.
HWY_INLINE int64_t FindLive(const float* const* starts, int64_t depth, int32_t* live) {
  constexpr int64_t kSample = 48;
  const hn::RebindToSigned<Tag> integers;
  const float* rows[kStripRows];
  std::copy_n(starts, kStripRows, rows);
  int64_t count = 0;
  for (int64_t k = 0; k < depth; k += kLanes) {
    if (k == kSample && count == k) return depth;
    const SomeLanes lanes(std::min(kLanes, depth - k));
    Vector bits = Splat(0);
    GF_UNROLL for (const float* row : rows) bits = hn::Or(bits, lanes.Read(row + k));
    const auto is_live = hn::BitCast(integers, hn::Abs(bits)) > hn::Zero(integers);
    hn::StoreU(hn::Compress(hn::Iota(integers, static_cast<int32_t>(k)), is_live), integers, live + count);
    count += hn::CountTrue(integers, is_live);
  }
  return count;
}

void PrepareRowsSimd(const LeftOperand& a, int64_t rows, Range depths, const PairedSlab* slab, PreparedRows& prepared) {
  const int64_t depth = depths.size();
  prepared.skipped = 0;
  for (int64_t top = 0; top < rows; top += kStripRows) {
    const int64_t count = std::min(kStripRows, rows - top);
    const MutableRows values{prepared.values + top * PreparedRows::kStride, PreparedRows::kStride};
    const float** starts = prepared.starts + top;
    for (int64_t i = 0; i < count; ++i) starts[i] = RowOf(a, top + i, depths, values.row(i));
    std::fill(starts + count, starts + kStripRows, starts[0]);
    PreparedRows::Strip& strip = prepared.strips[top / kStripRows];
    const int64_t live = strip.live_count = static_cast<int32_t>(FindLive(starts, depth, strip.live));
    strip.method = 16 * live <= 15 * depth ? Method::kSparse : Method::kPlain;
    if (slab != nullptr) {
      // Pairing saves about a fifth of the time, and has no lower tile.
      const bool tries = 2 * count > kStripRows && 5 * live > 4 * depth;
      if (ScaleStrip({starts, starts + count}, *slab, tries, values, prepared.scales + top, prepared.terms + top)) {
        strip.method = Method::kPaired;
        for (int64_t i = count; i < kStripRows; ++i) std::fill_n(values.row(i), depth, prepared.terms[top + i] = 0);
      }
      for (int64_t i = 0; i < kStripRows; ++i) starts[i] = values.row(i < count ? i : 0);
    }
    if (strip.method == Method::kSparse) prepared.skipped += depth - live;
  }
  std::fill_n(prepared.starts + RoundUp(rows, kStripRows), kStripRows, prepared.starts[0]);
  std::fill_n(prepared.scales + rows, kCacheLine, 1.f);
}

}  // namespace
}  // namespace graphfuse::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace graphfuse::kernels {

HWY_EXPORT(PrepareRowsSimd);

void PrepareRows(const LeftOperand& a, int64_t rows, Range depths, const PairedSlab* slab, PreparedRows& prepared) {
  HWY_DYNAMIC_DISPATCH(PrepareRowsSimd)(a, rows, depths, slab, prepared);
}

}  // namespace graphfuse::kernels
#endif
