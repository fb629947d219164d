//===- Range.h - Interval arithmetic ------------------------------*- C++ -*-===//
//
// The one meaning of each `Operator`, for the compiler and the runtime alike.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RECORD_RANGE_H
#define CLANG_TILE_RECORD_RANGE_H

#include "Record/Checks.h"

namespace tilec {

using Integer = __int128;

constexpr Integer powerOfTwo(unsigned Exponent) { return Integer{1} << Exponent; }
constexpr Integer magnitude(Integer X) { return X < 0 ? -X : X; }
Integer floorDivide(Integer Dividend, Integer Divisor);

/// The integers from `Low` to `High`, ends included.
struct Range {
  Integer Low, High;

  /// A range that reaches this far stands for all integers.
  static constexpr Integer Limit = powerOfTwo(125);

  static constexpr Range all() { return {-Limit, Limit}; }
  static constexpr Range point(Integer X) { return {X, X}; }
  static constexpr Range ofSigned(unsigned Bits) {
    return {-powerOfTwo(Bits - 1), powerOfTwo(Bits - 1) - 1};
  }
  static constexpr Range ofUnsigned(unsigned Bits) { return {0, powerOfTwo(Bits) - 1}; }

  bool isPoint() const { return Low == High; }
  /// `!=` would mean the same, but becomes a 16-byte load that stalls the launch checks.
  bool isBounded() const { return High < Limit; }
  bool contains(Integer X) const { return Low <= X && X <= High; }
  bool contains(const Range &Other) const { return Low <= Other.Low && Other.High <= High; }
};

/// How many operands an operator from `Between` to `RealAtMost` takes.
constexpr unsigned arityOf(Operator Op) {
  if (Op == Operator::PowerOfTwo || Op == Operator::RealWiden)
    return 1;
  return Op == Operator::Within || Op == Operator::Select ? 3 : 2;
}

/// A range that holds every result of the operator on values from these ranges. Points give the
/// exact result. A divisor of zero gives no result of its own.
Range apply(Operator Op, const Range &A, const Range &B, const Range &C);

} // namespace tilec

#endif // CLANG_TILE_RECORD_RANGE_H
