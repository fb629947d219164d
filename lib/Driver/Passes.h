//===- Passes.h - The stages as LLVM passes -----------------------*- C++ -*-===//

#ifndef CLANG_TILE_DRIVER_PASSES_H
#define CLANG_TILE_DRIVER_PASSES_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace tilec {

/// Puts the stages at the start of every default pipeline, and names each for `opt -passes`.
void registerPasses(llvm::PassBuilder &Builder);

} // namespace tilec

#endif // CLANG_TILE_DRIVER_PASSES_H
