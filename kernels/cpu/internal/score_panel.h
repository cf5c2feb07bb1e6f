// Attention's scores for up to kPanelColumns queries are a panel with a row for each key. So the softmax runs down the
// lanes of vectors, and never across them. All of this runs on the calling thread.
#pragma once

#include "graphfuse/kernels/cpu/internal/panel.h"

namespace graphfuse::kernels {

// Turns the rows `keys` of each of the first `columns` of a panel into exp(x - max(x)), and gives the reciprocal of its
// sum.
void WeighScores(float* panel, Range keys, int64_t columns, float* reciprocals);

// Sets a score to `value` where the mask's panel is negative.
void FillScores(float* panel, const float* mask, int64_t keys, float value);

// Adds -inf to the scores of key j from the first column up to, but without, column j + `hidden`.
void HideFuture(float* panel, int64_t keys, int64_t hidden);

// The largest of each column of a panel, or NaN if it holds one.
void LargestOfColumns(const float* panel, int64_t keys, float* largest);

// Whether the first `columns` of a panel's row are all below `limit`.
bool AllBelow(const float* row, int64_t columns, float limit);

}  // namespace graphfuse::kernels
