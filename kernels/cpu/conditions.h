// The elementwise kernels that make and use masks, with broadcasting. A bool is a byte of 0 or 1. Each takes the loops
// over its output, which is dense and overlaps nothing, and over its operands in their order.
#pragma once

#include <cstdint>

#include "graphfuse/kernels/cpu/loop_nest.h"

namespace graphfuse::kernels {

enum class Relation : uint8_t { kEqual, kNotEqual, kLess, kLessOrEqual };

// y = a relation b, for float, int32_t or int64_t.
template <typename T>
void Compare(Relation relation, const LoopNest& loops, const T* a, const T* b, uint8_t* y, ThreadPool& pool);

// y = condition ? a : b.
void Where(const LoopNest& loops, const uint8_t* condition, const float* a, const float* b, float* y, ThreadPool& pool);

// y = x, for uint8_t, int32_t or int64_t.
template <typename T>
void CastToFloat(const LoopNest& loops, const T* x, float* y, ThreadPool& pool);

}  // namespace graphfuse::kernels
