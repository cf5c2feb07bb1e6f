#pragma once

#include <span>

#include "graphfuse/formats/binding.h"

namespace graphfuse::paddle {

// The conversions that the definitions under op_defs/paddle name.
std::span<const Hook> Hooks();

// Those of convolution, pooling and interpolation.
Refusal LiftConv(NativeOp& native, CoreOp& core);
Refusal LowerConv(CoreOp& core, NativeOp& native);
Refusal LiftPool(NativeOp& native, CoreOp& core);
Refusal LowerPool(CoreOp& core, NativeOp& native);
Refusal LiftInterpolate(NativeOp& native, CoreOp& core);
Refusal LowerInterpolate(CoreOp& core, NativeOp& native);

// Paddle lists each axis's two amounts side by side. Core ops list all the amounts before, and then all those after.
Ints Deinterleave(const Ints& pairs);
Ints Interleave(const Ints& halves);

// Sets the attributes of a fill_constant that gives this one element. False if it cannot give it exactly.
bool SetFillValue(const Tensor& element, Attributes& attributes);

}  // namespace graphfuse::paddle
