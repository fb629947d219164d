//===- Variant.h - What is attached to a variant of a kernel ----*- C++ -*-===//

#ifndef CLANG_TILE_IR_VARIANT_H
#define CLANG_TILE_IR_VARIANT_H

#include "llvm/IR/Module.h"

namespace tilec {

inline constexpr llvm::StringLiteral AlignedAttribute = "tile-aligned",
                                     OriginAttribute = "tile-origin",
                                     FallbackAttribute = "tile-fallback",
                                     SplitAttribute = "tile-split-sectors",
                                     SeparateAttribute = "tile-separate-views",
                                     RaggedAttribute = "tile-ragged";

/// Whether a variant exists only to pair its blocks: see `KernelVariant::ForSplitSectors`.
bool isForSplitSectors(const llvm::Function &Variant);

/// The arguments that a variant takes to be aligned along their last axis.
llvm::SmallVector<unsigned> alignedViews(const llvm::Function &Variant);

/// Whether the rows of a variant's aligned views may end inside a vector.
bool isRagged(const llvm::Function &Variant);

/// The most elements of this size that a variant moves at once in an aligned view.
unsigned longestRun(const llvm::Function &Variant, unsigned ElementBytes);

/// A remark on a choice. Only the best variant's are shown.
void explain(const llvm::Instruction &At, const llvm::Twine &Choice);

/// The same for a fast path that is lost. Shown under `-Rpass-missed=tile`.
void explainMissed(const llvm::Instruction &At, const llvm::Twine &Loss);

/// Says why a variant cannot be built. That is an error only for the general one, which would meet
/// the same trouble or else serve every launch. Returns whether it was an error.
bool refuseVariant(const llvm::Instruction &At, const llvm::Twine &Reason);

/// The kernel that a variant stands in for.
llvm::Function &originOf(llvm::Function &Variant);

} // namespace tilec

#endif // CLANG_TILE_IR_VARIANT_H
