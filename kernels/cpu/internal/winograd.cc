#include "graphfuse/kernels/cpu/internal/winograd.h"

#include <atomic>
#include <cmath>

#include "graphfuse/kernels/cpu/internal/direct_conv.h"
#include "graphfuse/kernels/cpu/internal/winograd_transforms.h"

namespace graphfuse::kernels {
namespace {

// A block's transformed pixels and its sums fit the second cache. The weights are transformed for each block anew, one
// row of positions at a time. That costs less than reading them four times as large from memory, and stores nothing.
constexpr int64_t kBlockTiles = 56, kBlockDepth = 64, kBlockColumns = 128;
// The positions of a tile are adjacent. The extra line spreads the tiles over the sets of the cache.
constexpr int64_t kPixelsStride = kPositions * kBlockDepth + kCacheLine;
constexpr int64_t kSumsStride = kPositions * kPanelColumns + kCacheLine;
constexpr int64_t kWeightsStride = kBlockDepth * kPanelColumns + kCacheLine;

struct Buffers {
  float pixels[kBlockTiles * kPixelsStride];
  float weights[kPoints * kWeightsStride];
  float sums[kBlockColumns / kPanelColumns][kBlockTiles * kSumsStride];
};

// Stands for the padding of the image, and of the window.
alignas(64) constexpr float kZeros[kBlockDepth * kPanelColumns] = {};

int64_t TilesAlong(const ConvAxis& axis) { return CeilDiv(axis.output, kTileSide); }
int64_t TilesOf(const ConvGeometry& g) { return g.batch * TilesAlong(g.y) * TilesAlong(g.x); }
int64_t WindowsOf(const FilterShape& shape) {
  return CeilDiv(shape.height, kWindowSide) * CeilDiv(shape.width, kWindowSide);
}

// With few channels the transforms cost more than the multiplications that they save.
bool SavesWork(const FilterShape& shape, int64_t tiles, int64_t pixels) {
  constexpr double kInputCost = 110, kOutputCost = 130, kWeightsCost = 8;
  const auto inputs = static_cast<double>(shape.inputs * WindowsOf(shape));
  const auto outputs = static_cast<double>(RoundUp(shape.outputs, kCacheLine));
  const double per_tile =
      kPositions * inputs * outputs + kCacheLine * (kInputCost * inputs + kOutputCost * outputs) / 8;
  const double cost = static_cast<double>(tiles) * per_tile + kWeightsCost * kPositions * inputs * outputs;
  return 1.15 * cost < static_cast<double>(pixels * shape.taps() * shape.inputs) * outputs;
}

int64_t PixelWeightsSize(const ConvGeometry& g) {
  return RoundUp(g.batch * g.y.input * g.x.input * CeilDiv(sizeof(RowWeight), sizeof(float)), kCacheLine);
}
int64_t TaskScratchSize(const ConvFilter& filter) {
  return std::max<int64_t>(sizeof(Buffers) / sizeof(float), DirectConv::ScratchSize(filter));
}

class TiledConv {
 public:
  TiledConv(const ConvFilter& filter, const ConvGeometry& geometry, const ConvArgs& args,
            const RowWeight* pixel_weights)
      : filter_(filter), shape_(filter.shape()), g_(geometry), args_(args), pixel_weights_(pixel_weights) {}

  void Run(Range numbers, Range columns, float* scratch) const {
    Tile tiles[kBlockTiles];
    size_t count = 0;
    for (int64_t number = numbers.begin; number < numbers.end; ++number) {
      const Tile tile = TileAt(number);
      if (IsEven(tile)) {
        tiles[count++] = tile;
        continue;
      }
      for (int64_t i = 0, first = tile.place.pixel; i < tile.place.height; ++i, first += tile.place.pitch) {
        DirectConv(filter_, g_, args_).Run(0, {first, first + tile.place.width}, columns, scratch);
      }
    }
    const int64_t parts = count > 0 ? CeilDiv(columns.size(), kBlockColumns) : 0;
    for (int64_t i = 0; i < parts; ++i) {
      RunBlock({tiles, count}, Piece(columns, i, parts, kPanelColumns), *new (scratch) Buffers);
    }
  }

 private:
  struct Tile {
    int64_t image, top, left;  // Of its first window, in the input.
    TilePlace place;
  };

  // Some channels under one 3 x 3 part of the window, which starts at the tap (y, x).
  struct Slab {
    int64_t y, x;
    Range channels;
  };

  Tile TileAt(int64_t number) const {
    const int64_t across = TilesAlong(g_.x), down = TilesAlong(g_.y);
    const int64_t image = number / across / down, oy = number / across % down * kTileSide,
                  ox = number % across * kTileSide;
    return {image,
            oy - g_.y.pad,
            ox - g_.x.pad,
            {(image * g_.y.output + oy) * g_.x.output + ox, g_.x.output, std::min<int64_t>(kTileSide, g_.y.output - oy),
             std::min<int64_t>(kTileSide, g_.x.output - ox)}};
  }

  // The rows and the columns of the input that a tile's outputs read, counted from its corner. No others enter it.
  Range RowsUnder(const Tile& tile) const {
    return PositionsInside({0, tile.place.height + shape_.height - 1}, 1, tile.top, g_.y.input);
  }
  Range ColumnsUnder(const Tile& tile) const {
    return PositionsInside({0, tile.place.width + shape_.width - 1}, 1, tile.left, g_.x.input);
  }
  int64_t PixelAt(const Tile& tile, int64_t i, int64_t j) const {
    return (tile.image * g_.y.input + tile.top + i) * g_.x.input + tile.left + j;
  }

  bool IsEven(const Tile& tile) const {
    constexpr float kLargestRatio = 12, kLargestTotal = 1e30f, kLeastTerms = 32;
    const Range rows = RowsUnder(tile), columns = ColumnsUnder(tile);
    float total = 0, terms = 0, largest = 0, least = kLargestTotal;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      float row_total = 0, row_terms = 0, row_largest = 0, row_least = kLargestTotal;
      for (int64_t j = columns.begin; j < columns.end; ++j) {
        const RowWeight& pixel = pixel_weights_[PixelAt(tile, i, j)];
        row_total += pixel.total, row_terms += pixel.terms;
        row_largest = std::max(row_largest, pixel.total), row_least = std::min(row_least, pixel.total);
      }
      total += row_total, terms += row_terms, largest = std::max(largest, row_largest),
                                              least = std::min(least, row_least);
    }
    const auto taps = static_cast<float>(shape_.taps());
    if (!(total < kLargestTotal)) return false;
    if (terms > 0 && terms * taps < kLeastTerms * static_cast<float>(rows.size() * columns.size())) return false;
    const float needed = largest * taps / kLargestRatio;
    const auto window = [](Range all, int64_t first, int64_t size) {
      return Range{std::clamp(first, all.begin, all.end), std::clamp(first + size, all.begin, all.end)};
    };
    const auto fewest = [&](Range all, int64_t outputs, int64_t size) {
      return std::min(window(all, 0, size).size(), window(all, outputs - 1, size).size());
    };
    // Mostly the least pixel settles it.
    const int64_t cells =
        fewest(rows, tile.place.height, shape_.height) * fewest(columns, tile.place.width, shape_.width);
    if (least * static_cast<float>(cells) >= needed) return true;
    for (int64_t y = 0; y < tile.place.height; ++y) {
      for (int64_t x = 0; x < tile.place.width; ++x) {
        if (WeightOf(tile, window(rows, y, shape_.height), window(columns, x, shape_.width)) < needed) return false;
      }
    }
    return true;
  }

  float WeightOf(const Tile& tile, Range rows, Range columns) const {
    float total = 0;
    for (int64_t i = rows.begin; i < rows.end; ++i) {
      for (int64_t j = columns.begin; j < columns.end; ++j) total += pixel_weights_[PixelAt(tile, i, j)].total;
    }
    return total;
  }

  Slab SlabAt(int64_t number) const {
    const int64_t across = CeilDiv(shape_.width, kWindowSide), windows = WindowsOf(shape_), window = number % windows;
    return {window / across * kWindowSide, window % across * kWindowSide,
            Piece({0, shape_.inputs}, number / windows, CeilDiv(shape_.inputs, kBlockDepth), kCacheLine)};
  }

  TilePixels PixelsOf(const Tile& tile, const Slab& slab) const {
    const Range rows = RowsUnder(tile), columns = ColumnsUnder(tile);
    TilePixels pixels;
    pixels.fill(kZeros);
    for (int64_t i = std::max(rows.begin, slab.y); i < std::min(rows.end, slab.y + kPoints); ++i) {
      for (int64_t j = std::max(columns.begin, slab.x); j < std::min(columns.end, slab.x + kPoints); ++j) {
        pixels[(i - slab.y) * kPoints + j - slab.x] = args_.x.row(PixelAt(tile, i, j)) + slab.channels.begin;
      }
    }
    return pixels;
  }

  std::array<const float*, kWindowSide * kWindowSide> TapsOf(const Slab& slab, int64_t column) const {
    std::array<const float*, kWindowSide * kWindowSide> taps;
    for (size_t i = 0; i < taps.size(); ++i) {
      const int64_t y = slab.y + i / kWindowSide, x = slab.x + i % kWindowSide;
      const int64_t k = (y * shape_.width + x) * shape_.inputs + slab.channels.begin;
      taps[i] = y < shape_.height && x < shape_.width ? filter_.group(0).Panel(k, column) : kZeros;
    }
    return taps;
  }

  void RunBlock(std::span<const Tile> tiles, Range columns, Buffers& buffers) const {
    const int64_t count = std::ssize(tiles), slabs = WindowsOf(shape_) * CeilDiv(shape_.inputs, kBlockDepth);
    const MutableRows pixels{buffers.pixels, kPixelsStride}, weights{buffers.weights, kWeightsStride};
    const auto sums_at = [&](int64_t column) {
      return MutableRows{buffers.sums[(column - columns.begin) / kPanelColumns], kSumsStride};
    };
    for (int64_t number = 0; number < slabs; ++number) {
      const Slab slab = SlabAt(number);
      const int64_t depth = slab.channels.size(), width = RoundUp(depth, kCacheLine);
      auto upcoming = PixelsOf(tiles[0], slab);
      for (int64_t t = 0; t < count; ++t) {
        const auto current = upcoming;
        if (t + 1 < count) upcoming = PixelsOf(tiles[t + 1], slab);
        TransformInput(current, upcoming, depth, {pixels.row(t), width});
      }
      for (int64_t j = columns.begin; j < columns.end; j += kPanelColumns) {
        const Range panel{j, std::min(columns.end, j + kPanelColumns)};
        const auto taps = TapsOf(slab, j);
        const auto next =
            panel.end < columns.end ? TapsOf(slab, panel.end) : TapsOf(SlabAt((number + 1) % slabs), columns.begin);
        constexpr int64_t kPartsOfTap = kPositions / std::tuple_size_v<decltype(taps)>;
        PanelProduct step{.rows = count,
                          .columns = RoundUp(panel.size(), kCacheLine),
                          .depths = {0, depth},
                          .ahead = {0, depth * kPanelColumns / kPartsOfTap}};
        for (int p = 0; p < kPositions; ++p) {
          if (p % kPoints == 0) TransformWeights(taps, depth, p / kPoints, weights);
          const RowTable table(pixels.From(0, p * width), count);
          step.a = table.Operand(depth), step.panel = weights.row(p % kPoints);
          step.ahead.address = AddressOf(next[p / kPartsOfTap], p % kPartsOfTap * step.ahead.size);
          step.c = sums_at(j).From(0, p * kPanelColumns);
          if (number > 0) step.epilogue.addend = step.c;
          MultiplyPanel(step);
        }
        for (int64_t t = 0; number + 1 == slabs && t < count; ++t) {
          TransformOutput({sums_at(j).row(t), kPanelColumns}, panel, tiles[t].place, args_.epilogue, args_.y);
        }
      }
    }
  }

  const ConvFilter& filter_;
  const FilterShape& shape_;
  const ConvGeometry& g_;
  const ConvArgs& args_;
  const RowWeight* pixel_weights_;
};

}  // namespace

std::vector<float> InputWeightsForWinograd(const float* weights, const FilterShape& shape, ThreadPool& pool) {
  constexpr int64_t kManyTiles = 1 << 10;
  if (shape.groups != 1 || !SavesWork(shape, kManyTiles, kManyTiles * kTileSide * kTileSide)) return {};
  const int64_t taps = shape.taps(), inputs = shape.inputs;
  std::vector<float> sizes(inputs), factors(inputs);
  WeighColumns({weights, inputs}, shape.outputs * taps, inputs, sizes.data());
  int64_t unused = 0;
  for (int64_t c = 0; c < inputs; ++c) {
    sizes[c] /= static_cast<float>(shape.outputs * taps);
    if (!(sizes[c] < 1e30f)) return {};
    factors[c] = sizes[c] > 1e-30f ? 1 / sizes[c] : 0;
    unused += factors[c] == 0 ? taps : 0;
  }
  std::atomic<bool> dense = true;
  ForEachShare(shape.outputs, taps * inputs * kCopyCost, pool, [&](Range outputs) {
    std::vector<RowWeight> totals(taps);
    for (int64_t j = outputs.begin; j < outputs.end; ++j) {
      const Rows channel{weights + j * taps * inputs, inputs};
      WeighRows(channel, taps, inputs, factors.data(), totals.data());
      const int64_t used = taps * inputs - unused;
      float mean = 0;
      for (const RowWeight& tap : totals) mean += tap.total / static_cast<float>(used);
      if (mean > 0 && 4 * (CountBelow(channel, taps, inputs, factors.data(), mean / 16) - unused) > used) dense = false;
    }
  });
  return dense ? sizes : std::vector<float>();
}

bool WinogradPays(const ConvFilter& filter, const ConvGeometry& g) {
  return !filter.input_weights().empty() && g.y.stride * g.x.stride * g.y.dilation * g.x.dilation == 1 &&
         SavesWork(filter.shape(), TilesOf(g), g.pixels());
}

int64_t WinogradScratchSize(const ConvFilter& filter, const ConvGeometry& geometry, int threads) {
  return PixelWeightsSize(geometry) + threads * TaskScratchSize(filter);
}

void WinogradConv(const ConvFilter& filter, const ConvGeometry& g, const ConvArgs& args, ThreadPool& pool) {
  const FilterShape& shape = filter.shape();
  auto* const pixel_weights = new (args.scratch) RowWeight[g.batch * g.y.input * g.x.input];
  float* const scratch = args.scratch + PixelWeightsSize(g);
  ForEachShare(g.batch * g.y.input * g.x.input, shape.inputs * kCopyCost, pool, [&](Range pixels) {
    WeighRows(args.x.From(pixels.begin), pixels.size(), shape.inputs, filter.input_weights().data(),
              pixel_weights + pixels.begin);
  });
  const TiledConv conv(filter, g, args, pixel_weights);
  const ProductShape products{TilesOf(g), kPositions * WindowsOf(shape) * shape.inputs, shape.outputs};
  ProductSplit(1, products, pool, {.per_block = kBlockTiles, .per_thread = 24})
      .ForEachBlock([&](const ProductBlock& block) {
        conv.Run(block.rows, block.columns, scratch + block.task * TaskScratchSize(filter));
      });
}

}  // namespace graphfuse::kernels
