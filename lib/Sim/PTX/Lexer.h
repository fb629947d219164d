// Splits PTX into words and punctuation. A word keeps its dots: `ld.shared::cta.b32` is one.
#pragma once

#include "Support.h"

#include <string_view>

namespace tilec::sim {

class Lexer {
public:
  explicit Lexer(std::string_view Text) : Rest(Text) { next(); }

  /// The coming token, which is empty at the end of the text.
  std::string_view peek() const { return Token; }
  std::string_view next();
  bool accept(std::string_view Wanted);
  void expect(std::string_view Wanted);
  void skipLine();
  void skipPast(std::string_view Last);

  bool atNumber() const;
  /// An integer, or the bits of a floating literal as a float or, if `AsDouble`, a double.
  u64 number(bool AsDouble = false);
  /// The text of a string literal.
  std::string string();

  u32 line() const { return Line; }
  [[noreturn]] void fail(const std::string &Message) const;

private:
  void skipBlanks();
  size_t tokenLength() const;

  std::string_view Rest, Token;
  u32 Line = 1;
};

} // namespace tilec::sim
