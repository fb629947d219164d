//===- InFlight.h - Steps that let a product outlast its iteration -*- C++ -*-===//

#ifndef CLANG_TILE_SCHEDULE_INFLIGHT_H
#define CLANG_TILE_SCHEDULE_INFLIGHT_H

#include "Schedule/Stage.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace tilec {

/// Whether a product runs in the background, on factors that can stay for one more iteration.
bool canLinger(const MmaOp &Product, const llvm::Loop &L);

/// Moves the loop's test to its end, so that the path round an empty loop joins after the final
/// wait. At a join before it, ptxas would copy sums that are in flight, and serialize the products
/// for that.
bool rotate(llvm::Loop &L, llvm::LoopInfo &Loops, llvm::DominatorTree &Dominators);

/// Replaces a product by one that does not wait for itself.
MmaOp *setInFlight(MmaOp &Product, llvm::Value *Adds);

/// Waits for a loop's last product where `After` is, at its exit.
void settleAfter(const llvm::Loop &L, MmaOp &Last, llvm::IRBuilderBase &After,
                 llvm::LoopInfo &Loops, llvm::DominatorTree &Dominators);

/// Puts off a release until one of `Places`, in the next iteration or after the loop.
void releaseLate(ReleaseOp &Release, const llvm::Loop &L,
                 llvm::ArrayRef<llvm::IRBuilderBase *> Places, Variables &Previous);

} // namespace tilec

#endif // CLANG_TILE_SCHEDULE_INFLIGHT_H
