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

/// Everything that `opt` can run alone.
llvm::ArrayRef<Stage> stages();

/// Runs the stages that this module's target needs.
void compile(llvm::Module &M, llvm::ModuleAnalysisManager &Analyses);

} // namespace tilec

#endif // CLANG_TILE_DRIVER_PIPELINE_H
