//===- Producer.cpp - Warps that fetch for the others ---------------------===//
//
// The kernel's body is copied. In the copy each fetch becomes "wait for a free stage, start the
// copy", and everything that this does not depend on is deleted: that is a producer. In the
// original each becomes "wait for a full stage", and the stage is released where its tiles die.
//
// One producer is a thread that drives the copy engine. Another, the copier, is a warp or two that
// use `cp.async` for what no tensor map describes: gathered rows, scales and single numbers.
//
// All follow the same branches, so their cursors stay in step through any control flow, and the
// producers run ahead across the pieces of a partition as readily as along one product.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Footprint.h"
#include "Analysis/LiveRange.h"
#include "Analysis/ProgramOrder.h"
#include "Analysis/Recompute.h"
#include "Analysis/Slice.h"
#include "IR/Kernel.h"
#include "IR/LayoutRules.h"
#include "IR/Variant.h"
#include "Schedule/Accumulators.h"
#include "Schedule/Chains.h"
#include "Schedule/Helper.h"
#include "Schedule/Schedule.h"
#include "Schedule/Stage.h"
#include "Schedule/Variables.h"
#include "Target/Target.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <deque>

using namespace llvm;

namespace tilec {

/// Deeper rings hide no more latency.
static constexpr unsigned MostStages = 8;
/// A fetch of at most this size is not worth barriers of its own.
static constexpr unsigned SmallBytes = 2048;

/// A block of the most warps has no room for a helper.
static bool hasProducers(const Function &Variant) {
  return Target::of(Variant).hasCopyEngine() && Hints::of(Variant).Warps != MostWarps;
}

static bool isKnownAhead(Instruction &Fetch, const Aliasing &Aliases,
                         PostDominatorTree &PostDominators) {
  return all_of(sliceOf(&Fetch, PostDominators),
                [&](const Instruction *I) { return I == &Fetch || isTimeless(*I, Aliases); });
}

bool canUseCopyEngine(FetchOp &Fetch, const Aliasing &Aliases, PostDominatorTree &PostDominators) {
  // A map that counts in words cannot clip to a slice of bytes.
  const bool HasBox =
      sharedType(&Fetch)->swizzle() || (sharedType(&Fetch)->arrangement() == Arrangement::Bulk &&
                                        !is_contained(slicedAxes(Fetch), Fetch.rank() - 1));
  return hasProducers(*Fetch.getFunction()) && canCopyAsynchronously(Fetch) &&
         fitsTensorMap(Fetch) && HasBox && isKnownAhead(Fetch, Aliases, PostDominators);
}

bool isSureToBeProduced(FetchOp &Fetch, const Aliasing &Aliases,
                        PostDominatorTree &PostDominators) {
  Function &Variant = *Fetch.getFunction();
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  const Loop *Around = Loops.getLoopFor(Fetch.getParent());
  return Around && Aliases.isConstant(Fetch) &&
         (canUseCopyEngine(Fetch, Aliases, PostDominators) ||
          (sharedType(&Fetch)->arrangement() == Arrangement::Scales && hasProducts(*Around) &&
           hasProducers(Variant) && isKnownAhead(Fetch, Aliases, PostDominators)));
}

/// Where a fetch must have arrived: at its first reader, the next write, or the end of its block.
static Instruction *deadline(FetchOp &Fetch) {
  Instruction *At = &Fetch;
  const SmallVector<Instruction *> Readers = readersOf(&Fetch);
  while (!At->isTerminator() && !isa<StoreOp, AtomicOp>(At) && !is_contained(Readers, At))
    At = At->getNextNode();
  return At;
}

/// Whether the issuer of a pair reads it. Such a stage is full under the first block's barrier, so
/// the workers can have nothing in it.
static bool isForIssuer(FetchOp &Fetch) {
  return isPaired(*Fetch.getFunction()) && any_of(readersOf(&Fetch), [](const Instruction *Reader) {
           return isa<MmaOp>(Reader) && usesTensorMemory(cast<MmaOp>(Reader));
         });
}

namespace {
/// Fetches that are due together. They share a stage, and so its barriers.
struct Group {
  RingStage Stage;
  SmallVector<FetchOp *, 2> ByEngine, ByThreads;
  Instruction *Deadline = nullptr;
  const Loop *Around = nullptr;
  AllocaInst *Cursor = nullptr;
  /// Which of the threads that drive the copy engine has it.
  unsigned Stream = 0;

  bool isSmall() const { return Stage.bytes() <= SmallBytes; }
  /// Whether the blocks of a cluster fill the stage together. Otherwise they need not be in step.
  bool isCommon() const {
    return any_of(Stage.fetches(),
                  [](FetchOp *Fetch) { return Multicast.isOn(*Fetch) || isForIssuer(*Fetch); });
  }
};

class Splitter {
public:
  Splitter(Function &Variant, const Aliasing &Aliases)
      : Variant(Variant), Aliases(Aliases), Dominators(Variant), Loops(Dominators),
        PostDominators(Variant), Cursors(Variant) {}

  void run() {
    chooseFetches();
    if (none_of(Groups, std::mem_fn(&Group::Around)))
      return;
    const bool UsesEngine = any_of(Groups, [](const Group &G) { return !G.ByEngine.empty(); });
    const bool UsesThreads = any_of(Groups, [](const Group &G) { return !G.ByThreads.empty(); });
    std::deque<Helper> Engines;
    for (unsigned Left = UsesEngine ? 1 + (!UsesThreads && splitStreams()) : 0; Left != 0; --Left)
      Engines.emplace_back(Variant);
    std::optional<Helper> Copier;
    if (UsesThreads)
      Copier.emplace(Variant, CopierWarps);

    SmallVector<Instruction *> EngineDuties[2], CopierDuties;
    for (Group &Each : Groups) {
      assignRing(Each);
      if (!Each.ByEngine.empty())
        produce(Each, Engines[Each.Stream], Each.ByEngine, 0, EngineDuties[Each.Stream]);
      if (Copier && !Each.ByThreads.empty())
        produce(Each, *Copier, Each.ByThreads, CopierWarps, CopierDuties);
    }
    for (Group &Each : Groups)
      consume(Each);
    Cursors.promote();
    for (auto [Engine, Duties] : zip(Engines, EngineDuties))
      Engine.keepOnly(Duties);
    if (!Copier)
      return;
    Copier->keepOnly(CopierDuties);
    // A thread's copies, and its arrivals after them, must not outlast it.
    for (ReturnInst *Exit : Copier->exits()) {
      IRBuilder<> B(Exit);
      DrainOp::create(B, B.getVoidTy(), {CopierDuties.back()->getOperand(0)});
    }
    if (CopierWarps > 1)
      Variant.addFnAttr(HelperRegistersAttribute, "56");
  }

private:
  /// Whether a copier can make a fetch, with its own copy of any tiles of indices.
  bool canUseCopier(FetchOp &Fetch) {
    const Loop *Around = Loops.getLoopFor(Fetch.getParent());
    if (!Around || !hasProducts(*Around) || !canCopyAsynchronously(Fetch) ||
        !hasProducers(Variant) || Hints::of(Variant).Warps < 4)
      return false;
    // So many narrow copies need all the workers.
    if (isRagged(Variant) && sharedType(&Fetch)->swizzle() &&
        longestRun(Variant, elementBytes(Fetch)) != perVector(elementBytes(Fetch)))
      return false;
    const Layout As = copyLayout(Fetch, CopierWarps);
    if (!all_of(make_filter_range(Fetch.operands(), isTile),
                [&](Value *Tile) { return canRecompute(Tile, As, Aliases); }))
      return false;
    Instruction *Trial = withIndicesIn(Fetch, As);
    const bool IsKnown = isKnownAhead(*Trial, Aliases, PostDominators);
    for (const auto [Own, New] : zip(Fetch.operands(), Trial->operands()))
      Own = IsKnown ? New.get() : Own.get();
    Trial->eraseFromParent();
    return IsKnown;
  }

  static Instruction *withIndicesIn(FetchOp &Fetch, const Layout &As) {
    return copyOp(Fetch, Fetch.getType(), [&](Use &Tile) { return recompute(Tile, As); });
  }

  void chooseFetches() {
    const ProgramOrder Order(Variant, Aliases);
    SmallVector<std::pair<FetchOp *, bool>> Fetches;
    for (BasicBlock *Block : ReversePostOrderTraversal(&Variant))
      for (Instruction &I : *Block)
        if (auto *Fetch = dyn_cast<FetchOp>(&I); Fetch && Order.mayRunAhead(*Fetch))
          Fetches.emplace_back(Fetch, canUseCopyEngine(*Fetch, Aliases, PostDominators));
    for (const auto [Fetch, ByEngine] : Fetches)
      if (!ByEngine && sharedType(Fetch)->bytes() > SmallBytes && canCopyAsynchronously(*Fetch) &&
          Loops.getLoopFor(Fetch->getParent()))
        CopierWarps = 2;
    // These rings keep their room for good, where the workers' own would give it back.
    const bool HasRoom = estimateSharedBytes(Variant, 2) <=
                         Target::of(Variant).sharedBytes(Hints::of(Variant).Occupancy);
    // Large fetches go first, so that the small ones can join them.
    for (const bool Small : {false, true})
      for (const auto [Fetch, ByEngine] : Fetches)
        if ((sharedType(Fetch)->bytes() <= SmallBytes) == Small &&
            (HasRoom || isForIssuer(*Fetch) || (ByEngine && sharedType(Fetch)->swizzle())) &&
            (ByEngine || canUseCopier(*Fetch)))
          join(*Fetch, ByEngine);
  }

  /// Whether the second block follows the first, with no loop between them. A stage is filled at
  /// its last fetch, which a producer would not reach while the workers wait for it before such a
  /// loop.
  bool runTogether(BasicBlock *First, BasicBlock *Second) const {
    if (!Dominators.dominates(First, Second) || !PostDominators.dominates(Second, First))
      return false;
    df_iterator_default_set<BasicBlock *> Seen;
    Seen.insert(Second);
    return Loops.getLoopFor(First) == Loops.getLoopFor(Second) &&
           all_of(depth_first_ext(First, Seen), [&](const BasicBlock *Between) {
             return Loops.getLoopFor(Between) == Loops.getLoopFor(First);
           });
  }

  bool precedes(const Instruction *First, const Instruction *Second) const {
    return First->getParent() == Second->getParent()
               ? !Second->comesBefore(First)
               : Dominators.dominates(First->getParent(), Second->getParent());
  }

  /// Whether one wait at the earlier of two deadlines would keep no product back.
  static bool areDueTogether(Instruction *First, Instruction *Second) {
    if (First->getParent() != Second->getParent())
      return false;
    if (Second->comesBefore(First))
      std::swap(First, Second);
    return none_of(make_range(First->getIterator(), Second->getIterator()),
                   IsaPred<MmaOp, StoreOp, AtomicOp>);
  }

  void join(FetchOp &Fetch, bool ByEngine) {
    Instruction *Due = deadline(Fetch);
    Group *Chosen = nullptr;
    for (Group &Each : Groups) {
      BasicBlock *Own = Fetch.getParent(), *Theirs = Each.Deadline->getParent();
      if (isForIssuer(Fetch) != isForIssuer(*Each.Stage.fetches().front()) ||
          (!runTogether(Own, Theirs) && !runTogether(Theirs, Own)))
        continue;
      if (areDueTogether(Due, Each.Deadline)) {
        Chosen = &Each;
        break;
      }
      if (sharedType(&Fetch)->bytes() <= SmallBytes && (!Chosen || precedes(Each.Deadline, Due)))
        Chosen = &Each;
    }
    if (!Chosen) {
      Chosen = &Groups.emplace_back();
      Chosen->Around = Loops.getLoopFor(Fetch.getParent());
    }
    Chosen->Stage.add(Fetch);
    SmallVector<FetchOp *, 2> &Own = ByEngine ? Chosen->ByEngine : Chosen->ByThreads;
    // A role starts a stage's copies at the last of them.
    Own.insert(!Own.empty() && precedes(&Fetch, Own.back()) ? Own.begin() : Own.end(), &Fetch);
    if (!Chosen->Deadline || precedes(Due, Chosen->Deadline))
      Chosen->Deadline = Due;
  }

  /// With tensor memory, a loop's first product may run iterations ahead of its others. Their
  /// fetches then get a producer of their own, so that they do not hold up the first one's.
  bool splitStreams() {
    if (isPaired(Variant) || none_of(collect<MmaOp>(Variant), usesTensorMemory))
      return false;
    for (Group &Each : Groups)
      Each.Stream = isInnermost(Each) && any_of(Groups, [&](const Group &Other) {
                      return Other.Around == Each.Around && Other.Deadline != Each.Deadline &&
                             precedes(Other.Deadline, Each.Deadline);
                    });
    return any_of(Groups, std::mem_fn(&Group::Stream));
  }

  /// Only the innermost fetches repeat often enough to deserve more than one stage.
  bool isInnermost(const Group &Each) const {
    return Each.Around && none_of(Groups, [&](const Group &Other) {
             return Other.Around && Other.Around != Each.Around &&
                    Each.Around->contains(Other.Around);
           });
  }

  /// Whether a group can take turns with others in a ring: its stages are free again when its loop
  /// ends, and the same roles fill and free them.
  bool canShareRing(const Group &Each) const {
    return Each.ByThreads.empty() && isInnermost(Each) && !isForIssuer(*Each.ByEngine.front()) &&
           all_of(Each.ByEngine, [&](FetchOp *Fetch) {
             return all_of(readersOf(Fetch),
                           [&](Instruction *I) { return Each.Around->contains(I); });
           });
  }

  void assignRing(Group &Own) {
    const unsigned Bytes = Own.Stage.bytes();
    for (const Group &Other : Groups) {
      RingOp *Ring = Other.Stage.Ring;
      if (!Ring || !canShareRing(Own) || !canShareRing(Other) ||
          Own.isCommon() != Other.isCommon() || Own.Stream != Other.Stream ||
          any_of(Groups,
                 [&](const Group &G) { return G.Stage.Ring == Ring && G.Around == Own.Around; }))
        continue;
      constexpr unsigned WidestAlignment = 1024;
      Ring->setStageBytes(alignTo(std::max(Bytes, Ring->stageBytes()), WidestAlignment));
      Own.Stage.Ring = Ring;
      Own.Cursor = Other.Cursor;
      return;
    }
    IRBuilder<> Top(commonGround(Variant));
    Top.SetCurrentDebugLocation(Own.Stage.fetches().front()->getDebugLoc());
    const unsigned Arrivals =
        (Own.ByEngine.empty() ? 0 : 1) + (Own.ByThreads.empty() ? 0 : CopierWarps * WarpSize);
    Own.Stage.Ring =
        RingOp::get(Top, Filler::Producer, Bytes, Arrivals, 1, isInnermost(Own) ? MostStages : 1);
    if (isPaired(Variant) && !Own.isCommon())
      Releases.set(*Own.Stage.Ring, Hints::of(Variant).Warps);
    // Each role runs its own copy of the variable's code, so they can share it.
    Own.Cursor = Cursors.declare(Top, Top.getInt32(0));
  }

  static void produce(const Group &Each, Helper &Role, ArrayRef<FetchOp *> Fetches, unsigned Warps,
                      SmallVectorImpl<Instruction *> &Duties) {
    RingOp *Ring = Each.Stage.Ring;
    IRBuilder<> B(Role.twin(Fetches.back()));
    Value *Cursor = Variables::takeCursor(B, Ring, Each.Cursor);
    Duties.push_back(ReserveOp::create(B, B.getVoidTy(), {Ring, Cursor}));
    if (Warps == 0) {
      const unsigned Bytes = sum_of(
          map_range(Fetches, [](const FetchOp *Fetch) { return sharedType(Fetch)->bytes(); }));
      Duties.push_back(ExpectOp::create(B, B.getVoidTy(), {Ring, Cursor, B.getInt32(Bytes)}));
    }
    for (const FetchOp *Fetch : Fetches)
      Duties.push_back(
          Each.Stage.createCopy(B, Cursor, *Fetch, Warps, [&](Value *V) { return Role.twin(V); }));
    if (Warps != 0)
      Duties.push_back(CommitOp::create(B, B.getVoidTy(), {Ring, Cursor}));
  }

  static void consume(Group &Each) {
    RingOp *Ring = Each.Stage.Ring;
    const bool NeedsFence = any_of(Each.ByEngine, [](FetchOp *Fetch) {
      return !all_of(make_pointee_range(readersOf(Fetch)), isAsynchronousProduct);
    });
    IRBuilder<> B(Each.Deadline);
    Value *Cursor = Variables::takeCursor(B, Ring, Each.Cursor);
    AwaitOp *Arrival = AwaitOp::create(B, B.getVoidTy(), {Ring, Cursor});
    SmallVector<Instruction *> Readers;
    for (SlotOp *Slot : Each.Stage.replaceBySlots(B, Cursor)) {
      moveAliasesAfter(*Slot);
      Readers.append(readersOf(Slot));
    }
    for (Instruction *End : LiveRange(*Arrival, Readers).findEnds()) {
      B.SetInsertPoint(End->getParent(), End->getIterator());
      B.SetCurrentDebugLocation(Arrival->getDebugLoc());
      ReleaseOp *Release = ReleaseOp::create(B, B.getVoidTy(), {Ring, Cursor});
      if (NeedsFence)
        Fenced.set(*Release);
    }
  }

  static void moveAliasesAfter(Instruction &Shared) {
    for (AliasOp *Alias : usersOf<AliasOp>(Shared)) {
      Alias->moveAfter(&Shared);
      moveAliasesAfter(*Alias);
    }
  }

  Function &Variant;
  const Aliasing &Aliases;
  const DominatorTree Dominators;
  const LoopInfo Loops;
  PostDominatorTree PostDominators;
  Variables Cursors;
  std::deque<Group> Groups;
  unsigned CopierWarps = 1;
};
} // namespace

void splitProducers(Function &Variant, const Aliasing &Aliases) {
  Splitter(Variant, Aliases).run();
}

} // namespace tilec
