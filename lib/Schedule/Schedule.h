//===- Schedule.h - The schedule stage --------------------------*- C++ -*-===//

#ifndef CLANG_TILE_SCHEDULE_SCHEDULE_H
#define CLANG_TILE_SCHEDULE_SCHEDULE_H

#include "Layout/Accesses.h"

#include "llvm/Analysis/LoopInfo.h"

namespace tilec {

/// Decides what overlaps with what. It runs the steps below, in order; each does nothing where the
/// target or the kernel does not allow it, and the kernel is right without any of them.
bool schedule(llvm::Function &Variant);

/// Starts small loads, such as a bias, before the loop of products that they follow.
void hoistSmallLoads(llvm::Function &Variant, const Aliasing &Aliases);

/// Gives fetches to a producer warp, which runs ahead and feeds rings through the copy engine.
void splitProducer(llvm::Function &Variant, const Aliasing &Aliases);

/// Lets a loop's products run on while it waits for the next factors.
void overlapProducts(llvm::Function &Variant);

/// Has the threads start the remaining fetches of a loop some iterations early.
void prefetchInLoops(llvm::Function &Variant, const Aliasing &Aliases);

/// Passes stores through shared memory where that makes them wider or asynchronous.
void stageStores(llvm::Function &Variant, const Aliasing &Aliases);

/// Whether the kernel has helper warps after its workers.
bool hasHelpers(llvm::Function &Variant);

} // namespace tilec

#endif // CLANG_TILE_SCHEDULE_SCHEDULE_H
