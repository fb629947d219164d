// PTX's data types, and conversions between their bits and numbers.
#pragma once

#include "Support.h"

#include <string_view>

namespace tilec::sim {

struct Type {
  enum Category : u8 { Untyped, Unsigned, Signed, Float };
  /// Which encodings of a floating type are not finite.
  enum Specials : u8 { InfinityAndNaN, OnlyNaN, AllFinite };

  Category Kind = Untyped;
  u8 Bits = 0; ///< The room that one element takes.
  u8 ExponentBits = 0;
  u8 MantissaBits = 0;
  Specials NonFinite = InfinityAndNaN;
  u8 Count = 1; ///< Elements in a register: 2 for `.f16x2`.

  bool operator==(const Type &) const = default;
  bool isFloat() const { return Kind == Float; }
  bool isSigned() const { return Kind == Signed; }
  unsigned bytes() const { return Bits * Count / 8; }
  Type element() const { return {Kind, Bits, ExponentBits, MantissaBits, NonFinite}; }

  /// Widens the low `Bits` of a register to 64, by sign or by zeros.
  u64 extend(u64 Value) const {
    const u64 Sign = u64{isSigned()} << (Bits - 1);
    return ((Value & lowBits(Bits)) ^ Sign) - Sign;
  }
};

constexpr Type U8{Type::Unsigned, 8}, U16{Type::Unsigned, 16}, U32{Type::Unsigned, 32},
    U64{Type::Unsigned, 64};
constexpr Type S8{Type::Signed, 8}, S32{Type::Signed, 32}, S64{Type::Signed, 64};
constexpr Type F16{Type::Float, 16, 5, 10}, BF16{Type::Float, 16, 8, 7},
    TF32{Type::Float, 32, 8, 10}, F32{Type::Float, 32, 8, 23}, F64{Type::Float, 64, 11, 52};
constexpr Type E4M3{Type::Float, 8, 4, 3, Type::OnlyNaN}, E5M2{Type::Float, 8, 5, 2},
    E2M3{Type::Float, 8, 2, 3, Type::AllFinite}, E3M2{Type::Float, 8, 3, 2, Type::AllFinite},
    E2M1{Type::Float, 4, 2, 1, Type::AllFinite}, UE8M0{Type::Float, 8, 8, 0, Type::OnlyNaN};

/// An e2m1 in bits 2 to 5 of a byte.
constexpr Type PaddedE2M1{Type::Float, 8, 2, 1, Type::AllFinite};

/// The type that a modifier such as `bf16x2` names. `Bits` is 0 if it names none.
Type parseType(std::string_view Name);

enum class Rounding : u8 { NearestEven, TowardZero, Down, Up, NearestAway };

double toDouble(Type T, u64 Bits);
/// A block scale: ue8m0, or e4m3 less its sign.
inline double scaleValue(Type T, u64 Bits) { return toDouble(T, T == E4M3 ? Bits & 0x7f : Bits); }
/// With `Saturate`, what is too large becomes the largest finite value, as for `.satfinite`.
u64 fromDouble(Type T, double Value, Rounding Mode = Rounding::NearestEven, bool Saturate = false);
u64 fromInteger(Type T, bool Negative, u64 Magnitude, Rounding Mode);
/// Turns a subnormal into a zero of the same sign.
u64 flushSubnormal(Type T, u64 Bits);

/// Converts `Count` packed elements of at most 32 bits, as a tensor core reads them.
void unpackElements(Type T, const u8 *From, unsigned Count, float *To);

} // namespace tilec::sim
