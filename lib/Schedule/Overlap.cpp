//===- Overlap.cpp - Keep products in flight round a loop -----------------===//
//
// A loop that only adds products to its sums never looks at them, so it need not wait for them. It
// waits for the last iteration's instead, and frees that iteration's stages:
//
//   await s; sum = mma(...); release s     =>    await s; sum = mma(...); throttle 1
//                                                release previous; previous = s
//
//===----------------------------------------------------------------------===//

#include "Schedule/Chains.h"
#include "Schedule/InFlight.h"
#include "Schedule/Schedule.h"

using namespace llvm;

namespace tilec {

static void overlap(Loop &L, LoopInfo &Loops, DominatorTree &Dominators, Variables &Previous) {
  const SmallVector<Chain, 2> Chains = chainsOf(L);
  if (!coverProducts(Chains, L))
    return;
  SmallVector<MmaOp *> Products;
  SmallVector<ReleaseOp *> Releases;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (auto *Product = dyn_cast<MmaOp>(&I)) {
        if (!isShared(Product->a()) || !canLinger(*Product, L))
          return;
        Products.push_back(Product);
      } else if (auto *Release = dyn_cast<ReleaseOp>(&I)) {
        if (Block == L.getHeader() || !Dominators.dominates(Block, L.getLoopLatch()))
          return;
        Releases.push_back(Release);
      }
    }

  if (!rotate(L, Loops, Dominators))
    return;

  IRBuilder<> Bottom(L.getLoopLatch()->getTerminator()), After(&L.getExitBlock()->front());

  ThrottleOp::create(Bottom, Bottom.getVoidTy(), {Bottom.getInt32(Products.size())});
  Value *HasRun = createHasRun(*L.getHeader(), *L.getLoopPreheader());
  for (const Chain &Each : Chains) {
    auto *Sum = cast<PHINode>(Each.Products.front()->accumulator());
    Value *Adds = Bottom.getTrue();
    if (isZeroTile(Sum->getIncomingValueForBlock(L.getLoopPreheader()))) {
      Sum->setIncomingValueForBlock(L.getLoopPreheader(), PoisonValue::get(Sum->getType()));
      Adds = HasRun;
    }
    MmaOp *Last = nullptr;
    for (MmaOp *Product : Each.Products)
      Last = setInFlight(*Product, std::exchange(Adds, Bottom.getTrue()));
    settleAfter(L, *Last, After, Loops, Dominators);
  }
  for (ReleaseOp *Release : Releases)
    releaseLate(*Release, L, {&Bottom, &After}, Previous);
}

void overlapProducts(Function &Variant) {
  DominatorTree Dominators(Variant);
  LoopInfo Loops(Dominators);
  Variables Previous(Variant);
  for (Loop *L : Loops.getLoopsInPreorder())
    overlap(*L, Loops, Dominators, Previous);
  Previous.promote();
}

} // namespace tilec
