#include "graphfuse/ir/lexer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <array>
#include <charconv>

#include "graphfuse/ir/strings.h"

namespace graphfuse {
namespace {

template <typename Predicate>
size_t SpanOf(std::string_view text, size_t from, Predicate holds) {
  while (from < text.size() && holds(text[from])) ++from;
  return from;
}

// Each Scan function fills `token` from the start of `text`, and returns its length.
absl::StatusOr<size_t> ScanNumber(std::string_view text, Token& token) {
  const char *begin = text.data(), *end = begin + text.size();
  double real = 0;
  int64_t whole = 0;
  const auto as_real = std::from_chars(begin, end, real), as_whole = std::from_chars(begin, end, whole);
  const bool narrow = as_real.ptr != end && *as_real.ptr == 'f';
  const bool integer = as_real.ptr == as_whole.ptr && !narrow;
  if ((integer ? as_whole.ec : as_real.ec) != std::errc()) return Invalid("the number is out of range");
  token.kind = Token::Kind::kLiteral;
  token.literal = integer ? Attribute(whole) : Attribute(narrow ? static_cast<float>(real) : real);
  return as_real.ptr - begin + narrow;
}

absl::StatusOr<size_t> ScanQuoted(std::string_view text, Token& token) {
  size_t end = 1;
  while (end < text.size() && text[end] != text[0] && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  if (end >= text.size() || text[end] != text[0]) return Invalid("the quote is not closed");
  if (!absl::CUnescape({text.data() + 1, end - 1}, &token.text)) return Invalid("bad escape between the quotes");
  token.kind = text[0] == '`' ? Token::Kind::kQuotedName : Token::Kind::kLiteral;
  token.literal = token.text;
  return end + 1;
}

absl::StatusOr<size_t> Scan(std::string_view text, Token& token) {
  static constexpr std::array<std::string_view, 7> kLongOperators = {"...", "==", "!=", "<=", ">=", "//", "**"};
  // The least integer has no positive counterpart to negate.
  constexpr std::string_view kLeastInteger = "-9223372036854775808";
  if (absl::ascii_isdigit(text[0]) || text.starts_with(kLeastInteger)) return ScanNumber(text, token);
  if (text[0] == '\'' || text[0] == '"' || text[0] == '`') return ScanQuoted(text, token);
  if (text[0] == '?') {
    token.kind = Token::Kind::kLiteral;
    return SpanOf(text, 1, absl::ascii_isdigit);
  }
  if (IsNameStart(text[0])) {
    token.kind = Token::Kind::kWord;
    return SpanOf(text, 1, IsNamePart);
  }
  token.kind = Token::Kind::kPunctuation;
  for (const std::string_view spelling : kLongOperators) {
    if (text.starts_with(spelling)) return spelling.size();
  }
  if (Contains(std::string_view("()[]{},:=<>+-*/%"), text[0])) return 1;
  return Invalid("unexpected character {}", Quote(text.substr(0, 1)));
}

}  // namespace

absl::StatusOr<TokenStream> TokenStream::Of(std::string_view text) {
  TokenStream stream;
  size_t line_start = 0;
  for (size_t at = 0, line = 1;;) {
    const bool first = stream.tokens_.empty() || stream.tokens_.back().line != static_cast<int>(line);
    Token token{.line = static_cast<int>(line), .column = static_cast<int>(at - line_start + 1), .starts_line = first};
    if (at == text.size()) {
      stream.tokens_.push_back(std::move(token));
      return stream;
    }
    if (text[at] == '#') {
      at = SpanOf(text, at, [](char c) { return c != '\n'; });
    } else if (absl::ascii_isspace(text[at])) {
      if (text[at++] == '\n') ++line, line_start = at;
    } else {
      const absl::StatusOr<size_t> length = Scan(text.substr(at), token);
      if (!length.ok()) return At(fmt::format("{}:{}", token.line, token.column), length.status());
      if (token.kind != Token::Kind::kQuotedName) token.text = text.substr(at, *length);
      stream.tokens_.push_back(std::move(token));
      at += *length;
    }
  }
}

bool TokenStream::Sees(std::string_view text, size_t ahead) const {
  return Peek(ahead).kind != Token::Kind::kQuotedName && Peek(ahead).text == text;
}

bool TokenStream::SeesName(size_t ahead) const {
  return Peek(ahead).kind == Token::Kind::kWord || Peek(ahead).kind == Token::Kind::kQuotedName;
}

bool TokenStream::Accept(std::string_view text) {
  if (!Sees(text)) return false;
  ++position_;
  return true;
}

absl::Status TokenStream::Expect(std::string_view text) {
  return Accept(text) ? absl::OkStatus() : Expected(Quote(text));
}

absl::StatusOr<std::string> TokenStream::ExpectName() {
  if (!SeesName()) return Expected("a name");
  return Take().text;
}

absl::Status TokenStream::Error(std::string_view message) const {
  return Invalid("{}:{}: {}", Peek().line, Peek().column, message);
}

absl::Status TokenStream::Expected(std::string_view what) const {
  return Error(fmt::format("expected {}, found {}", what, AtEnd() ? "the end" : Quote(Peek().text)));
}

}  // namespace graphfuse
