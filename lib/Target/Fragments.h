//===- Fragments.h - The register layouts of the tensor cores ---*- C++ -*-===//
//
// `mma.sync` and `wgmma` agree on these. Every step of a product takes 32 bytes along K.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_TARGET_FRAGMENTS_H
#define CLANG_TILE_TARGET_FRAGMENTS_H

#include "Lower/Emitter.h"

namespace tilec {

inline constexpr unsigned StepBytes = 32;

/// The elements along K in one step.
unsigned stepDepth(const ProductOp &Product);

/// Whether a product's scales are those of MXFP8, MXFP4 or NVFP4, over whole steps.
bool hasNativeScales(const MmaOp &Product);

/// One warp's 16 x 8 sums.
inline Layout sumLanes() { return {{{1, 1}, {1, 2}, {0, 0}, {0, 1}, {0, 2}}}; }

/// The layout of a factor that goes with that of the sums.
Layout factorLayout(const MmaOp &Product, unsigned Side, const Layout &Sum);

/// The four words of a for the 16 rows from `Row`, and the step from `Depth`.
llvm::SmallVector<llvm::Value *> wordsOfA(Emitter &E, const Fragment &A, unsigned Row,
                                          unsigned Depth);

/// The registers of the sums for the 16 rows from `Row` and some columns, in an instruction's
/// order.
llvm::SmallVector<Point> sumRegisters(unsigned Row, unsigned Column, unsigned Columns);

} // namespace tilec

#endif // CLANG_TILE_TARGET_FRAGMENTS_H
