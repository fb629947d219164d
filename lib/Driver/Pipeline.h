//===- Pipeline.h - The compiler, top to bottom -------------------*- C++ -*-===//

#ifndef CLANG_TILE_DRIVER_PIPELINE_H
#define CLANG_TILE_DRIVER_PIPELINE_H

#include "llvm/IR/PassManager.h"

namespace tilec {

struct Stage {
  /// Its name in `opt -passes`.
  llvm::StringLiteral Name;
  void (*Run)(llvm::Module &, llvm::ModuleAnalysisManager &);
};

/// Anything that `opt` can run alone, or null.
const Stage *findStage(llvm::StringRef Name);

/// Runs the stages in order, up to `Last` if that is given.
void compile(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses, const Stage *Last = nullptr);

} // namespace tilec

#endif // CLANG_TILE_DRIVER_PIPELINE_H
