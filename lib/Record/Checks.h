//===- Checks.h - What a launch must satisfy ----------------------*- C++ -*-===//
//
// A proof may lean on facts that only a launch can confirm. They travel in the launch record as
// expressions over the arguments and the grid. An expression's value is a range, because it may
// stand for a value that changes from block to block; one over the arguments alone is a point.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RECORD_CHECKS_H
#define CLANG_TILE_RECORD_CHECKS_H

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace tilec {

/// Operators work on the integers of mathematics: nothing wraps. Truth is 1 and falsehood 0.
enum class Operator : uint8_t {
  // These have immediates in place of operands.
  Constant, ///< (low, high): low + high * 2^64.
  Scalar,   ///< (argument): its bits, read as signed.
  Extent,   ///< (argument, axis).
  Stride,   ///< (argument, axis).
  Blocks,   ///< (axis): the grid's size.

  Between, ///< (low, high): some value in between, or `low` if `high` is below it.
  Add,
  Subtract,
  Multiply,
  Divide,      ///< As in C++.
  Remainder,   ///< As in C++.
  FloorDivide, ///< By a positive number.
  Modulo,      ///< By a positive number, and never negative.
  PowerOfTwo,  ///< (exponent from 0 to 63).
  Min,
  Max,
  Less,
  Equal,
  Within, ///< (value, low, high), ends included.
  And,    ///< Bitwise, in two's complement; likewise Or and Xor.
  Or,
  Xor,
  Select,
  RealWiden,  ///< (bits of a float): the bits of the same number as a double.
  RealAtMost, ///< (bits of a double, bits of a double).

  // These never leave the compiler. See Ownership/Term.h.
  Variable,
  Unknown,
  Load,
  Assume,
};

struct Expression {
  Operator Op = Operator::Constant;
  /// The positions of earlier expressions.
  std::array<int64_t, 3> Operands = {};
};

struct LaunchRecord;
/// A scalar, an extent, a stride or a size of the grid, as the user would write it.
std::string nameOf(const Expression &Input, const LaunchRecord &Record);

struct Condition {
  /// The position of the expression that must be surely true.
  unsigned Holds = 0;
  /// What to say otherwise.
  std::string Message;
};

/// Two views that may share memory although the kernel writes one of them.
struct Sharing {
  unsigned First = 0, Second = 0;
  /// Whether they may overlap in any way, and not only be identical.
  bool Freely = false;
  /// What the proof for identical views assumed.
  std::vector<Condition> Conditions;
};

struct ViewUse {
  unsigned Argument = 0;
  bool Written = false;
  /// Whether no two of its indices may name the same memory.
  bool Injective = false;
  /// Whether it has writes that are not atomic.
  bool Stored = false;
};

/// What the checked mode looks for. `Coverage` adds elements that are never written.
enum class Watch : uint8_t { Nothing, Races, Coverage };
enum class Effects : uint8_t { Read, Write, Update, Release, Acquire };

struct WatchedAxis {
  int TileAxis = -1;
  bool Indexed = false;
};

/// An access that a GPU kernel logs in its last argument, a view of 64-bit words whose first counts
/// the rest. An entry is the access's number, the block's, and the mask; then for each axis the
/// begin, the end, the offset and any index. A tile takes a word for each element.
struct WatchedAccess {
  unsigned Argument = 0;
  Effects Kind = Effects::Read;
  std::string Place;
  std::vector<int64_t> Shape;
  /// Whether the mask is a tile.
  bool Masked = false;
  std::vector<WatchedAxis> Axes;
};

/// The facts that a kernel's proof assumed, and that only a launch can confirm.
struct LaunchChecks {
  /// Whether the kernel reads `bid` or `num_blocks`, so that its caller must name a grid.
  bool NeedsGrid = false;
  /// In the order of their first use by `Conditions`, and then by `Shared`.
  std::vector<Expression> Expressions;
  std::vector<Condition> Conditions;
  /// The views that the kernel touches. A written one overlaps no other, except as `Shared` says.
  std::vector<ViewUse> Views;
  std::vector<Sharing> Shared;
  Watch Watching = Watch::Nothing;
  std::vector<WatchedAccess> Watched;
};

} // namespace tilec

#endif // CLANG_TILE_RECORD_CHECKS_H
