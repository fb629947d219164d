//===- Schedule.cpp - The schedule stage ----------------------------------===//

#include "Schedule/Schedule.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace tilec {

/// Gives every loop a preheader, one latch and exits of its own.
static void simplifyLoops(Function &Variant) {
  DominatorTree Dominators(Variant);
  LoopInfo Loops(Dominators);
  for (Loop *Outermost : to_vector(Loops))
    simplifyLoop(Outermost, &Dominators, &Loops, nullptr, nullptr, nullptr, false);
}

bool schedule(Function &Variant) {
  const Aliasing Aliases(Variant);
  simplifyLoops(Variant);
  hoistSmallLoads(Variant, Aliases);
  delegateProducts(Variant, Aliases);
  pairBlocks(Variant, Aliases);
  splitProducer(Variant, Aliases);
  splitIssuer(Variant);
  overlapProducts(Variant);
  alternateProducts(Variant);
  prefetchInLoops(Variant, Aliases);
  issueFromWorkers(Variant);
  stageStores(Variant, Aliases);
  deleteDeadCode(Variant);
  return true;
}

} // namespace tilec
