//===- Placement.cpp - Give each buffer its place in shared memory --------===//

#include "Analysis/LiveRange.h"
#include "Analysis/Scratch.h"
#include "IR/Diagnostics.h"
#include "IR/Kernel.h"
#include "IR/TensorOps.h"
#include "IR/Variant.h"
#include "Memory/Memory.h"
#include "Target/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>

using namespace llvm;

namespace tilec {

static constexpr StringLiteral BytesAttribute = "tile-shared-bytes",
                               ColumnsAttribute = "tile-tensor-columns";
/// The period of the widest swizzle.
static constexpr unsigned WidestAlignment = 1024;
/// A stage has a barrier that says "full", and one that says "free".
static constexpr unsigned BarrierBytesPerStage = 16;

unsigned sharedBytes(const Function &Variant) {
  return Variant.getFnAttributeAsParsedInteger(BytesAttribute);
}

unsigned tensorColumns(const Function &Variant) {
  return Variant.getFnAttributeAsParsedInteger(ColumnsAttribute);
}

unsigned tensorAddressOffset(const Function &Variant) {
  return sharedBytes(Variant) - sizeof(uint32_t);
}

unsigned bufferColumns(const Instruction &Op) {
  if (const auto *Ring = dyn_cast<RingOp>(&Op); Ring && Ring->isInTensorMemory())
    return Ring->stageBytes() * RingStages.of(*Ring) + Overlapped.of(*Ring);
  return isa<DepositOp>(Op) ? tensorType(&Op)->columns() : 0;
}

unsigned bufferBytes(const Instruction &Op) {
  if (isa<ShareOp, FetchOp, PutOp>(Op))
    return sharedType(&Op)->bytes();
  if (const unsigned Scratch = scratchBytes(Op))
    return Scratch;
  if (const auto *Ring = dyn_cast<RingOp>(&Op))
    return Ring->isInTensorMemory() ? 0 : Ring->stageBytes() * RingStages.of(*Ring);
  const unsigned PerWarp = isStagedBy(Op, Mover::CopyEngine) ? 2 * StagingBytes
                           : isStagedBy(Op, Mover::Threads)  ? StagingBytes
                                                             : 0;
  return PerWarp ? PerWarp * Hints::of(*Op.getFunction()).Warps : 0;
}

namespace {
struct Buffer {
  CallInst *Owner;
  /// None for what is used behind the workers' backs, which keeps its place.
  std::optional<LiveRange> Range;

  explicit Buffer(CallInst &Op) : Owner(&Op) {
    const auto *Ring = dyn_cast<RingOp>(&Op);
    if (isStagedBy(Op, Mover::CopyEngine) || (Ring && Ring->filler() != Filler::Workers))
      return;
    SmallVector<Instruction *> Uses;
    if (!scratchBytes(Op))
      Uses = readersOf(&Op);
    for (SlotOp *Slot : usersOf<SlotOp>(Op))
      Uses.append(readersOf(Slot));
    Range.emplace(Op, Uses);
  }

  bool clashesWith(const Buffer &Other) const {
    // Each warp waits for its own earlier stores, so these can take turns in one buffer.
    if (isStagedBy(*Owner, Mover::CopyEngine) && isStagedBy(*Other.Owner, Mover::CopyEngine))
      return false;
    return !Range || !Other.Range || Range->overlaps(*Other.Range);
  }
};
} // namespace

/// Puts each buffer of one memory, largest first, at the lowest offset that is free while it lives.
/// Returns the room that they take.
static unsigned pack(Function &Variant, unsigned (*SizeOf)(const Instruction &), Decision Offset,
                     unsigned Widest) {
  std::multimap<unsigned, CallInst *, std::greater<>> LargestFirst;
  for (CallInst *Op : collect<CallInst>(Variant))
    if (const unsigned Size = SizeOf(*Op))
      LargestFirst.emplace(Size, Op);

  unsigned Total = 0;
  std::multimap<unsigned, Buffer> Placed;
  // Reusing a buffer at once would take a barrier, which costs more than a few small buffers do.
  constexpr unsigned SmallBytes = 512, Spares = 4;
  const bool HasRoom = SizeOf == bufferBytes && collect<RingOp>(Variant).empty();
  SmallVector<const CallInst *> Small;
  for (const auto [Size, Op] : LargestFirst) {
    Buffer Next(*Op);
    unsigned Begin = 0;
    for (const auto &[Start, Other] : Placed)
      if (Begin + Size > Start &&
          (Other.clashesWith(Next) || is_contained(ArrayRef(Small).take_back(Spares), Other.Owner)))
        Begin = std::max<unsigned>(
            Begin, alignTo(Start + SizeOf(*Other.Owner), isShared(Op) ? sharedType(Op)->alignment()
                                                         : scratchBytes(*Op) ? VectorBytes
                                                                             : Widest));
    Offset.set(*Op, Begin);
    if (HasRoom && Size <= SmallBytes)
      Small.push_back(Op);
    Total = std::max(Total, Begin + Size);
    Placed.emplace(Begin, std::move(Next));
  }
  return Total;
}

static unsigned placeShared(Function &Variant) {
  unsigned Total = pack(Variant, bufferBytes, SharedOffset, WidestAlignment);
  for (RingOp *Ring : collect<RingOp>(Variant))
    if (Ring->filler() != Filler::Workers) {
      RingBarriers.set(*Ring, Total = alignTo(Total, BarrierBytesPerStage));
      Total += BarrierBytesPerStage * RingStages.of(*Ring);
    }
  return Total + (tensorColumns(Variant) ? sizeof(uint32_t) : 0);
}

static bool placeTensors(Function &Variant) {
  constexpr unsigned Unit = 32;
  for (RingOp *Ring : collect<RingOp>(Variant))
    RingStages.set(*Ring, Ring->leastStages());
  const unsigned Columns = pack(Variant, bufferColumns, TensorOffset, Unit / 2);
  if (Columns <= TensorColumns) {
    if (Columns != 0)
      Variant.addFnAttr(ColumnsAttribute, utostr(std::max(Unit, bit_ceil(Columns))));
    return true;
  }
  refuseVariant(*collect<IssueOp>(Variant).front(),
                formatv("the kernel's sums need {0} columns of tensor memory at once, and there "
                        "are {1}; use smaller tiles",
                        Columns, TensorColumns));
  return false;
}

/// Tries ever shallower rings, down to `Least` stages, until the buffers fit.
static bool fit(Function &Variant, unsigned Budget, unsigned Most, unsigned Least) {
  const bool Hinted = Hints::of(Variant).Stages != 0;
  for (unsigned Stages = Most; Stages >= Least; --Stages) {
    for (RingOp *Ring : collect<RingOp>(Variant))
      if (Ring->filler() == Filler::Workers || Ring->filler() == Filler::Producer)
        RingStages.set(*Ring, std::clamp(Stages, Ring->leastStages(),
                                         Hinted && Ring->mostStages() > 1
                                             ? std::max(Most, Ring->leastStages())
                                             : Ring->mostStages()));
    const unsigned Bytes = placeShared(Variant);
    Variant.addFnAttr(BytesAttribute, utostr(Bytes));
    if (Bytes <= Budget)
      return true;
  }
  return false;
}

static void reportOverflow(Function &Variant, unsigned Budget) {
  const auto Owners = to_vector(make_filter_range(
      collect<CallInst>(Variant), [](const CallInst *Op) { return bufferBytes(*Op); }));
  const Target Machine = Target::of(Variant);
  const Hints Wanted = Hints::of(Variant);
  const unsigned Needed = sharedBytes(Variant);
  const std::string Message =
      formatv("the kernel needs {0} bytes of shared memory, and a block on {1} can have {2}",
              Needed, Machine.Name, Budget);
  if (Needed <= Machine.sharedBytes())
    error(*Owners.front(), formatv("{0} under tile::occupancy({1}); ask for fewer blocks", Message,
                                   Wanted.Occupancy));
  else if (Wanted.Stages && any_of(Owners, IsaPred<RingOp>))
    error(*Owners.front(),
          formatv("{0}; ask for fewer stages than tile::stages({1})", Message, Wanted.Stages));
  else if (!refuseVariant(*Owners.front(), Message + "; use smaller tiles"))
    return;
  for (const CallInst *Op : Owners)
    note(*Op, isShared(Op) ? formatv("a tile of {0:$[ x ]} takes {1} bytes",
                                     iterator_range(shapeOf(Op)), bufferBytes(*Op))
                                 .str()
                           : formatv("the buffers for this {0} take {1} bytes",
                                     scratchBytes(*Op) ? opName(Op) : "access", bufferBytes(*Op))
                                 .str());
}

static StringRef fillerName(RingOp &Ring) {
  bool ByThreads = false, ByEngine = false;
  for (SlotOp *Slot : usersOf<SlotOp>(Ring))
    for (const CopyOp *Copy : usersOf<CopyOp>(*Slot))
      (CopyingWarps.isOn(*Copy) ? ByThreads : ByEngine) = true;
  return !ByThreads ? "TMA" : ByEngine ? "TMA with cp.async" : "cp.async";
}

bool placeBuffers(Function &Variant) {
  if (!placeTensors(Variant))
    return false;
  const Hints Wanted = Hints::of(Variant);
  const unsigned Budget = Target::of(Variant).sharedBytes(Wanted.Occupancy);
  unsigned Most = 1;
  for (const RingOp *Ring : collect<RingOp>(Variant))
    Most = std::max(Most, Wanted.Stages ? Wanted.Stages : Ring->mostStages());

  // A second stage is worth more than a staged store, and a third is not.
  if (!fit(Variant, Budget, Most, Wanted.Stages ? Most : std::min(Most, 2U))) {
    for (AccessOp *Store : collect<AccessOp>(Variant))
      StagedBy.clear(*Store);
    if (!fit(Variant, Budget, Most, Wanted.Stages ? Most : 1)) {
      // The general variant takes over a ragged one's launches.
      if (!isRagged(Variant))
        reportOverflow(Variant, Budget);
      return false;
    }
  }
  for (RingOp *Ring : collect<RingOp>(Variant))
    if (bufferBytes(*Ring) && any_of(usersOf<SlotOp>(*Ring),
                                     [](SlotOp *Slot) { return !usersOf<CopyOp>(*Slot).empty(); }))
      explain(
          *Ring,
          formatv("{0} fills {1} stages of {2} bytes; the kernel has {3} bytes of shared memory",
                  fillerName(*Ring), RingStages.of(*Ring), Ring->stageBytes(),
                  sharedBytes(Variant)));
  return true;
}

bool planMemory(Function &Variant) {
  if (!placeBuffers(Variant))
    return false;
  insertBarriers(Variant);
  return true;
}

} // namespace tilec
