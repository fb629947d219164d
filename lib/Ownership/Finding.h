//===- Finding.h - What ownership has against a kernel ------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_FINDING_H
#define CLANG_TILE_OWNERSHIP_FINDING_H

#include "IR/Ops.h"
#include "Record/LaunchRecord.h"

#include <array>

namespace tilec::ownership {

using BlockIndex = std::array<int64_t, 3>;

/// The numbers of one launch.
struct Sizes {
  BlockIndex Grid = {1, 1, 1};
  /// For each argument, a view's extents or a scalar's bits.
  std::vector<llvm::SmallVector<int64_t, 4>> Arguments;

  /// Pieces are dealt in row-major order, one to each block in turn, starting from the first block
  /// or from the last.
  bool DealsBackwards = false;

  /// Views are taken to be dense and row-major.
  int64_t stride(unsigned Argument, unsigned Axis) const {
    uint64_t Stride = 1;
    for (const int64_t Extent : llvm::drop_begin(Arguments[Argument], Axis + 1))
      Stride *= Extent;
    return static_cast<int64_t>(Stride);
  }
};

/// A launch in which two accesses were seen to touch one element.
struct Witness {
  Sizes Launch;
  std::array<BlockIndex, 2> Blocks;
  llvm::SmallVector<int64_t, 4> Element;
};

enum class Fault : uint8_t {
  Race,             ///< `At` and `Other` meet. If they are one scatter in one block, it repeats.
  Unproved,         ///< They may meet in different blocks.
  UnprovedScatter,  ///< The scatter may name an element twice.
  Irreducible,      ///< A loop has two entries.
  VaryingRequire,   ///< A launch cannot evaluate the `require`, or a branch around it.
  VaryingView,      ///< A partition's view differs between blocks.
  VaryingPartition, ///< Not all blocks reach a partition's loop alike.
  NestedPartition,
  PartitionLeftEarly,
  RepeatedHandOff,
  VaryingHandOff, ///< Some blocks of a group may skip the hand-off.
  VaryingJoin,    ///< A block may join no chain, or several times.
  LateSend,       ///< A block may send when `Other` has settled what it sends.
  StrayPiece,     ///< A piece is taken by other means than its partition's loop.
};

/// A condition, in C++, whose `require` would leave the kernel with no findings.
struct Requirement {
  std::string Condition;
  /// Whether it seems to leave work for one or two blocks only.
  bool IsDrastic = false;
};

struct Finding {
  Fault Kind;
  const llvm::Instruction *At = nullptr, *Other = nullptr;
  std::optional<Witness> Example;
  /// For what is unproved: an instruction that the address depends on, and whose value is unknown.
  const llvm::Instruction *Unknown = nullptr;
  std::optional<Requirement> Remedy;
};

using Findings = std::vector<Finding>;

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_FINDING_H
