// The arithmetic of Winograd's method, on the calling thread. A transformed tile has kPoints x kPoints positions, and
// each position is a matrix product of its own.
#pragma once

#include <array>

#include "graphfuse/kernels/cpu/internal/panel.h"

namespace graphfuse::kernels {

constexpr int kTileSide = 4, kWindowSide = 3, kPoints = kTileSide + kWindowSide - 1, kPositions = kPoints * kPoints;

using TilePixels = std::array<const float*, kPositions>;  // By rows.

// Each pixel has `channels` floats. Position p goes to row p of `to`. The next tile is fetched meanwhile.
void TransformInput(const TilePixels& pixels, const TilePixels& next, int64_t channels, MutableRows to);

// Each of 3 x 3 taps, by rows, is a panel of `depth` rows. The positions in row `point` become the rows of `to`.
void TransformWeights(const std::array<const float*, kWindowSide * kWindowSide>& taps, int64_t depth, int point,
                      MutableRows to);

// Where a tile goes: `height` rows of `width` pixels from `pixel` on, in an image with `pitch` pixels to a row.
struct TilePlace {
  int64_t pixel, pitch, height, width;
};

// Row p of `sums` holds position p for the channels `columns`, and is padded to whole vectors.
void TransformOutput(Rows sums, Range columns, const TilePlace& place, const Epilogue& epilogue, MutableRows y);

// The sum over j of |x[j]| * factors[j], and how many of those terms are not 0.
struct RowWeight {
  float total;
  float terms;
};
void WeighRows(Rows x, int64_t rows, int64_t columns, const float* factors, RowWeight* weights);
// totals[j] = the sum over i of |x[i][j]|.
void WeighColumns(Rows x, int64_t rows, int64_t columns, float* totals);
// How many of the |x[i][j]| * factors[j] are below `limit`.
int64_t CountBelow(Rows x, int64_t rows, int64_t columns, const float* factors, float limit);

}  // namespace graphfuse::kernels
