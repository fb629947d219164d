//===- Rings.cpp - Rings, roles, barriers and fences ----------------------===//
//
// A cursor is twice its stage, plus the parity of its lap. That parity is the phase of the stage's
// barriers to wait for.
//
//===----------------------------------------------------------------------===//

#include "IR/Kernel.h"
#include "Lower/Operations.h"
#include "Schedule/Schedule.h"

#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned WarpsPerGroup = 4, BarrierBytes = 8;
/// Barrier 0 is for the whole block, and this one for the workers.
static constexpr unsigned WorkersBarrier = 1;

namespace {
/// How the block's registers are split. Each thread starts with an equal share.
struct RegisterTrade {
  unsigned Helper, Worker;

  /// None where the share is already all that a thread can use, or trading is not possible.
  static std::optional<RegisterTrade> of(const Function &Variant) {
    constexpr unsigned RegisterFile = 65536, Most = 240, Step = 8;
    const Hints Wanted = Hints::of(Variant);
    const unsigned Groups = Wanted.Warps / WarpsPerGroup, GroupThreads = WarpsPerGroup * WarpSize;
    const unsigned Share = alignDown(
        RegisterFile / std::max(1U, Wanted.Occupancy) / ((Groups + 1) * GroupThreads), Step);
    constexpr unsigned Helper = 40;
    if (!Target::of(Variant).canTradeRegisters() || Groups == 0 || Share >= Most || Share <= Helper)
      return std::nullopt;
    return RegisterTrade{Helper,
                         std::min(Most, alignDown(Share + (Share - Helper) / Groups, Step))};
  }
};
} // namespace

unsigned blockThreads(Function &Variant) {
  // Registers change hands only between whole warpgroups.
  const unsigned Helpers = !hasHelpers(Variant)         ? 0
                           : RegisterTrade::of(Variant) ? WarpsPerGroup
                                                        : 1;
  return (Hints::of(Variant).Warps + Helpers) * WarpSize;
}

static Value *stageOf(Emitter &E, const RingUser &Op) { return E.CreateLShr(Op.cursor(), 1); }

SharedTile lowerSlot(Emitter &E, const SlotOp &Slot) {
  Value *Skipped = E.CreateNUWMul(stageOf(E, Slot), E.getInt32(Slot.ring()->stageBytes()));
  return {sharedType(&Slot), E.plus(Skipped, SharedOffset.of(*Slot.ring()) + Slot.offset())};
}

static Value *barrierAt(Emitter &E, const RingOp &Ring, Value *Stage, bool Free) {
  return E.sharedAt(E.CreateNUWMul(Stage, E.getInt32(BarrierBytes)),
                    RingBarriers.of(Ring) + (Free ? BarrierBytes * RingStages.of(Ring) : 0));
}

Value *fullBarrier(Emitter &E, const RingUser &Stage) {
  return barrierAt(E, *Stage.ring(), stageOf(E, Stage), false);
}

static Value *freeBarrier(Emitter &E, const RingUser &Stage) {
  return barrierAt(E, *Stage.ring(), stageOf(E, Stage), true);
}

void initializeRings(Emitter &E, ArrayRef<RingOp *> Rings) {
  const auto Guarded = to_vector(make_filter_range(
      Rings, [](const RingOp *Ring) { return Ring->mover() == Mover::CopyEngine; }));
  if (Guarded.empty())
    return;
  E.when(E.CreateIsNull(E.Thread), [&] {
    for (const RingOp *Ring : Guarded)
      for (const unsigned Stage : seq(RingStages.of(*Ring)))
        for (const bool Free : {false, true})
          E.CreateIntrinsic(
              Intrinsic::nvvm_mbarrier_init_shared,
              {barrierAt(E, *Ring, E.getInt32(Stage), Free), E.getInt32(Free ? E.Warps : 1)});
    E.CreateIntrinsic(Intrinsic::nvvm_fence_proxy_async_shared_cta, {});
  });
  E.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {E.getInt32(0)});
}

static void waitForPhase(Emitter &E, Value *Barrier, Value *Parity) {
  E.ptx("{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [$0], $1; "
        "@!done bra again; }",
        {}, {Barrier, Parity});
}

static Value *lowerRingUser(Emitter &E, const RingUser &Op) {
  const RingOp &Ring = *Op.ring();
  const unsigned Stages = RingStages.of(Ring);
  if (isa<StagesOp>(Op))
    return E.getInt32(Stages);
  if (isa<AdvanceOp>(Op)) {
    Value *Next = E.plus(Op.cursor(), 2);
    return E.CreateSelect(E.CreateICmpULT(Next, E.getInt32(2 * Stages)), Next,
                          E.CreateAnd(E.CreateNot(Op.cursor()), 1));
  }
  if (isa<CommitOp>(Op)) {
    E.CreateIntrinsic(Intrinsic::nvvm_cp_async_commit_group, {});
  } else if (Ring.mover() == Mover::Threads) {
    E.CreateIntrinsic(Intrinsic::nvvm_cp_async_wait_group,
                      {E.getInt32(isa<DrainOp>(Op) ? 0 : Stages - 2)});
  } else if (isa<AwaitOp>(Op)) {
    waitForPhase(E, fullBarrier(E, Op), E.CreateAnd(Op.cursor(), 1));
  } else if (isa<ReserveOp>(Op)) {
    // The lap before the first counts as complete, so the ring starts out free.
    waitForPhase(E, freeBarrier(E, Op), E.CreateAnd(E.CreateNot(Op.cursor()), 1));
    E.ptx("mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;", {},
          {fullBarrier(E, Op), E.getInt32(Ring.copiedBytes())});
  } else {
    E.syncWarp();
    Value *Barrier = E.sharedAt(E.CreateShl(E.CreateAnd(Op.cursor(), 0xFE), 2),
                                RingBarriers.of(Ring) + BarrierBytes * Stages);
    E.ptx("@$0 mbarrier.arrive.shared::cta.b64 _, [$1];", {},
          {E.CreateAnd(E.CreateIsNull(E.Lane), E.CreateIsNotNeg(Op.cursor())), Barrier});
  }
  return nullptr;
}

Value *lowerSynchronization(Emitter &E, TileOp &Op) {
  Function &Variant = *Op.getFunction();
  if (isa<IsWorkerOp>(Op))
    return E.CreateICmpULT(E.Warp, E.getInt32(E.Warps));
  if (const auto *Helper = dyn_cast<IsHelperOp>(&Op))
    return E.CreateAnd(E.CreateICmpEQ(E.Warp, E.getInt32(E.Warps + Helper->helper())), E.elect());

  if (const auto *Side = dyn_cast<TradeRegistersOp>(&Op)) {
    if (const std::optional<RegisterTrade> Trade = RegisterTrade::of(Variant))
      E.CreateIntrinsic(Side->isWorker() ? Intrinsic::nvvm_setmaxnreg_inc_sync_aligned_u32
                                         : Intrinsic::nvvm_setmaxnreg_dec_sync_aligned_u32,
                        {E.getInt32(Side->isWorker() ? Trade->Worker : Trade->Helper)});
  } else if (isa<BarrierOp>(Op)) {
    E.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_count,
                      {E.getInt32(WorkersBarrier), E.getInt32(E.Warps * WarpSize)});
  } else if (isa<ProxyFenceOp>(Op)) {
    E.CreateIntrinsic(Intrinsic::nvvm_fence_proxy_async_shared_cta, {});
  } else {
    return lowerRingUser(E, static_cast<RingUser &>(Op));
  }
  return nullptr;
}

} // namespace tilec
