//===- Variants.h - Copies of each kernel, for kinds of launch --*- C++ -*-===//

#ifndef CLANG_TILE_LAYOUT_VARIANTS_H
#define CLANG_TILE_LAYOUT_VARIANTS_H

#include "llvm/IR/Module.h"

namespace tilec {

/// Replaces a kernel by its variants, best first. The fast one takes for granted that the views
/// which gain from it are aligned to 16 bytes (see `AlignedView`). The ragged ones ask for 16, 8 or
/// 4, and let rows have any length. The general one assumes nothing.
bool makeVariants(llvm::Function &Kernel);

} // namespace tilec

#endif // CLANG_TILE_LAYOUT_VARIANTS_H
