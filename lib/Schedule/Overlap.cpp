//===- Overlap.cpp - Keep products in flight round a loop -----------------===//
//
// A loop that only adds products to its sums never looks at them, so it need not wait for them. It
// waits for the last iteration's instead, and frees that iteration's stages:
//
//   await s; sum = mma(...); release s     =>    await s; sum = mma(...); throttle 1
//                                                release previous; previous = s
//
//===----------------------------------------------------------------------===//

#include "Schedule/Schedule.h"
#include "Schedule/Stage.h"
#include "Target/Target.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace tilec {

static bool isCopyEngineSlot(const Value *Factor) {
  const auto *Slot = dyn_cast<SlotOp>(Factor);
  return Slot && Slot->ring()->mover() == Mover::CopyEngine;
}

/// The products that lead from a sum at the loop's top back to it, if nothing else uses them.
static SmallVector<MmaOp *> chainOf(PHINode &Sum, const Loop &L) {
  SmallVector<MmaOp *> Chain;
  for (Instruction *Link = &Sum;;) {
    const auto Uses = to_vector(make_pointer_range(make_filter_range(
        Link->uses(), [&](const Use &U) { return L.contains(cast<Instruction>(U.getUser())); })));
    if (Uses.size() != 1)
      return {};
    if (Uses.front()->getUser() == &Sum)
      return Chain;
    auto *Product = dyn_cast<MmaOp>(Uses.front()->getUser());
    if (!Product || Uses.front()->getOperandNo() != 2 || !engineOf(*Product).isAsynchronous())
      return {};
    for (const Value *Factor : {Product->a(), Product->b()})
      if (!isShared(Factor) || !(L.isLoopInvariant(Factor) || isCopyEngineSlot(Factor)))
        return {};
    Link = Chain.emplace_back(Product);
  }
}

static void overlap(Loop &L, const DominatorTree &Dominators, Variables &Previous) {
  BasicBlock *Latch = L.getLoopLatch(), *Exit = L.getExitBlock();
  if (!L.isInnermost() || !L.isLoopSimplifyForm() || L.getExitingBlock() != L.getHeader() ||
      L.getHeader() == Latch || !Exit->phis().empty())
    return;

  SmallVector<PHINode *> Sums;
  SmallVector<MmaOp *> Products;
  for (PHINode &Phi : L.getHeader()->phis())
    if (const SmallVector<MmaOp *> Chain = chainOf(Phi, L); !Chain.empty()) {
      Sums.push_back(&Phi);
      append_range(Products, Chain);
    }
  SmallVector<ReleaseOp *> Releases;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (isa<MmaOp, ReleaseOp>(I) &&
          (Block == L.getHeader() || !Dominators.dominates(Block, Latch)))
        return;
      if (isa<MmaOp>(I) && !is_contained(Products, &I))
        return;
      if (auto *Release = dyn_cast<ReleaseOp>(&I))
        Releases.push_back(Release);
    }
  if (Products.empty())
    return;

  IRBuilder<> Before(L.getLoopPreheader()->getTerminator()), Bottom(Latch->getTerminator()),
      After(&Exit->front());
  for (MmaOp *Product : Products)
    InFlight.set(*Product);
  ThrottleOp::create(Bottom, Bottom.getVoidTy(), {Bottom.getInt32(Products.size())});
  for (PHINode *Sum : Sums) {
    SettleOp *Final = SettleOp::create(After, Sum->getType(), {Sum});
    Sum->replaceUsesWithIf(Final, [&](const Use &U) {
      return U.getUser() != Final && !L.contains(cast<Instruction>(U.getUser()));
    });
  }
  for (ReleaseOp *Release : Releases) {
    Release->ring()->needStages(2);
    AllocaInst *Held = Previous.declare(Before, Before.getInt32(-1));
    for (IRBuilder<> *B : {&Bottom, &After})
      ReleaseOp::create(*B, B->getVoidTy(), {Release->ring(), Variables::read(*B, Held)});
    Bottom.CreateStore(Release->cursor(), Held);
    Release->eraseFromParent();
  }
}

void overlapProducts(Function &Variant) {
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  Variables Previous(Variant);
  for (Loop *L : Loops.getLoopsInPreorder())
    overlap(*L, Dominators, Previous);
  Previous.promote();
}

} // namespace tilec
