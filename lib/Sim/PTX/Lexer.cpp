#include "PTX/Lexer.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tilec::sim {

static bool isDigit(char C) { return C >= '0' && C <= '9'; }
static bool isWordCharacter(char C) {
  return std::isalnum(static_cast<u8>(C)) || C == '_' || C == '$' || C == '%' || C == '.';
}

void Lexer::skipBlanks() {
  while (!Rest.empty()) {
    size_t Length = 1;
    if (Rest.starts_with("//"))
      Length = std::min(Rest.find('\n'), Rest.size());
    else if (Rest.starts_with("/*"))
      Length = std::min(Rest.find("*/", 2), Rest.size() - 2) + 2;
    else if (!std::isspace(static_cast<u8>(Rest[0])))
      return;
    Line += std::count(Rest.begin(), Rest.begin() + Length, '\n');
    Rest.remove_prefix(Length);
  }
}

size_t Lexer::tokenLength() const {
  if (Rest.empty())
    return 0;
  size_t Length = 1;
  if (Rest[0] == '"') {
    while (Length < Rest.size() && Rest[Length] != '"')
      Length += Rest[Length] == '\\' ? 2 : 1;
    return std::min(Length + 1, Rest.size());
  }
  if (!isWordCharacter(Rest[0]))
    return 1;
  // Directives may touch, as in `.reg.b32`.
  const bool IsDirective = Rest[0] == '.';
  while (Length < Rest.size() && !(IsDirective && Rest[Length] == '.')) {
    if (isWordCharacter(Rest[Length]))
      ++Length;
    else if (Rest.substr(Length).starts_with("::"))
      Length += 2;
    else
      break;
  }
  return Length;
}

std::string_view Lexer::next() {
  const std::string_view Taken = Token;
  skipBlanks();
  Token = Rest.substr(0, tokenLength());
  Rest.remove_prefix(Token.size());
  if (Token.empty() && Taken.empty())
    fail("the text ends too soon");
  return Taken;
}

bool Lexer::accept(std::string_view Wanted) {
  if (Token != Wanted)
    return false;
  next();
  return true;
}

void Lexer::expect(std::string_view Wanted) {
  if (!accept(Wanted))
    fail("expected '" + std::string(Wanted) + "'");
}

void Lexer::skipLine() {
  for (const u32 Current = Line; Line == Current && !Token.empty();)
    next();
}

void Lexer::skipPast(std::string_view Last) {
  while (next() != Last) {
  }
}

bool Lexer::atNumber() const { return !Token.empty() && (isDigit(Token[0]) || Token == "-"); }

u64 Lexer::number(bool AsDouble) {
  const bool Negative = accept("-");
  std::string_view Digits = Token;
  auto Read = [&](auto Value, auto... Base) {
    const auto [End, Error] = std::from_chars(Digits.begin(), Digits.end(), Value, Base...);
    if (Error != std::errc() || End != Digits.end())
      fail("expected a number");
    next();
    return Value;
  };
  auto Floating = [&](double Value) -> u64 {
    Value = Negative ? -Value : Value;
    return AsDouble ? std::bit_cast<u64>(Value) : std::bit_cast<u32>(static_cast<float>(Value));
  };
  if (Digits.find('.') != std::string_view::npos)
    return Floating(Read(0.0));
  if (Digits.ends_with('U'))
    Digits.remove_suffix(1);
  int Base = Digits.starts_with('0') ? 8 : 10;
  if (Base == 8 && Digits.size() > 2 && !isDigit(Digits[1])) {
    const int Prefix = std::tolower(Digits[1]);
    Digits.remove_prefix(2);
    if (Prefix == 'f')
      return Read(u64{}, 16) ^ u64 { Negative } << 31;
    if (Prefix == 'd')
      return Read(u64{}, 16) ^ u64 { Negative } << 63;
    Base = Prefix == 'b' ? 2 : 16;
  }
  const u64 Value = Read(u64{}, Base);
  return Negative ? -Value : Value;
}

std::string Lexer::string() {
  if (Token.size() < 2 || Token[0] != '"')
    fail("expected a string");
  const std::string_view Quoted = next();
  std::string Text;
  for (const char *At = Quoted.begin() + 1, *End = Quoted.end() - 1; At < End;) {
    u8 Byte = *At++;
    if (Byte == '\\' && isDigit(*At))
      At = std::max(At + 1, std::from_chars(At, std::min(At + 3, End), Byte, 8).ptr);
    else if (Byte == '\\')
      Byte = *At++;
    Text += static_cast<char>(Byte);
  }
  return Text;
}

void Lexer::fail(const std::string &Message) const {
  fatal(format("cannot read PTX line %u at '%s': %s", Line, std::string(Token).c_str(),
               Message.c_str()));
}

} // namespace tilec::sim
