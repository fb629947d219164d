//===- Plan.cpp - Spread layouts out from products and accesses -----------===//
//
// Products dictate the layout of their sums, so they go first. A layout then spreads to every
// operation that can share it for free. What it does not reach starts again from the factors, and
// then from the largest access. Where two layouts meet, `applyLayouts` goes through shared memory.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Accesses.h"
#include "Analysis/Indices.h"
#include "IR/CollectiveOps.h"
#include "IR/LayoutRules.h"
#include "Layout/Assign.h"
#include "Target/Fragments.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

#include <deque>
#include <map>

using namespace llvm;

namespace tilec {

static ArrayRef<unsigned> workShape(const Instruction &Op) {
  return isa<AccessOp>(Op) ? movedShape(cast<AccessOp>(Op)) : shapeOf(&Op);
}

/// Whether a loop loads a row of `Width` to combine with every row of a tile, and reduces no
/// whole row, as a product with a vector does. Warps with rows of their own would each load it all.
static bool loopsOverCommonRow(Function &Variant, unsigned Width) {
  auto Rows = collect<LoadOp>(Variant);
  erase_if(Rows, [&](const LoadOp *Load) {
    return !isTile(Load) || Load->tile()->size() != Width || shapeOf(Load).back() != Width;
  });
  if (Rows.empty())
    return false;
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  const auto Reductions = collect<ReduceOp>(Variant);
  return any_of(Rows, [&](const LoadOp *Load) {
    const Loop *L = Loops.getLoopFor(Load->getParent());
    return L && none_of(Reductions, [&](const ReduceOp *Reduce) {
             return L->contains(Reduce) && shapeOf(Reduce->source())[Reduce->axis()] == Width;
           });
  });
}

/// The load that a tile is joined from, or else the tile's own operation.
static const Instruction &firstPart(const Instruction &Op) {
  const Value *Part = &Op;
  while (const auto *Concat = dyn_cast<ConcatOp>(Part))
    Part = Concat->operand(0);
  return isa<LoadOp>(Part) ? *cast<LoadOp>(Part) : Op;
}

bool exceedsShare(const Layout &Held, ArrayRef<unsigned> Extents) {
  constexpr unsigned Slack = 4, Few = 16;
  const unsigned Share = divideCeil(product_of(Extents), 1U << Held.Bits.size());
  return Held.registerCount(Extents) > std::max(Few, Slack * Share);
}

static bool isDetoured(const Instruction &Op) {
  return isa<AccessOp>(Op) && Detoured.isOn(cast<AccessOp>(Op));
}

static bool keepsAxes(const Instruction &Op) {
  return isa<TileOp>(Op) && InRegisters.isOn(cast<TileOp>(Op));
}

/// Threads cover the other axes, and only those that are left over divide the marked ones.
static Layout withAxesInRegisters(const TileOp &Op, unsigned Warps) {
  const ArrayRef<unsigned> Extents = shapeOf(&Op);
  Shape Rest(Extents);
  unsigned Inner = 0;
  for (auto [Axis, Extent] : enumerate(Rest))
    if (InRegisters.of(Op) >> Axis & 1)
      Extent = 1;
    else if (Extent > 1)
      Inner = Axis;
  Layout Held = Layout::coalesced(Rest, Inner, 1, Warps);
  const size_t ThreadBits = Held.Bits.size();
  erase_if(Held.Bits, std::mem_fn(&CoordinateBit::isNone));
  // The windows of a patch overlap, so it cannot be divided.
  for (const unsigned Axis : seq<unsigned>(IndexStep.isOn(Op) ? 0 : Rest.size()))
    while (Rest[Axis] == 1 && Held.Bits.size() < ThreadBits && Held.split(Axis, Extents[Axis], 1))
      ;
  Held.Bits.resize(ThreadBits);
  return Held;
}

/// Gives each warp one long run of an axis, so that a scan along it has few totals to share.
static Layout withWarpsOutermost(const Layout &Held, unsigned Axis, unsigned Extent) {
  Layout Result = Held.lanes();
  for (const CoordinateBit Supplied : drop_begin(Held.Bits, LaneBits))
    if (!Supplied.isOn(Axis))
      Result.Bits.push_back(Supplied);
    else if (!Result.split(Axis, Extent,
                           Supplied.weight() < Extent ? Held.warps().run(Axis) : Extent))
      return Held;
  return Result;
}

Layout naturalLayout(const Instruction &Op, unsigned Warps) {
  if (keepsAxes(Op))
    return withAxesInRegisters(cast<TileOp>(Op), Warps);
  Function &Variant = *const_cast<Function *>(Op.getFunction());
  const Instruction &Part = firstPart(Op);
  const ArrayRef<unsigned> Extents = workShape(Part);
  unsigned Inner = Extents.size() - 1, Run = 1;
  bool ShareRows = false;
  if (const auto *Access = dyn_cast<AccessOp>(&Part)) {
    Inner = contiguousAxis(*Access).value_or(Inner);
    Run = vectorRun(*Access);
    if (Consecutive.isOn(*Access)) {
      Inner = Consecutive.of(*Access);
      Run = consecutiveRun(*Access, Inner);
    }
    // The layout may spread to wider elements, whose runs should not exceed a vector either.
    for (const AccessOp *Other : collect<AccessOp>(Variant))
      if (movedShape(*Other) == Extents)
        Run = std::min(Run, perVector(elementBytes(*Other)));
    ShareRows = Inner == Extents.size() - 1 && product_of(Extents) > Extents[Inner] &&
                loopsOverCommonRow(Variant, Extents[Inner]);
  }
  const Layout Usual = Layout::coalesced(Extents, Inner, Run, Warps, ShareRows);
  for (const ScanOp *Scan : collect<ScanOp>(Variant))
    if (shapeOf(Scan) == Extents)
      return withWarpsOutermost(Usual, Scan->axis(), Extents[Scan->axis()]);
  return Usual;
}

/// Whether an operand is tied to the layout of its user. Those that it takes from shared memory
/// are not.
static bool isTied(const Use &U) {
  if (isa<MmaOp>(U.getUser()))
    return U.getOperandNo() == 2;
  return isTile(U) && !fetchedAs(U.getUser()) && !isa<PutOp>(U.getUser()) &&
         !(isa<TakeOp>(U.getUser()) && U.getOperandNo() == 0);
}

/// Exact products are slow enough to afford small tiles. Large ones leave no room for a ring.
static bool isTooLargeToPipeline(const MmaOp &Product) {
  constexpr unsigned MostStageBytes = 48 * 1024;
  const TileType *A = tileType(Product.a()), *B = tileType(Product.b());
  return is_contained({Format::F32, Format::F64}, Product.format(0)) &&
         (A->size() + B->size()) * bytesOf(A->element()) > MostStageBytes;
}

bool becomesOperand(const Value *Tile, unsigned Steps) {
  SmallPtrSet<const Value *, 16> Seen;
  for (std::deque<std::pair<const Value *, unsigned>> Next = {{Tile, Steps}}; !Next.empty();
       Next.pop_front())
    for (const auto [From, Left] = Next.front(); const Use &U : From->uses()) {
      const User *To = U.getUser();
      if (const auto *Product = dyn_cast<MmaOp>(To);
          Product && U.getOperandNo() < 2 && !isTooLargeToPipeline(*Product))
        return true;
      // A small tile that is repeated over the operand is not its source.
      const bool IsFree =
          isa<PermuteOp, ReshapeOp>(To) ||
          (isa<BroadcastOp>(To) && Left != 0 && tileType(To)->size() <= 4 * tileType(From)->size());
      if ((IsFree || (Left != 0 && isa<MapOp, ConcatOp>(To))) && Seen.insert(To).second)
        Next.emplace_back(To, Left - !IsFree);
    }
  return false;
}

SharedType *aliasType(const Instruction &Change, const SharedType &Source) {
  const ArrayRef<unsigned> From = Source.shape(), To = shapeOf(&Change);
  SharedType *Alias = nullptr;
  if (const auto *Permute = dyn_cast<PermuteOp>(&Change); Permute && To.size() == 2)
    Alias = SharedType::swizzled(tileType(Permute), Permute->sourceAxis(Source.inner()));
  if (isa<ReshapeOp>(Change) && To.size() == 2 && Source.inner() == From.size() - 1 &&
      From.back() == To.back())
    Alias = SharedType::swizzled(tileType(&Change), 1);
  return Alias && Alias->swizzle() == Source.swizzle() ? Alias : nullptr;
}

/// Whether a product's two operands cannot both lie in shared memory, so that the first has to come
/// from registers.
static bool overflowsSharedMemory(const MmaOp &Product) {
  const auto Bytes = [](const Value *Tile) {
    return tileType(Tile)->size() * bytesOf(tileType(Tile)->element());
  };
  // A tile and its transpose are the same bytes.
  const auto Source = [](const Value *Tile) {
    while (isa<PermuteOp, ReshapeOp>(Tile))
      Tile = cast<TileOp>(Tile)->operand(0);
    return Tile;
  };
  return Source(Product.a()) != Source(Product.b()) &&
         Bytes(Product.a()) + Bytes(Product.b()) > Target::of(*Product.getFunction()).sharedBytes();
}

SharedType *fetchedAs(const Value *Tile) {
  if (isa<PermuteOp, ReshapeOp>(Tile)) {
    const SharedType *Source = fetchedAs(cast<TileOp>(Tile)->operand(0));
    return Source ? aliasType(*cast<Instruction>(Tile), *Source) : nullptr;
  }
  const auto *Load = dyn_cast<LoadOp>(Tile);
  if (!Load || shapeOf(Load).size() < 2 || any_of(Load->users(), [&](const User *To) {
        const auto *Product = dyn_cast<MmaOp>(To);
        return Product && Product->a() == Load && overflowsSharedMemory(*Product);
      }))
    return nullptr;
  SharedType *Place =
      SharedType::swizzled(Load->tile(), contiguousAxis(*Load).value_or(shapeOf(Load).size() - 1));
  if (Streamed.isOn(*Load))
    return Place;
  auto IsAlias = [&](const User *Change) { return aliasType(*cast<Instruction>(Change), *Place); };
  // An operand that is computed from a load is worth the detour only if that makes it asynchronous.
  return isDense(*Load) && Place->swizzle() &&
                 (shapeOf(Load).size() == 2 || all_of(Load->users(), IsAlias)) &&
                 becomesOperand(Load, movesWholeVectors(*Load) ? MostOperandSteps : 0)
             ? Place
             : nullptr;
}

/// Whether a thread would update a run of neighbours one by one. The L2 cache takes a turn for each
/// sector that an instruction touches, so that costs far more than a change of layout.
static bool scattersUpdates(const Value *Op, const Layout &Held) {
  const auto *Atomic = dyn_cast<AtomicOp>(Op);
  const std::optional<unsigned> Inner = Atomic ? contiguousAxis(*Atomic) : std::nullopt;
  return Inner && movedShape(*Atomic)[*Inner] >= WarpSize &&
         std::min(Held.run(*Inner), movedShape(*Atomic)[*Inner]) > 2 * vectorRun(*Atomic);
}

namespace {
class Planner {
public:
  Planner(Function &Variant, unsigned Warps) : Warps(Warps), Multiplies(hasProducts(Variant)) {
    for (BasicBlock *Block : ReversePostOrderTraversal(&Variant))
      for (Instruction &I : *Block)
        if (!workShape(I).empty() && !isRecomputed(I)) {
          Ops.push_back(&I);
          Planned.insert(&I);
        }
  }

  LayoutPlan run() && {
    const auto Products =
        to_vector(map_range(make_filter_range(Ops, IsaPred<MmaOp>), CastTo<MmaOp>));
    const bool IsChained =
        any_of(Products, [](const MmaOp *Op) { return becomesOperand(Op, MostOperandSteps); }) ||
        any_of(Ops, IsaPred<ReduceOp>);
    for (const MmaOp *Product : Products)
      offer(Product, engineOf(*Product).accumulator(*Product, Warps, IsChained));
    spread();

    for (const MmaOp *Product : Products) {
      const std::optional<Layout> Factor =
          engineOf(*Product).registerFactor(*Product, Plan[Product]);
      if (Factor && (!Factor->replicaMask() || overflowsSharedMemory(*Product)) &&
          !fetchedAs(Product->a()))
        offer(Product->a(), *Factor);
      if (Product->isScaled() && keepsScalesInRegisters(*Product))
        for (const unsigned Side : {0, 1})
          offer(Product->scale(Side), scaleLayout(Side, Plan[Product]));
    }
    spread();

    for (const Instruction *Op : Ops)
      if (keepsAxes(*Op))
        offer(Op, naturalLayout(*Op, Warps));
    spread();

    // What only moves elements about comes last, as it can take any layout at the same cost.
    std::multimap<std::tuple<bool, unsigned, bool>, const Instruction *, std::greater<>>
        LargestFirst;
    for (const Instruction *Op : Ops)
      LargestFirst.emplace(std::tuple(!onlyMoves(firstPart(*Op)) && !isa<PutOp>(Op),
                                      product_of(workShape(*Op)),
                                      isa<AccessOp>(firstPart(*Op)) && !isDetoured(*Op)),
                           Op);
    for (const Instruction *Op : make_second_range(LargestFirst))
      if (!Plan.contains(Op)) {
        offer(Op, naturalLayout(*Op, Warps));
        spread();
      }
    return std::move(Plan);
  }

private:
  /// Whether a tile comes from scalars and coordinates alone.
  bool isRecomputed(const Instruction &I) const {
    return isa<SplatOp, IotaOp, MapOp, BroadcastOp, ReshapeOp, PermuteOp, ExtractOp>(I) &&
           none_of(I.operands(), [&](const Value *Operand) { return Planned.contains(Operand); });
  }

  void offer(const Value *Op, const Layout &Wanted) {
    if (Planned.contains(Op) && Plan.try_emplace(cast<Instruction>(Op), Wanted).second)
      Queue.push_back(cast<Instruction>(Op));
  }

  /// Layouts that repeat a tile in many threads wait, in case a leaner one reaches it.
  void spread() {
    for (size_t Taken = 0; spreadLean(), Taken < Repeating.size(); ++Taken)
      offer(Repeating[Taken].first, Repeating[Taken].second);
    Repeating.clear();
  }

  void spreadLean() {
    for (; Next < Queue.size(); ++Next) {
      const Instruction *Op = Queue[Next];
      const Layout Own = Plan[Op];
      auto Pass = [&](const Value *To, const std::optional<Layout> &Wanted) {
        if (!Wanted || !Planned.contains(To) || scattersUpdates(To, *Wanted))
          return;
        const ArrayRef<unsigned> Extents = workShape(*cast<Instruction>(To));
        const bool Repeats = exceedsShare(*Wanted, Extents);
        // A layout that suits a small tile can be a poor one for a larger.
        if (product_of(Extents) > product_of(workShape(*Op)) && (Wanted->replicaMask() || Repeats))
          return;
        if (!Repeats || Multiplies)
          offer(To, *Wanted);
        else if (!isa<ScanOp>(To))
          Repeating.emplace_back(To, *Wanted);
      };
      for (const Use &U : Op->operands())
        if (isTied(U))
          Pass(U, operandLayout(*Op, Own));
      for (const Use &U : Op->uses())
        if (isTied(U) && Planned.contains(U.getUser()))
          Pass(U.getUser(), resultLayout(*cast<Instruction>(U.getUser()), Own));
        else if (isa<PutOp>(U.getUser()) && U.getOperandNo() != 0)
          Pass(U.getUser()->getOperand(3 - U.getOperandNo()), Own);
    }
  }

  const unsigned Warps;
  const bool Multiplies;
  SmallVector<std::pair<const Value *, Layout>, 0> Repeating;
  SmallVector<const Instruction *> Ops, Queue;
  SmallPtrSet<const Value *, 32> Planned;
  size_t Next = 0;
  LayoutPlan Plan;
};
} // namespace

LayoutPlan planLayouts(Function &Variant, unsigned Warps) { return Planner(Variant, Warps).run(); }

} // namespace tilec
