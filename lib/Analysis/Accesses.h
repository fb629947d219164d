//===- Accesses.h - What the GPU stages know of global accesses -*- C++ -*-===//

#ifndef CLANG_TILE_ANALYSIS_ACCESSES_H
#define CLANG_TILE_ANALYSIS_ACCESSES_H

#include "IR/MachineOps.h"
#include "IR/SharedType.h"

#include "llvm/ADT/DenseSet.h"

namespace tilec {

/// A number that divides every value of an integer; 0 if the integer is always zero.
uint64_t knownDivisor(const llvm::Value *V);

/// The extents of the tile that an access moves; none for a scalar.
llvm::ArrayRef<unsigned> movedShape(const AccessOp &Access);

unsigned elementBytes(const AccessOp &Access);

/// Whether it has neither a tile for a mask nor tiles of indices.
bool isDense(const AccessOp &Access);

/// The tile's axis that runs along the view's last, if one does.
std::optional<unsigned> contiguousAxis(const AccessOp &Access);

/// Whether it is a relaxed addition whose old values are unused. Those can move in vectors.
bool isReduction(const AtomicOp &Atomic);

/// How many neighbours can move at once, were the view aligned.
unsigned alignedRun(const AccessOp &Access);

/// The same, in the variant that the access is in.
unsigned vectorRun(const AccessOp &Access);

/// The longest run that the variant's alignment of the access's view allows; 1 if it has none.
unsigned viewRun(const AccessOp &Access);

/// Whether the access's window may end inside a run of this length, were its variant ragged.
bool mayEndWithin(const AccessOp &Access, unsigned Run);

/// Whether it may in the variant that it is in.
bool endsRagged(const AccessOp &Access, unsigned Run);

inline bool movesWholeVectors(const AccessOp &Access) {
  return vectorRun(Access) * elementBytes(Access) == VectorBytes;
}

/// Whether a load or a fetch can be left to `cp.async`, which moves 4, 8 or 16 bytes and pads with
/// zeros.
bool canCopyAsynchronously(const AccessOp &Load);

/// The layout in which so many warps copy a tile with `cp.async`.
Layout copyLayout(const AccessOp &Load, unsigned Warps);

/// The axes of the view on which a tensor map must clip to a slice. Each costs the map an axis.
llvm::SmallVector<unsigned, 2> slicedAxes(const AccessOp &Access);

/// Why no tensor map describes the access; empty if one does.
llvm::StringRef whyNoTensorMap(const AccessOp &Access);
inline bool fitsTensorMap(const AccessOp &Access) { return whyNoTensorMap(Access).empty(); }

/// The bytes of each of the two buffers through which a warp passes a staged store.
inline constexpr unsigned StagingBytes = 2048;

/// The piece in which a warp can stage a store in this layout, or null. It needs no other warp.
SharedType *stagingPiece(const AccessOp &Store, const Layout &Held);

/// Which accesses of a kernel can touch the same element.
class Aliasing {
public:
  explicit Aliasing(llvm::Function &Kernel);

  bool mayAlias(const AccessOp &First, const AccessOp &Second) const;
  /// Whether what the access reads stays the same while the kernel runs, so that it may move.
  bool isConstant(const AccessOp &Access) const;

private:
  bool mayAlias(unsigned First, unsigned Second) const;

  std::vector<std::pair<unsigned, unsigned>> Pairs;
  llvm::SmallDenseSet<unsigned> Written;
  bool Acquires = false;
};

bool acquires(const AccessOp &Access);
bool releases(const AccessOp &Access);

} // namespace tilec

#endif // CLANG_TILE_ANALYSIS_ACCESSES_H
