#include "graphfuse/kernels/cpu/attention.h"

#include <array>
#include <atomic>
#include <cmath>
#include <tuple>
#include <utility>

#include "graphfuse/kernels/cpu/internal/element_ops.h"
#include "graphfuse/kernels/cpu/internal/score_panel.h"

namespace graphfuse::kernels {
namespace {

// A mask that heads share is turned into panels once, if they are no more than this many.
constexpr int64_t kMostMaskPanels = 16;

int64_t MaskPanels(const AttentionParams& p) {
  if (p.mask_kind == MaskKind::kNone) return 0;
  const int64_t blocks = CeilDiv(p.queries, kPanelColumns);
  return p.mask.token != 0 && p.mask.head == 0 && blocks <= kMostMaskPanels ? blocks : 1;
}

// What one thread keeps while it works through its heads.
class HeadWorker {
 public:
  static int64_t ScratchSize(const AttentionParams& p) {
    return kPanelColumns * (p.key_size + p.keys * (1 + CeilDiv(p.value_size, kPanelColumns) + MaskPanels(p)));
  }

  HeadWorker(const AttentionParams& params, const AttentionArgs& args, float* scratch)
      : p_(params),
        args_(args),
        queries_(scratch),
        scores_(queries_ + p_.key_size * kPanelColumns),
        values_(scores_ + p_.keys * kPanelColumns),
        masks_(values_ + p_.keys * RoundUp(p_.value_size, kPanelColumns)) {
    scales_.fill(p_.scale);
  }

  // Heads are numbered through the whole batch. The one that is `next` is fetched meanwhile, if there is one.
  void Run(int64_t number, Range queries, std::optional<int64_t> next) {
    const Head head = HeadAt(number);
    UseKeysAndValues(head.k, head.v);
    next_ = next && *next != number ? HeadAt(*next) : Head();
    fetched_ = 0;
    for (int64_t top = queries.begin; top < queries.end; top += kPanelColumns) {
      const Range block{top, std::min(queries.end, top + kPanelColumns)};
      PackPanel({head.q.data, block.end, 1, head.q.stride}, {0, p_.key_size}, top, queries_);
      const MaskPanel* mask =
          p_.mask_kind != MaskKind::kNone ? &MaskOf(number / p_.heads, number % p_.heads, block) : nullptr;
      const Range keys = KeysThatCount(block, mask);
      Score(block, keys, mask);
      Mix(block.size(), keys, head.y.From(top));
    }
  }

 private:
  struct Head {
    Rows q, k, v;
    MutableRows y;
  };

  struct MaskPanel {
    int64_t source = -1;
    float* values;
    float floor;   // The least of the queries' largest entries.
    bool is_tame;  // No entry is +inf or NaN.
  };

  Head HeadAt(int64_t number) const {
    const int64_t batch = number / p_.heads, head = number % p_.heads;
    const auto at = [&](const HeadStrides& strides, int64_t index) {
      return batch * strides.batch + index * strides.head;
    };
    return {{args_.q + at(p_.q, head), p_.q.token},
            {args_.k + at(p_.k, head / p_.group), p_.k.token},
            {args_.v + at(p_.v, head / p_.group), p_.v.token},
            {args_.y + at(p_.y, head), p_.y.token}};
  }

  // The next head's tensors are cut into pieces of a panel's width and a block's height, which are fetched in turn.
  UpcomingRows NextPiece() {
    const std::tuple<Rows, int64_t, int64_t> tensors[] = {{next_.k, p_.keys, p_.key_size},
                                                          {next_.v, p_.keys, p_.value_size},
                                                          {next_.q, p_.queries, p_.key_size},
                                                          {next_.y, p_.queries, p_.value_size}};
    int64_t piece = fetched_++;
    for (const auto& [rows, tokens, size] : tensors) {
      const int64_t across = CeilDiv(size, kPanelColumns), pieces = across * CeilDiv(tokens, kBlockRows);
      if (piece < pieces) return {rows, piece / across * kBlockRows, piece % across * kPanelColumns};
      piece -= pieces;
    }
    return {};
  }

  void UseKeysAndValues(Rows k, Rows v) {
    if (k.data == k_.data && v.data == v_.data) return;
    k_ = k, v_ = v, packed_ = {0, 0}, largest_key_.reset();
  }

  const MaskPanel& MaskOf(int64_t batch, int64_t head, Range queries) {
    const int64_t slot = queries.begin / kPanelColumns % MaskPanels(p_);
    const int64_t source = batch * p_.mask.batch + head * p_.mask.head + queries.begin * p_.mask.token;
    MaskPanel& panel = mask_panels_[slot];
    if (std::exchange(panel.source, source) == source) return panel;
    panel.values = masks_ + slot * p_.keys * kPanelColumns;
    // One row serves every block of queries, so it fills the whole panel.
    const int64_t columns = p_.mask.token == 0 ? kPanelColumns : queries.size();
    const float low = p_.mask_kind == MaskKind::kBoolAdds ? p_.mask_value : -INFINITY;
    const auto entry = [&](int64_t key, int64_t query) {
      const int64_t at = source + key * p_.mask_key_stride + query * p_.mask.token;
      if (p_.mask_kind == MaskKind::kFloat) return static_cast<const float*>(args_.mask)[at];
      return static_cast<const uint8_t*>(args_.mask)[at] != 0 ? 0 : low;
    };
    if (p_.mask_kind == MaskKind::kFloat && p_.mask.token != 0) {
      PackPanel({static_cast<const float*>(args_.mask) + source, columns, p_.mask_key_stride, p_.mask.token},
                {0, p_.keys}, 0, panel.values);
    } else {
      for (int64_t key = 0; key < p_.keys; ++key) {
        float* row = panel.values + key * kPanelColumns;
        std::fill_n(row, kPanelColumns, entry(key, 0));
        for (int64_t i = 1; p_.mask.token != 0 && i < columns; ++i) row[i] = entry(key, i);
      }
    }
    float largest[kPanelColumns];
    LargestOfColumns(panel.values, p_.keys, largest);
    panel.floor = *std::min_element(largest, largest + columns);
    panel.is_tame = AllBelow(largest, columns, INFINITY);
    return panel;
  }

  // No score is larger in size. NaN if a key or a value is not finite, as that reaches the result with any weight.
  float ScoreBound() {
    if (!largest_key_)
      largest_key_ = LargestSize(k_, p_.keys, p_.key_size) + 0 * LargestSize(v_, p_.keys, p_.value_size);
    const float largest_query = LargestSize({queries_}, 1, p_.key_size * kPanelColumns);
    return largest_query * *largest_key_ * static_cast<float>(p_.key_size) * std::max(1.f, std::abs(p_.scale));
  }

  // The other keys are proved to weigh exactly 0.
  Range KeysThatCount(Range queries, const MaskPanel* mask) {
    // A score so far below the largest has no weight, with room for the rounding of numbers up to kModerate.
    constexpr float kVanishingGap = 128, kModerate = 1e6f;
    const Range all{0, p_.keys};
    if (mask != nullptr && !mask->is_tame) return all;
    if (p_.causal) {
      const Range seen{0, std::clamp<int64_t>(queries.end + p_.keys - p_.queries, 1, p_.keys)};
      return seen.end < p_.keys && ScoreBound() < kModerate ? seen : all;
    }
    if (mask == nullptr || !(std::abs(mask->floor) < kModerate)) return all;
    const auto trim = [&](float limit) {
      const auto vanishes = [&](int64_t key) {
        return AllBelow(mask->values + key * kPanelColumns, queries.size(), limit);
      };
      Range keys = all;
      while (vanishes(keys.begin)) ++keys.begin;
      while (vanishes(keys.end - 1)) --keys.end;
      return keys;
    };
    const float limit = mask->floor - kVanishingGap;
    if (!AllBelow(mask->values, queries.size(), limit) &&
        !AllBelow(mask->values + (p_.keys - 1) * kPanelColumns, queries.size(), limit)) {
      return all;
    }
    const float bound = ScoreBound();
    const bool fill_vanishes = p_.mask_kind != MaskKind::kBoolFills || p_.mask_value < limit - bound;
    return bound < kModerate && fill_vanishes ? trim(limit - 2 * bound) : all;
  }

  // scores = transpose(masked(scale * q * transpose(k))), which has the keys as its left operand, in place.
  void Score(Range queries, Range keys, const MaskPanel* mask) {
    const bool fills = p_.mask_kind == MaskKind::kBoolFills;
    for (int64_t top = keys.begin; top < keys.end; top += kBlockRows) {
      const int64_t rows = std::min(kBlockRows, keys.end - top);
      const Rows addend{mask != nullptr && !fills ? mask->values : nullptr, kPanelColumns};
      MultiplyPanel({.rows = rows,
                     .columns = RoundUp(queries.size(), kCacheLine),
                     .a = RowTable(k_.From(top), rows).Operand(p_.key_size),
                     .depths = {0, p_.key_size},
                     .panel = queries_,
                     .rows_ahead = {NextPiece(), NextPiece()},
                     .column_scales = scales_.data(),
                     .epilogue = {.addend = addend.From(top)},
                     .c = {scores_ + top * kPanelColumns, kPanelColumns}});
    }
    const int64_t first = keys.begin * kPanelColumns;
    if (fills) FillScores(scores_ + first, mask->values + first, keys.size(), p_.mask_value);
    if (p_.causal) HideFuture(scores_, keys.end, p_.queries - p_.keys - queries.begin);
  }

  void PackValues(Range keys) {
    if (packed_.size() == 0) packed_ = {keys.begin, keys.begin};
    for (const Range more : {Range{keys.begin, packed_.begin}, Range{packed_.end, keys.end}}) {
      for (int64_t j = 0; more.size() > 0 && j < p_.value_size; j += kPanelColumns) {
        PackPanel({v_.data, p_.value_size, v_.stride, 1}, more, j, values_ + j * p_.keys + more.begin * kPanelColumns);
      }
    }
    packed_ = {std::min(packed_.begin, keys.begin), std::max(packed_.end, keys.end)};
  }

  // y = softmax(transpose(scores)) * v. The weights are divided by their sum only afterwards.
  void Mix(int64_t queries, Range keys, MutableRows y) {
    float reciprocals[kPanelColumns + kStripRows] = {};
    WeighScores(scores_, keys, queries, reciprocals);
    for (int64_t i = 0; p_.zero_nan_weights && i < queries; ++i) {
      if (!std::isnan(reciprocals[i])) continue;
      reciprocals[i] = 1;
      for (int64_t key = keys.begin; key < keys.end; ++key) scores_[key * kPanelColumns + i] = 0;
    }
    PackValues(keys);
    // Short sums round less, and their weights stay in the first cache.
    constexpr int64_t kPartKeys = 128;
    ForEachRun(keys, kPartKeys, [&](int64_t part, Range run) {
      const int64_t first = part * kPartKeys + run.begin;
      const RowTable table({scores_ + first * kPanelColumns, 1}, queries);
      for (int64_t j = 0; j < p_.value_size; j += kPanelColumns) {
        MultiplyPanel({.rows = queries,
                       .columns = std::min(kPanelColumns, p_.value_size - j),
                       .a = table.Operand(run.size(), kPanelColumns),
                       .depths = {0, run.size()},
                       .panel = values_ + j * p_.keys + first * kPanelColumns,
                       .row_scales = reciprocals,
                       .epilogue = {.addend = first > keys.begin ? y.From(0, j) : MutableRows()},
                       .c = y.From(0, j)});
      }
    });
  }

  const AttentionParams& p_;
  const AttentionArgs& args_;
  float *queries_, *scores_, *values_, *masks_;  // Panels.
  std::array<float, kPanelColumns> scales_;
  std::array<MaskPanel, kMostMaskPanels> mask_panels_;
  Head next_;
  int64_t fetched_ = 0;
  Rows k_, v_;
  Range packed_{0, 0};  // The keys whose values are in `values_`.
  std::optional<float> largest_key_;
};

}  // namespace

int64_t AttentionScratchSize(const AttentionParams& params, int threads) {
  return threads * HeadWorker::ScratchSize(params);
}

void Attention(const AttentionParams& p, const AttentionArgs& args, ThreadPool& pool) {
  const int64_t heads = p.batch * p.heads, blocks = CeilDiv(p.queries, kPanelColumns);
  if (heads * blocks == 0) return;
  const int64_t tasks = TasksFor(heads * blocks * p.keys * (p.key_size + p.value_size) * 4 * kCopyCost, pool);
  // Masks make some heads cheaper than others, so threads take them as they come. Where heads are few, they take parts.
  const int64_t parts = heads % tasks == 0 ? 1 : std::min(blocks, CeilDiv(8 * tasks, heads));
  const int64_t units = heads * parts;
  std::atomic<int64_t> taken = 0;
  RunTasks(tasks, pool, [&](int64_t task) {
    HeadWorker worker(p, args, args.scratch + task * HeadWorker::ScratchSize(p));
    for (int64_t unit = taken++; unit < units;) {
      // To be fetched, a head must be taken early. Near the end that could leave another thread idle.
      const bool looks_ahead = unit + 2 * tasks < units;
      const int64_t next = looks_ahead ? taken++ : units;
      worker.Run(unit / parts, Piece({0, p.queries}, unit % parts, parts, kPanelColumns),
                 next < units ? std::optional(next / parts) : std::nullopt);
      unit = looks_ahead ? next : taken++;
    }
  });
}

}  // namespace graphfuse::kernels
