//===- Epilogue.cpp - The loads and stores around a loop of products ------===//

#include "Analysis/Footprint.h"
#include "Analysis/ProgramOrder.h"
#include "Analysis/Slice.h"
#include "IR/CollectiveOps.h"
#include "IR/TensorOps.h"
#include "Schedule/Schedule.h"
#include "Target/Target.h"

#include "llvm/IR/Dominators.h"

using namespace llvm;

namespace tilec {

/// A load of more registers than this would take them from the sums.
static constexpr unsigned MostHoistedRegisters = 4;

/// Lists what must move, operands first, for a value to be ready at `Point`.
static bool planHoist(Value *V, Instruction &Point, const DominatorTree &Dominators,
                      SmallSetVector<Instruction *, 8> &Moves) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I || Dominators.dominates(I, &Point) || Moves.contains(I))
    return true;
  const bool Movable = isa<TileOp>(I) ? !I->mayReadOrWriteMemory() && !isTile(I)
                                      : isSafeToSpeculativelyExecute(I) && !I->mayReadFromMemory();
  if (!Movable || !all_of(I->operands(), [&](Value *Operand) {
        return planHoist(Operand, Point, Dominators, Moves);
      }))
    return false;
  return Moves.insert(I);
}

void hoistSmallLoads(Function &Variant, const Aliasing &Aliases) {
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  for (const MmaOp *Product : collect<MmaOp>(Variant)) {
    const Loop *L = Loops.getLoopFor(Product->getParent());
    BasicBlock *Exit = L ? L->getUniqueExitBlock() : nullptr;
    if (!Exit || !L->getLoopPreheader())
      continue;
    Instruction &Point = *L->getLoopPreheader()->getTerminator();
    for (Instruction &I : make_early_inc_range(*Exit)) {
      auto *Load = dyn_cast<LoadOp>(&I);
      SmallSetVector<Instruction *, 8> Moves;
      if (!Load || !Load->tile() || !Aliases.isConstant(*Load) ||
          Layout::of(Load).registerCount(shapeOf(Load)) > MostHoistedRegisters ||
          !all_of(Load->data_ops(),
                  [&](Value *Operand) { return planHoist(Operand, Point, Dominators, Moves); }))
        continue;
      Moves.insert(Load);
      for (Instruction *Moved : Moves)
        Moved->moveBefore(Point.getIterator());
    }
  }
}

void groupSmallExchanges(Function &Variant, const Aliasing &Aliases) {
  constexpr unsigned MostInGroup = 8;
  if (any_of(instructions(Variant), IsaPred<MmaOp>))
    return;
  const DominatorTree Dominators(Variant);
  SmallVector<ShareOp *> Group;
  for (ShareOp *Share : collect<ShareOp>(Variant)) {
    auto *Load = dyn_cast<LoadOp>(Share->source());
    if (!Load || !Aliases.isConstant(*Load) || registersOf(Load) > MostHoistedRegisters)
      continue;
    SmallSetVector<Instruction *, 8> Moves;
    if (Group.empty() || Group.size() == MostInGroup ||
        Group.front()->getParent() != Load->getParent() ||
        !all_of(Load->data_ops(), [&](Value *Operand) {
          return planHoist(Operand, *Group.front(), Dominators, Moves);
        })) {
      Group = {Share};
      continue;
    }
    if (!Dominators.dominates(Load, Group.front()))
      Moves.insert(Load);
    for (Instruction *Moved : Moves)
      Moved->moveBefore(Group.front()->getIterator());
    Share->moveAfter(Group.back());
    Group.push_back(Share);
  }
}

void delayReadsOfScatters(Function &Variant) {
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  for (ReadOp *Read : collect<ReadOp>(Variant)) {
    if (!isa<PutOp>(Read->source()) || !Read->hasOneUse())
      continue;
    auto *User = cast<Instruction>(Read->user_back());
    if (!isa<PHINode>(User) &&
        Loops.getLoopFor(User->getParent()) == Loops.getLoopFor(Read->getParent()))
      Read->moveBefore(User->getIterator());
  }
}

/// The copy engine finishes a store in its own time. So nothing that may follow the store can be
/// allowed to depend on it, nor may it follow an ordinary write that it could overtake.
static bool canStoreAsynchronously(AccessOp &Store, const SharedType &Piece,
                                   const ProgramOrder &Order) {
  // It clips a row only at a multiple of 16 bytes.
  if (!fitsTensorMap(Store) || endsRagged(Store, vectorRun(Store)))
    return false;
  // It refuses a box that starts below zero, so each must lie wholly on one side of zero.
  for (const AccessAxis &Axis : Store.axes())
    if (Axis.TileAxis >= 0 && knownDivisor(Axis.Offset) % Piece.shape()[Axis.TileAxis] != 0)
      return false;
  return none_of(collect<AccessOp>(*Store.getFunction()), [&](const AccessOp *Other) {
    return releases(*Other) ||
           (!commute(Store, *Other) &&
            (Order.mayMeet(Store, *Other) || (Other->writes() && Order.mayMeet(*Other, Store))));
  });
}

/// Whether the copy engine has this update: a relaxed addition whose old values are unused.
static bool isBulkReduction(const AtomicOp &Atomic) {
  const Type *Element = Atomic.view()->type()->element();
  return isReduction(Atomic) && Atomic.scope() != MemoryScope::System && isTile(Atomic.value()) &&
         (Element->isFloatTy() || Element->is16bitFPTy() || Element->isIntegerTy(32));
}

void stageStores(Function &Variant, const Aliasing &Aliases) {
  const ProgramOrder Order(Variant, Aliases);
  // Only the accumulator of a product is in a layout that suits the threads' own updates badly.
  for (AtomicOp *Atomic : collect<AtomicOp>(Variant))
    if (Target::of(Variant).hasCopyEngine() && isBulkReduction(*Atomic) &&
        any_of(instructions(Variant), IsaPred<MmaOp, WithdrawOp>))
      if (const SharedType *Piece = stagingPiece(*Atomic, Layout::of(Atomic->value()));
          Piece && canStoreAsynchronously(*Atomic, *Piece, Order))
        StagedBy.set(*Atomic, static_cast<unsigned>(Mover::CopyEngine));
  for (StoreOp *Store : collect<StoreOp>(Variant)) {
    if (!Store->tile())
      continue;
    const Layout Held = Layout::of(Store->value());
    const SharedType *Piece = stagingPiece(*Store, Held);
    if (!Piece)
      continue;
    const unsigned Run = vectorRun(*Store);
    // It pays where a thread's neighbours are too few for a vector, or too many for one access.
    const unsigned Own = std::min(Held.run(Piece->inner()), VectorBytes / elementBytes(*Store));
    if (Own == Run && Held.contiguous(Piece->inner(), Run) > Run)
      continue;
    if (Target::of(Variant).hasCopyEngine() && canStoreAsynchronously(*Store, *Piece, Order))
      StagedBy.set(*Store, static_cast<unsigned>(Mover::CopyEngine));
    else if (Held.contiguous(Piece->inner(), Run) < 2 * Run)
      StagedBy.set(*Store, static_cast<unsigned>(Mover::Threads));
  }
}

} // namespace tilec
