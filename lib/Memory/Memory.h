//===- Memory.h - The memory stage ------------------------------*- C++ -*-===//

#ifndef CLANG_TILE_MEMORY_MEMORY_H
#define CLANG_TILE_MEMORY_MEMORY_H

#include "Layout/Accesses.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace tilec {

/// Places everything that needs shared memory, and then inserts the barriers and fences that keep
/// the kernel's accesses, shared and global, in program order.
bool planMemory(llvm::Function &Variant);

/// Picks the depth of each ring, and gives each buffer its offset.
bool placeBuffers(llvm::Function &Variant);

void insertBarriers(llvm::Function &Variant);

/// The shared memory that an operation's own buffer takes; 0 if it has none.
unsigned bufferBytes(const llvm::Instruction &Op);

/// The same for the columns of tensor memory.
unsigned bufferColumns(const llvm::Instruction &Op);

/// What a placed variant needs.
unsigned sharedBytes(const llvm::Function &Variant);
unsigned tensorColumns(const llvm::Function &Variant);
/// The word of shared memory that gets the address of those columns.
unsigned tensorAddressOffset(const llvm::Function &Variant);

/// Which global accesses of one block depend on each other.
class ProgramOrder {
public:
  ProgramOrder(llvm::Function &Variant, const Aliasing &Aliases)
      : Aliases(Aliases), Dominators(Variant), Loops(Dominators) {}

  /// Whether `Later` can run after `Earlier` and touch the same element, with one of them writing.
  bool mayMeet(const AccessOp &Earlier, const AccessOp &Later) const;

  /// Whether they can also be out of order, for want of a barrier between them.
  bool needsBarrier(const AccessOp &Earlier, const AccessOp &Later) const;

  /// Whether nothing that can come before a load changes what it reads, so that it may start early.
  bool mayRunAhead(AccessOp &Load) const;

private:
  const Aliasing &Aliases;
  llvm::DominatorTree Dominators;
  llvm::LoopInfo Loops;
};

} // namespace tilec

#endif // CLANG_TILE_MEMORY_MEMORY_H
