//===- Schedule.cpp - The schedule stage ----------------------------------===//

#include "Schedule/Schedule.h"
#include "IR/Diagnostics.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"

using namespace llvm;

namespace tilec {

bool hasHelpers(Function &Variant) { return any_of(instructions(Variant), IsaPred<IsWorkerOp>); }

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
  splitProducer(Variant, Aliases);
  overlapProducts(Variant);
  prefetchInLoops(Variant, Aliases);
  stageStores(Variant, Aliases);
  deleteDeadCode(Variant);
  return true;
}

} // namespace tilec
