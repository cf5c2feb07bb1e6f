#pragma once

#include <span>

#include "graphfuse/formats/binding.h"

namespace graphfuse::pir {

// The conversions that the definitions under op_defs/pir name: those of a ProgramDesc, and some that only PIR needs.
std::span<const Hook> Hooks();

}  // namespace graphfuse::pir
