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
#include "Schedule/Schedule.h"
#include "Schedule/Stage.h"
#include "Target/Target.h"

#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LoopRotationUtils.h"
#include "llvm/Transforms/Utils/LoopUtils.h"

using namespace llvm;

namespace tilec {

/// Whether a product's factors can stay where they are for one more iteration.
static bool canLinger(const MmaOp &Product, const Loop &L) {
  return &engineOf(Product) == &warpgroupEngine() &&
         all_of(ArrayRef{Product.a(), Product.b()}, [&](const Value *Factor) {
           const auto *Slot = dyn_cast<SlotOp>(Factor);
           return isShared(Factor) && (L.isLoopInvariant(Factor) ||
                                       (Slot && Slot->ring()->mover() == Mover::CopyEngine));
         });
}

static MmaOp *setInFlight(MmaOp &Product, Value *Adds) {
  SmallVector<Value *> Operands(Product.args());
  Operands.push_back(Adds);
  IRBuilder<> B(&Product);
  MmaOp *Started = MmaOp::create(B, Product.getType(), Operands);
  Started->setAttributes(Product.getAttributes());
  InFlight.set(*Started);
  Product.replaceAllUsesWith(Started);
  Product.eraseFromParent();
  return Started;
}

/// Moves the loop's test to its end, so that the path round an empty loop joins after the final
/// wait. At a join before it, ptxas would copy sums that are in flight, and serialize the products
/// for that.
static bool rotate(Loop &L, LoopInfo &Loops, DominatorTree &Dominators) {
  if (any_of(*L.getHeader(),
             [](const Instruction &I) { return isShared(&I) || I.mayHaveSideEffects(); }))
    return false;
  Function &Variant = *L.getHeader()->getParent();
  const TargetTransformInfo Costs(Variant.getDataLayout());
  AssumptionCache Assumptions(Variant);
  formLCSSA(L, Dominators, &Loops, nullptr);
  if (!LoopRotation(&L, &Loops, &Costs, &Assumptions, &Dominators, nullptr, nullptr,
                    SimplifyQuery(Variant.getDataLayout()),
                    /*RotationOnly=*/true, /*Threshold=*/-1U, /*IsUtilMode=*/true))
    return false;
  FoldSingleEntryPHINodes(L.getExitBlock());
  return true;
}

static void overlap(Loop &L, LoopInfo &Loops, DominatorTree &Dominators, Variables &Previous) {
  const SmallVector<Chain, 2> Chains = chainsOf(L);
  if (!coverProducts(Chains, L))
    return;
  SmallVector<MmaOp *> Products;
  SmallVector<ReleaseOp *> Releases;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (auto *Product = dyn_cast<MmaOp>(&I)) {
        if (!canLinger(*Product, L))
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

  IRBuilder<> Before(L.getLoopPreheader()->getTerminator()),
      Bottom(L.getLoopLatch()->getTerminator()), After(&L.getExitBlock()->front());

  ThrottleOp::create(Bottom, Bottom.getVoidTy(), {Bottom.getInt32(Products.size())});
  Value *HasRun = createHasRun(*L.getHeader(), *L.getLoopPreheader());
  for (const Chain &Each : Chains) {
    auto *Sum = cast<PHINode>(Each.Products.front()->accumulator());
    Value *Adds = Bottom.getTrue();
    if (isZeroTile(Sum->getIncomingValueForBlock(L.getLoopPreheader()))) {
      Sum->setIncomingValueForBlock(L.getLoopPreheader(), PoisonValue::get(Sum->getType()));
      Adds = HasRun;
    }
    Instruction *Last = nullptr;
    for (MmaOp *Product : Each.Products)
      Last = setInFlight(*Product, std::exchange(Adds, Bottom.getTrue()));
    replaceAfterLoop(*Last, L, *SettleOp::create(After, Last->getType(), {Last}));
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
  DominatorTree Dominators(Variant);
  LoopInfo Loops(Dominators);
  Variables Previous(Variant);
  for (Loop *L : Loops.getLoopsInPreorder())
    overlap(*L, Loops, Dominators, Previous);
  Previous.promote();
}

} // namespace tilec
