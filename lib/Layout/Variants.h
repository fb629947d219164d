//===- Variants.h - Copies of each kernel, for kinds of launch --*- C++ -*-===//

#ifndef CLANG_TILE_LAYOUT_VARIANTS_H
#define CLANG_TILE_LAYOUT_VARIANTS_H

#include "llvm/IR/Module.h"

namespace tilec {

/// Whether a variant exists only to pair its blocks: see `KernelVariant::ForSplitSectors`.
bool isForSplitSectors(const llvm::Function &Variant);

/// Replaces a kernel by its variants, best first. The fast one takes for granted that the views
/// which gain from it are aligned (see `AlignedView`). The general one assumes nothing.
bool makeVariants(llvm::Function &Kernel);

/// The arguments that a variant takes to be aligned along their last axis.
llvm::SmallVector<unsigned> alignedViews(const llvm::Function &Variant);

/// A remark on a choice. Those on a general variant are left out if there is a fast one.
void explain(const llvm::Instruction &At, const llvm::Twine &Choice);

/// Says why a variant cannot be built. That is an error only for the general one, which would meet
/// the same trouble or else serve every launch. Returns whether it was an error.
bool refuseVariant(const llvm::Instruction &At, const llvm::Twine &Reason);

/// The kernel that a variant stands in for.
llvm::Function &originOf(llvm::Function &Variant);

} // namespace tilec

#endif // CLANG_TILE_LAYOUT_VARIANTS_H
