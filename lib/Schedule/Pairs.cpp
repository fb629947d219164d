//===- Pairs.cpp - Two blocks share a factor ------------------------------===//

#include "IR/Diagnostics.h"
#include "IR/Kernel.h"
#include "IR/TensorOps.h"
#include "Schedule/Schedule.h"
#include "Schedule/Slice.h"
#include "Target/Target.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace tilec {

/// Whether two blocks whose pieces differ only in their row would run a product in step, on one b.
static bool canShare(const MmaOp &Product, unsigned RowAxis, PostDominatorTree &PostDominators) {
  constexpr unsigned MostColumns = 256, ColumnStep = 32;
  const ArrayRef<unsigned> Extents = shapeOf(&Product);
  if (!Delegated.isOn(Product) || Extents[0] != TensorLanes || Extents[1] > MostColumns ||
      Extents[1] % ColumnStep != 0)
    return false;
  return all_of(Product.b()->uses(), [](const Use &U) { return U.getOperandNo() == 1; }) &&
         none_of(sliceOf(cast<FetchOp>(Product.b()), PostDominators), [&](const Instruction *I) {
           return isa<PieceIndexOp>(I) && cast<PieceIndexOp>(I)->axis() == RowAxis;
         });
}

/// Makes a block fetch only its half of the columns.
static void halve(FetchOp &Fetch) {
  const SharedType *Whole = sharedType(&Fetch);
  const unsigned Columns = Whole->shape()[1] / 2;
  IRBuilder<> B(&Fetch);
  Value *Rank = B.CreateZExt(PairRankOp::create(B, B.getInt32Ty(), {}), B.getInt64Ty());
  SmallVector<AccessAxis, 4> Axes = Fetch.axes();
  for (AccessAxis &Axis : Axes)
    if (Axis.TileAxis == 1)
      Axis.Offset = B.CreateAdd(Axis.Offset, B.CreateMul(Rank, B.getInt64(Columns)));
  SharedType *Half = SharedType::swizzled(
      TileType::get(Whole->element(), {Whole->shape()[0], Columns}), Whole->inner());
  Value *Halved = createAccess(B, FetchOp::Name, Half, Fetch, Fetch.padding(), Axes);
  for (Use &U : make_early_inc_range(Fetch.uses()))
    U = Halved;
  Fetch.eraseFromParent();
}

void pairBlocks(Function &Variant, const Aliasing &Aliases) {
  const SmallVector<HasPieceOp *> Tests = collect<HasPieceOp>(Variant);
  const SmallVector<MmaOp *> Products = collect<MmaOp>(Variant);
  if (Hints::of(Variant).Cluster == 1 || Tests.size() != 1 || Tests[0]->partition()->rank() < 2 ||
      Products.empty() || any_of(instructions(Variant), IsaPred<BidOp, NumBlocksOp, OnceOp>))
    return;
  HasPieceOp &Test = *Tests[0];
  const unsigned RowAxis = Test.partition()->rank() - 2;
  const auto *Branch = dyn_cast<BranchInst>(Test.getParent()->getTerminator());
  PostDominatorTree PostDominators(Variant);
  if (!Branch || !Branch->isConditional() || Branch->getCondition() != &Test ||
      !all_of(Products,
              [&](const MmaOp *Product) { return canShare(*Product, RowAxis, PostDominators); }))
    return;

  // With an odd number of rows, the last pair has a spare piece. Its block must still fetch its
  // half, but may change nothing.
  BasicBlock *Body = Branch->getSuccessor(0);
  const DominatorTree Dominators(Variant);
  const auto Guarded =
      to_vector(make_filter_range(collect<AccessOp>(Variant), [&](const AccessOp *Access) {
        return !Aliases.isConstant(*Access) && Dominators.dominates(Body, Access->getParent());
      }));
  // An access that it skips must not steer it, either.
  if (any_of(Guarded, [](const AccessOp *Access) { return isTile(Access->mask()); }) ||
      any_of(instructions(Variant), IsaPred<AtomicOp>))
    return;
  IRBuilder<> B(&*Body->getFirstInsertionPt());
  Value *Row =
      PieceIndexOp::create(B, B.getInt64Ty(), {Test.partition(), Test.turn(), B.getInt32(RowAxis)});
  Value *IsReal = B.CreateICmpULT(Row, Test.partition()->count(RowAxis), "real");
  for (AccessOp *Access : Guarded)
    Access->setArgOperand(3, IRBuilder<>(Access).CreateAnd(IsReal, Access->mask()));

  SmallSetVector<Value *, 2> Shared;
  for (const MmaOp *Product : Products)
    Shared.insert(Product->b());
  for (Value *Fetch : Shared)
    halve(*cast<FetchOp>(Fetch));
  Variant.addFnAttr(PairedAttribute);
  remark(*Products.front(), "blocks work in pairs, and each fetches half of the second factor");
}

} // namespace tilec
