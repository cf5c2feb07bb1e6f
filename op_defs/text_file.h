#pragma once

#include <span>
#include <string_view>

namespace graphfuse {

// A definition, target or pass file. It borrows both strings.
struct TextFile {
  std::string_view name, text;
};

// The .pbtxt files under op_defs/, named by their paths: "op_defs/core/nn.pbtxt".
std::span<const TextFile> BuiltInDefinitionFiles();

}  // namespace graphfuse
