// Small helpers for names and lists of them.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

namespace graphfuse {

// Lets std::string_view look up std::string keys, also where absl::string_view is a type of its own.
struct StringHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return absl::Hash<absl::string_view>()({text.data(), text.size()}); }
};

template <typename T>
using StringMap = absl::flat_hash_map<std::string, T, StringHash, std::equal_to<>>;
using StringSet = absl::flat_hash_set<std::string, StringHash, std::equal_to<>>;

template <typename Range, typename T>
bool Contains(const Range& range, const T& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

// The first element whose `name` member is `name`, or null.
template <typename Range>
auto* FindNamed(Range& range, std::string_view name) {
  auto found = std::find_if(range.begin(), range.end(), [&](const auto& item) { return item.name == name; });
  return found == range.end() ? nullptr : &*found;
}

template <typename Range, typename Spell>
std::string Join(const Range& range, Spell spell, std::string_view separator = ", ") {
  std::string text;
  bool first = true;
  for (const auto& item : range) {
    if (!first) text += separator;
    text += std::invoke(spell, item);
    first = false;
  }
  return text;
}

template <typename Range>
std::string Join(const Range& range) {
  return Join(range, std::identity());
}

bool IsNameStart(char c);
bool IsNamePart(char c);

// `text` between two `quote` characters, with C escapes.
std::string Quote(std::string_view text, char quote = '\'');

// A name as the text form spells it: bare if it is an identifier and no keyword, else between backticks.
std::string SpellName(std::string_view name);

}  // namespace graphfuse
