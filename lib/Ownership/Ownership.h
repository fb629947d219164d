//===- Ownership.h - Proves that blocks keep to their own ---------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_OWNERSHIP_H
#define CLANG_TILE_OWNERSHIP_OWNERSHIP_H

namespace llvm {
class Function;
} // namespace llvm

namespace tilec {

/// Proves that a prepared kernel has no data race. Tags each write with its `Owner`, turns
/// `require` and all else that the proof assumed into the record's `Checks`, and writes `MayAlias`.
/// Returns false after an error.
bool proveOwnership(llvm::Function &Kernel);

} // namespace tilec

#endif // CLANG_TILE_OWNERSHIP_OWNERSHIP_H
