//===- Diagnostics.h - Messages at the user's line ----------------*- C++ -*-===//

#ifndef CLANG_TILE_IR_DIAGNOSTICS_H
#define CLANG_TILE_IR_DIAGNOSTICS_H

#include "llvm/ADT/Twine.h"
#include "llvm/IR/Instruction.h"

namespace tilec {

/// The innermost place outside our own headers that an instruction was inlined from.
const llvm::DILocation *userLocation(const llvm::Instruction &At);

void error(const llvm::Instruction &At, const llvm::Twine &Message);
/// Adds a second place to the error before it.
void note(const llvm::Instruction &At, const llvm::Twine &Message);
/// Shown under `-Rpass=tile`.
void remark(const llvm::Instruction &At, const llvm::Twine &Message);

} // namespace tilec

#endif // CLANG_TILE_IR_DIAGNOSTICS_H
