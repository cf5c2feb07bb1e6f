#pragma once

#include <span>

#include "graphfuse/formats/binding.h"

namespace graphfuse::onnx {

// The conversions that the definitions under op_defs/onnx name.
std::span<const Hook> Hooks();

}  // namespace graphfuse::onnx
