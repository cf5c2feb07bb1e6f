// Tokens of the text form, which graphs, rules and definitions share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graphfuse/ir/attribute.h"

namespace graphfuse {

struct Token {
  enum class Kind : uint8_t { kEnd, kWord, kQuotedName, kLiteral, kPunctuation };

  Kind kind = Kind::kEnd;
  std::string text;
  Attribute literal;  // A number, a string, or std::monostate for `?` and `?12`.
  int line = 1, column = 1;
  bool starts_line = false;
};

// A text's tokens, and a position among them.
class TokenStream {
 public:
  static absl::StatusOr<TokenStream> Of(std::string_view text);

  const Token& Peek(size_t ahead = 0) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }
  const Token& Take() { return tokens_[std::min(position_++, tokens_.size() - 1)]; }
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }
  // For punctuation and keywords.
  bool Sees(std::string_view text, size_t ahead = 0) const;
  bool SeesName(size_t ahead = 0) const;
  bool Accept(std::string_view text);
  absl::Status Expect(std::string_view text);
  absl::StatusOr<std::string> ExpectName();
  // Calls `item` for each entry of a comma-separated list, and consumes `closer`.
  template <typename Item>
  absl::Status ListUntil(std::string_view closer, Item item) {
    while (!Accept(closer)) {
      GF_RETURN_IF_ERROR(item());
      if (!Sees(closer) && !Accept(",")) return Expected(fmt::format("',' or '{}'", closer));
    }
    return absl::OkStatus();
  }

  // Errors at the current token: "line:column: ...".
  absl::Status Error(std::string_view message) const;
  absl::Status Expected(std::string_view what) const;

 private:
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

}  // namespace graphfuse
