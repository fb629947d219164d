//===- Passes.h - The stages as LLVM passes -----------------------*- C++ -*-===//

#ifndef CLANG_TILE_DRIVER_PASSES_H
#define CLANG_TILE_DRIVER_PASSES_H

namespace llvm {
class PassBuilder;
} // namespace llvm

namespace tilec {

struct Stage;

/// Puts the stages at the start of every default pipeline, and names each for `opt -passes`.
/// Given a stage to stop after, they print the module as that leaves it, and empty the kernels.
void registerPasses(llvm::PassBuilder &Builder, const Stage *StopAfter = nullptr,
                    bool Quietly = false);

} // namespace tilec

#endif // CLANG_TILE_DRIVER_PASSES_H
