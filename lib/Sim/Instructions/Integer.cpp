// Integer arithmetic, logic and comparison.
#include "Instructions/Compare.h"

namespace tilec::sim {

using Wide = __int128;

static Wide widen(Type T, u64 Value) {
  return T.isSigned() ? Wide{static_cast<i64>(T.extend(Value))} : Wide{T.extend(Value)};
}
static u64 highHalf(Type T, u64 A, u64 B) {
  using Product = unsigned __int128;
  return static_cast<Product>(widen(T, A)) * static_cast<Product>(widen(T, B)) >> T.Bits;
}
static u64 saturate32(Wide Value) { return std::clamp<Wide>(Value, INT32_MIN, INT32_MAX); }
/// A key that orders values of either signedness as unsigned numbers.
static u64 orderKey(Type T, u64 Value) {
  return T.extend(Value) ^ u64 { T.isSigned() } << 63;
}

/// Applies `Compute` to a scalar, or to both halves of a 16x2 type.
template <class Fn> static Action elementwise(Decoder &D, Type T, Fn Compute) {
  if (T.Count == 1)
    return lanewise(D, Compute);
  return lanewise(D, [=](u64 A, u64 B) {
    return field(Compute(A, B), 0, 16) | Compute(A >> 16, B >> 16) << 16;
  });
}

/// add.cc, addc, sub.cc, subc, mad.cc and madc.
static Action withCarry(Decoder &D, bool Subtracts, bool Multiplies, bool CarriesIn) {
  const Type T = D.type();
  const bool CarriesOut = D.take("cc"), High = Multiplies && D.choose({"lo", "hi"});
  const Reg To = D.reg(0), A = D.reg(1), B = D.reg(2), Last = D.reg(Multiplies ? 3 : 2);
  return [=](Warp &W, Mask M) {
    for (const unsigned Lane : Lanes{M}) {
      u64 First = W[A][Lane];
      if (Multiplies)
        First = High ? highHalf(T, First, W[B][Lane]) : First * W[B][Lane];
      const Wide Rest =
          Wide{field(W[Last][Lane], 0, T.Bits)} + (CarriesIn && field(W.Carry, Lane, 1));
      const Wide Sum = field(First, 0, T.Bits) + (Subtracts ? -Rest : Rest);
      W.row(To)[Lane] = Sum;
      if (CarriesOut)
        W.Carry = (W.Carry & ~laneBit(Lane)) | static_cast<Mask>(Sum >> T.Bits & 1) << Lane;
    }
  };
}

static bool setsCarry(const Decoder &D) {
  return D.Subject.Opcode.find(".cc") != std::string_view::npos;
}

template <int Sign> static Action addOrSubtract(Decoder &D) {
  if (setsCarry(D))
    return withCarry(D, Sign < 0, false, false);
  const Type T = D.type();
  if (D.take("sat"))
    return lanewise(D, [=](u64 A, u64 B) { return saturate32(widen(T, A) + Sign * widen(T, B)); });
  return elementwise(D, T, [](u64 A, u64 B) { return Sign > 0 ? A + B : A - B; });
}

static Action multiply(Decoder &D) {
  const Type T = D.type();
  if (D.choose({"lo", "wide", "hi"}) == 2)
    return lanewise(D, [=](u64 A, u64 B) { return highHalf(T, A, B); });
  return lanewise(D, [=](u64 A, u64 B) { return T.extend(A) * T.extend(B); });
}

static Action multiplyAdd(Decoder &D) {
  if (setsCarry(D))
    return withCarry(D, false, true, false);
  const Type T = D.type();
  if (D.choose({"lo", "wide", "hi"}) == 2)
    return lanewise(D, [=](u64 A, u64 B, u64 C) { return highHalf(T, A, B) + C; });
  return lanewise(D, [=](u64 A, u64 B, u64 C) { return T.extend(A) * T.extend(B) + C; });
}

static Action multiply24(Decoder &D) {
  const Type T = {D.type().Kind, 24};
  const unsigned Shift = 16 * D.choose({"lo", "hi"});
  if (D.operands() == 3)
    return lanewise(D, [=](u64 A, u64 B) { return T.extend(A) * T.extend(B) >> Shift; });
  return lanewise(D, [=](u64 A, u64 B, u64 C) { return (T.extend(A) * T.extend(B) >> Shift) + C; });
}

template <bool Remainder> static Action divide(Decoder &D) {
  return lanewise(D, [T = D.type()](u64 A, u64 B) -> u64 {
    A = T.extend(A);
    B = T.extend(B);
    if (B == 0)
      return ~u64{0};
    if (!T.isSigned())
      return Remainder ? A % B : A / B;
    const auto X = static_cast<i64>(A), Y = static_cast<i64>(B);
    if (Y == -1)
      return Remainder ? 0 : -A;
    return Remainder ? X % Y : X / Y;
  });
}

template <bool Largest> static Action extreme(Decoder &D) {
  const Type T = D.type();
  return elementwise(D, T, [T, Relu = D.take("relu")](u64 A, u64 B) {
    const u64 Chosen = (orderKey(T, A) > orderKey(T, B)) == Largest ? A : B;
    return Relu && field(Chosen, T.Bits - 1, 1) ? 0 : Chosen;
  });
}

static Action absolute(Decoder &D) {
  return lanewise(D, [T = D.type()](u64 A) { return field(A, T.Bits - 1, 1) ? -A : A; });
}

static Action sumOfAbsoluteDifference(Decoder &D) {
  return lanewise(D, [T = D.type()](u64 A, u64 B, u64 C) {
    return C + (orderKey(T, A) < orderKey(T, B) ? T.extend(B) - T.extend(A)
                                                : T.extend(A) - T.extend(B));
  });
}

template <unsigned Terms> static Action dotProduct(Decoder &D) {
  const unsigned Skipped = Terms == 2 ? 16 * D.choose({"lo", "hi"}) : 0;
  const Type Left = {D.type().Kind, 32 / Terms}, Right = {D.type().Kind, 8};
  return lanewise(D, [=](u64 A, u64 B, u64 C) {
    for (unsigned I = 0; I < Terms; ++I)
      C += Left.extend(A >> I * Left.Bits) * Right.extend(B >> (Skipped + 8 * I));
    return C;
  });
}

/// An operation whose low result bits need only the low bits of its operands.
template <auto Compute> static Action anyWidth(Decoder &D) {
  D.type();
  return lanewise(D, Compute);
}

/// An operation on a zero-extended operand and its width.
template <u64 (*Compute)(u64, unsigned)> static Action onBits(Decoder &D) {
  return lanewise(D, [Bits = D.type().Bits](u64 A) { return Compute(field(A, 0, Bits), Bits); });
}
static u64 countOnes(u64 A, unsigned /*Bits*/) { return std::popcount(A); }
static u64 leadingZeros(u64 A, unsigned Bits) { return Bits - std::bit_width(A); }
static u64 isZero(u64 A, unsigned /*Bits*/) { return A == 0; }
static u64 reverseBits(u64 A, unsigned Bits) {
  u64 Reversed = 0;
  for (; Bits; --Bits, A >>= 1)
    Reversed = Reversed << 1 | (A & 1);
  return Reversed;
}

static Action findTopBit(Decoder &D) {
  return lanewise(D, [T = D.type(), AsShift = D.take("shiftamt")](u64 A) -> u64 {
    A = T.extend(A);
    const u64 Width = std::bit_width(T.isSigned() && A >> 63 ? ~A : A);
    return AsShift && Width ? T.Bits - Width : Width - 1;
  });
}

static Action extractField(Decoder &D) {
  return lanewise(D, [T = D.type()](u64 A, u64 Position, u64 Length) -> u64 {
    const Type Field = {T.Kind, static_cast<u8>(std::min<u64>(Length & 0xff, 64))};
    return Field.Bits ? Field.extend(widen(T, A) >> std::min<u64>(Position & 0xff, 64)) : 0;
  });
}

static Action insertField(Decoder &D) {
  D.type();
  return lanewise(D, [](u64 A, u64 B, u64 Position, u64 Length) {
    Position &= 0xff;
    const u64 Field = Position < 64 ? lowBits(Length & 0xff) << Position : 0;
    return (B & ~Field) | (A << Position % 64 & Field);
  });
}

/// A bit count under `.clamp` or `.wrap`.
static unsigned limit32(u64 Count, bool Clamps) {
  return Clamps ? std::min<u32>(Count, 32) : Count % 32;
}

static Action extendField(Decoder &D) {
  return lanewise(D, [T = D.type(), Clamps = D.choose({"wrap", "clamp"})](u64 A, u64 B) {
    const Type Field = {T.Kind, static_cast<u8>(limit32(B, Clamps))};
    return Field.Bits ? Field.extend(A) : 0;
  });
}

static Action fieldMask(Decoder &D) {
  D.type();
  return lanewise(D, [Clamps = D.choose({"wrap", "clamp"})](u64 A, u64 B) {
    return lowBits(limit32(B, Clamps)) << limit32(A, Clamps);
  });
}

static Action funnelShift(Decoder &D) {
  D.type();
  const bool Left = D.choose({"r", "l"}), Clamps = D.choose({"wrap", "clamp"});
  return lanewise(D, [=](u64 A, u64 B, u64 C) {
    return (B << 32 | field(A, 0, 32)) >> (Left ? 32 - limit32(C, Clamps) : limit32(C, Clamps));
  });
}

static Action shiftRight(Decoder &D) {
  return lanewise(D, [T = D.type()](u64 A, u64 B) {
    A = T.extend(A);
    const u64 Fill = T.isSigned() ? -(A >> 63) : 0;
    return (static_cast<u32>(B) < 64 ? (A ^ Fill) >> B % 64 : 0) ^ Fill;
  });
}

static Action lookUpTable(Decoder &D) {
  D.type();
  return lanewise(D, [Table = D.constant(4)](u64 A, u64 B, u64 C) {
    u64 Result = 0;
    for (unsigned I = 0; I < 8; ++I)
      Result |= -field(Table, I, 1) & (I & 4 ? A : ~A) & (I & 2 ? B : ~B) & (I & 1 ? C : ~C);
    return Result;
  });
}

static Action permuteBytes(Decoder &D) {
  static constexpr u16 Modes[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  D.type();
  const int Mode = D.takeOneOf({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"});
  return lanewise(D, [=](u64 A, u64 B, u64 C) {
    const u64 Bytes = B << 32 | field(A, 0, 32), Selectors = Mode < 0 ? C : Modes[Mode][C % 4];
    u64 Result = 0;
    for (unsigned I = 0; I < 4; ++I) {
      const u64 Byte = field(Bytes, 8 * field(Selectors, 4 * I, 3), 8);
      Result |= (field(Selectors, 4 * I + 3, 1) ? (Byte >> 7) * 0xff : Byte) << 8 * I;
    }
    return Result;
  });
}

Action decodeComparison(Decoder &D, std::optional<Type> Result, Type Source, Comparer Compare) {
  // For each comparison, the relations under which it holds, as bits.
  static constexpr u8 Relations[] = {2, 5, 1, 3, 4, 6, 1, 3, 4, 6, 10, 13, 9, 11, 12, 14, 7, 8};
  const u64 Holds = Relations[D.choose({"eq", "ne", "lt", "le", "gt", "ge", "lo", "ls", "hi", "hs",
                                        "equ", "neu", "ltu", "leu", "gtu", "geu", "num", "nan"})];
  const int Joiner = D.takeOneOf({"and", "or", "xor"});
  const Operand &To = D.operand(0), *With = Joiner < 0 ? nullptr : &D.operand(3);
  const unsigned Bits = Result ? Result->bytes() * 8 / Source.Count : 0;
  const u64 True = Result && Result->isFloat() ? fromDouble(Result->element(), 1) : lowBits(Bits);
  return [=, &To, A = D.reg(1), B = D.reg(2)](Warp &W, Mask M) {
    // The second result is the upper half's comparison, or else the complement of the first.
    std::array<Row, 2> Truth;
    for (unsigned Half = 0; Half < Source.Count; ++Half) {
      Compare(W[A], W[B], Half, Truth[Half]);
      for (u64 &Value : Truth[Half])
        Value = Holds >> Value & 1;
    }
    for (unsigned Lane = 0; Lane < WarpSize && Source.Count == 1; ++Lane)
      Truth[1][Lane] = Truth[0][Lane] ^ 1;
    for (unsigned Lane = 0; Lane < WarpSize && With; ++Lane) {
      const u64 C = (W[With->Value][Lane] & 1) ^ With->Negated;
      for (Row &R : Truth)
        R[Lane] = Joiner == 0 ? R[Lane] & C : Joiner == 1 ? R[Lane] | C : R[Lane] ^ C;
    }
    for (unsigned Lane = 0; Lane < WarpSize && Result; ++Lane)
      Truth[0][Lane] =
          Truth[0][Lane] * True | (Source.Count == 2 ? Truth[1][Lane] * True << Bits : 0);
    W.write(To.Value, Truth[0], M);
    W.write(To.Second, Truth[1], M);
  };
}

template <bool HasResultType> static Action compare(Decoder &D) {
  const std::optional<Type> Result = HasResultType ? std::optional(D.type()) : std::nullopt;
  const Type T = D.type();
  return decodeComparison(D, Result, T, [T](const Row &A, const Row &B, unsigned, Row &Relations) {
    for (unsigned Lane = 0; Lane < WarpSize; ++Lane) {
      const u64 X = orderKey(T, A[Lane]), Y = orderKey(T, B[Lane]);
      Relations[Lane] = X < Y ? Less : X == Y ? Equal : Greater;
    }
  });
}

Opcodes integerOpcodes() {
  static constexpr Opcode Table[] = {
      {"add", addOrSubtract<1>},
      {"sub", addOrSubtract<-1>},
      {"addc", [](Decoder &D) { return withCarry(D, false, false, true); }},
      {"subc", [](Decoder &D) { return withCarry(D, true, false, true); }},
      {"madc", [](Decoder &D) { return withCarry(D, false, true, true); }},
      {"mul", multiply},
      {"mad", multiplyAdd},
      {"mul24", multiply24},
      {"mad24", multiply24},
      {"div", divide<false>},
      {"rem", divide<true>},
      {"min", extreme<false>},
      {"max", extreme<true>},
      {"abs", absolute},
      {"sad", sumOfAbsoluteDifference},
      {"dp4a", dotProduct<4>},
      {"dp2a", dotProduct<2>},
      {"neg", anyWidth<[](u64 A) { return -A; }>},
      {"not", anyWidth<[](u64 A) { return ~A; }>},
      {"and", anyWidth<[](u64 A, u64 B) { return A & B; }>},
      {"or", anyWidth<[](u64 A, u64 B) { return A | B; }>},
      {"xor", anyWidth<[](u64 A, u64 B) { return A ^ B; }>},
      {"shl", anyWidth<[](u64 A, u64 B) { return static_cast<u32>(B) < 64 ? A << B % 64 : 0; }>},
      {"selp", anyWidth<[](u64 A, u64 B, u64 C) { return C & 1 ? A : B; }>},
      {"shr", shiftRight},
      {"shf", funnelShift},
      {"popc", onBits<countOnes>},
      {"clz", onBits<leadingZeros>},
      {"cnot", onBits<isZero>},
      {"brev", onBits<reverseBits>},
      {"bfind", findTopBit},
      {"bfe", extractField},
      {"bfi", insertField},
      {"szext", extendField},
      {"bmsk", fieldMask},
      {"lop3", lookUpTable},
      {"prmt", permuteBytes},
      {"setp", compare<false>},
      {"set", compare<true>},
  };
  return Table;
}

} // namespace tilec::sim
