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

// What hooks may know of a result while a file is read, before types are inferred: its declared dtype and rank.
Type WithoutDims(Type declared);

// Whichever of two names the op's definition has for an attribute. PIR renamed some, and shares these hooks.
std::string_view NameIn(const NativeOp& native, std::string_view old_name, std::string_view new_name);
// Sets a core op's attribute to the dtype that has this number.
Refusal SetDTypeName(int64_t code, std::string_view attribute, CoreOp& core);
Refusal LowerDivide(CoreOp& core, NativeOp& native);

// For a split into equal parts, whose kernel fails on a negative axis.
Refusal CountAxisFromTheFront(NativeOp& native);
// Takes the steps out of a slice if all are 1.
void DropUnitSteps(CoreOp& core);

// Paddle lists each axis's two amounts side by side. Core ops list all the amounts before, and then all those after.
Ints Deinterleave(const Ints& pairs);
Ints Interleave(const Ints& halves);

// Sets the attributes of a fill_constant that gives this one element. False if it cannot give it exactly.
bool SetFillValue(const Tensor& element, Attributes& attributes);

}  // namespace graphfuse::paddle
