#include "graphfuse/ir/strings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>

#include <array>

namespace graphfuse {

bool IsNameStart(char c) { return absl::ascii_isalpha(c) || c == '_'; }
bool IsNamePart(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.'; }

std::string Quote(std::string_view text, char quote) {
  return quote + absl::StrReplaceAll(absl::Utf8SafeCEscape({text.data(), text.size()}), {{"`", "\\140"}}) + quote;
}

std::string SpellName(std::string_view name) {
  static constexpr std::array<std::string_view, 16> kKeywords = {"and",  "as",  "const",  "else", "false", "if",
                                                                 "in",   "inf", "nan",    "none", "not",   "or",
                                                                 "true", "var", "return", "_"};
  const bool bare = !name.empty() && IsNameStart(name[0]) && std::ranges::all_of(name, IsNamePart);
  return bare && !Contains(kKeywords, name) ? std::string(name) : Quote(name, '`');
}

}  // namespace graphfuse
