//===- Accesses.cpp - What the GPU stages know of global accesses ---------===//

#include "Analysis/Accesses.h"
#include "Analysis/ScalarFunctions.h"
#include "IR/CollectiveOps.h"
#include "IR/Kernel.h"
#include "IR/Variant.h"

#include "llvm/IR/PatternMatch.h"
#include <numeric>

using namespace llvm;

namespace tilec {

static uint64_t divisorOf(const Value *V, SmallVectorImpl<const Value *> &Path) {
  constexpr unsigned DepthLimit = 8;
  constexpr uint64_t Enough = 1 << 20;
  if (const auto *Number = dyn_cast<ConstantInt>(V))
    return Number->getValue().abs().getLimitedValue();
  // Round a loop, a value keeps the divisor that everything else gives it.
  if (is_contained(Path, V))
    return 0;
  const auto *I = dyn_cast<Instruction>(V);
  if (const auto *Given = dyn_cast<TileOp>(V); Given && MultipleOf.isOn(*Given))
    return MultipleOf.of(*Given);
  if (!I || Path.size() == DepthLimit)
    return 1;

  Path.push_back(V);
  auto Of = [&](unsigned Operand) { return divisorOf(I->getOperand(Operand), Path); };
  auto Times = [&](uint64_t A, uint64_t B) { return A > Enough ? A : B > Enough ? B : A * B; };
  uint64_t Divisor = 1;
  if (I->getOpcode() == Instruction::Mul) {
    Divisor = Times(Of(0), Of(1));
  } else if (I->getOpcode() == Instruction::Shl) {
    const auto *Shift = dyn_cast<ConstantInt>(I->getOperand(1));
    Divisor = Times(Of(0), Shift ? uint64_t{1} << Shift->getLimitedValue(20) : 1);
  } else if (I->getOpcode() == Instruction::Add || I->getOpcode() == Instruction::Sub ||
             isa<MinMaxIntrinsic>(I)) {
    Divisor = std::gcd(Of(0), Of(1));
  } else if (I->getOpcode() == Instruction::And) {
    const uint64_t Left = Of(0), Right = Of(1);
    Divisor = Left && Right ? std::max(Left & -Left, Right & -Right) : 0;
  } else if (isa<SelectInst>(I)) {
    Divisor = std::gcd(Of(1), Of(2));
  } else if (isa<SExtInst, ZExtInst, TruncInst>(I)) {
    Divisor = Of(0);
  } else if (isa<PHINode>(I)) {
    Divisor = 0;
    for (unsigned Incoming = 0; Incoming < I->getNumOperands() && Divisor != 1; ++Incoming)
      Divisor = std::gcd(Divisor, Of(Incoming));
  }
  Path.pop_back();

  // Wrapping keeps only powers of two. An i64 that wraps lies outside every view anyway.
  const auto *Arithmetic = dyn_cast<OverflowingBinaryOperator>(I);
  const bool MayWrap =
      isa<ZExtInst, TruncInst>(I) ||
      (Arithmetic && !Arithmetic->hasNoSignedWrap() && !I->getType()->isIntegerTy(64));
  return MayWrap ? Divisor & -Divisor : Divisor;
}

uint64_t knownDivisor(const Value *V) {
  SmallVector<const Value *> Path;
  return divisorOf(V, Path);
}

ArrayRef<unsigned> movedShape(const AccessOp &Access) {
  return shapeOf(Access.getType()->isVoidTy() ? Access.operand(2) : &Access);
}

unsigned elementBytes(const AccessOp &Access) { return bytesOf(Access.view()->type()->element()); }

bool isDense(const AccessOp &Access) {
  return !isTile(Access.mask()) &&
         none_of(Access.axes(), [](const AccessAxis &Axis) { return Axis.Index; });
}

std::optional<unsigned> contiguousAxis(const AccessOp &Access) {
  const AccessAxis Last = Access.axis(Access.rank() - 1);
  if (Last.TileAxis < 0 || (Last.Index && !IndexStep.isOn(Access)))
    return std::nullopt;
  return Last.TileAxis;
}

bool isReduction(const AtomicOp &Atomic) {
  return Atomic.kind() == AtomicKind::Add && Atomic.order() == MemoryOrder::Relaxed &&
         Atomic.use_empty();
}

unsigned alignedRun(const AccessOp &Access) {
  const std::optional<unsigned> Inner = contiguousAxis(Access);
  if (!Inner || (isa<AtomicOp>(Access) && !isReduction(cast<AtomicOp>(Access))))
    return 1;
  const AccessAxis Last = Access.axis(Access.rank() - 1);
  uint64_t Run = std::gcd(perVector(elementBytes(Access)), movedShape(Access)[*Inner]);
  if (Last.Index)
    Run = std::gcd(Run, IndexStep.of(Access));
  Run = std::gcd(Run, knownDivisor(Last.Offset));
  if (const Value *Place = isa<CopyOp>(Access) ? Access.operand(2) : &Access; isShared(Place))
    Run = std::gcd(Run, sharedType(Place)->longestRun());
  if (!Last.isWhole(Access.view(), Access.rank() - 1))
    Run = std::gcd(Run, std::gcd(knownDivisor(Last.Begin), knownDivisor(Last.End)));
  return Run;
}

unsigned viewRun(const AccessOp &Access) {
  const Function &Variant = *Access.getFunction();
  return is_contained(alignedViews(Variant), Access.view()->argument())
             ? longestRun(Variant, elementBytes(Access))
             : 1;
}

unsigned vectorRun(const AccessOp &Access) { return std::min(alignedRun(Access), viewRun(Access)); }

bool mayEndWithin(const AccessOp &Access, unsigned Run) {
  return knownDivisor(Access.axis(Access.rank() - 1).End) % Run != 0;
}

bool endsRagged(const AccessOp &Access, unsigned Run) {
  return isRagged(*Access.getFunction()) && mayEndWithin(Access, Run);
}

/// Whether lowering gives all the elements of a line along an axis one and the same register.
static bool isConstantAlong(const Value *V, unsigned Axis, unsigned Depth = 8) {
  if (!V || !isTile(V) || isa<SplatOp>(V))
    return true;
  if (const auto *Iota = dyn_cast<IotaOp>(V))
    return Iota->axis() != Axis;
  if (const auto *Broadcast = dyn_cast<BroadcastOp>(V))
    return shapeOf(Broadcast->source())[Axis] == 1;
  const auto *Map = dyn_cast<MapOp>(V);
  return Map && Depth != 0 && isTotal(*Map->function()) &&
         all_of(Map->inputs(), [&](const Value *X) { return isConstantAlong(X, Axis, Depth - 1); });
}

bool canCopyAsynchronously(const AccessOp &Load) {
  const auto *Padding = dyn_cast<Constant>(Load.operand(2));
  const unsigned Run = vectorRun(Load);
  if (!Padding || !Padding->isNullValue() || !is_contained({4U, 8U, 16U}, Run * elementBytes(Load)))
    return false;
  const std::optional<unsigned> Inner = contiguousAxis(Load);
  return isDense(Load) || (Inner && isConstantAlong(Load.mask(), *Inner) &&
                           all_of(Load.axes(), [&](const AccessAxis &Axis) {
                             return isConstantAlong(Axis.Index, *Inner);
                           }));
}

Layout copyLayout(const AccessOp &Load, unsigned Warps) {
  // A thread's run stays whole even if that leaves other threads idle.
  Shape Runs(movedShape(Load));
  if (Runs.empty())
    Runs = {1};
  const unsigned Inner = contiguousAxis(Load).value_or(Runs.size() - 1), Run = vectorRun(Load);
  Runs[Inner] /= Run;
  Layout Held = Layout::coalesced(Runs, Inner, 1, Warps);
  for (CoordinateBit &Supplied : Held.Bits)
    Supplied.Bit += Supplied.isOn(Inner) ? Log2_32(Run) : 0;
  return Held;
}

SmallVector<unsigned, 2> slicedAxes(const AccessOp &Access) {
  SmallVector<unsigned, 2> Sliced;
  for (const auto [Index, Axis] : enumerate(Access.axes()))
    if (Axis.TileAxis >= 0 && !Axis.isWhole(Access.view(), Index))
      Sliced.push_back(Index);
  return Sliced;
}

/// Whether a tile lies wholly on one side of its window's start.
static bool clearsBegin(const AccessAxis &Axis, unsigned Extent) {
  using namespace PatternMatch;
  Value *Distance = nullptr;
  return match(Axis.Begin, m_Zero()) || Axis.Offset == Axis.Begin ||
         (match(Axis.Offset, m_c_Add(m_Specific(Axis.Begin), m_Value(Distance))) &&
          knownDivisor(Distance) % Extent == 0);
}

StringRef whyNoTensorMap(const AccessOp &Access) {
  constexpr unsigned MostAxes = 5, LongestBox = 256;
  if (Access.view()->isList())
    return "its view is an entry of a list";
  if (!isDense(Access))
    return "it has a tile of indices or a tile for a mask";
  if (!movesWholeVectors(Access) || elementBytes(Access) > 8)
    return "its offset, slice or width on the view's last axis may not be a multiple of 16 bytes";
  const ArrayRef<unsigned> Extents = movedShape(Access);
  const SmallVector<unsigned, 2> Sliced = slicedAxes(Access);
  if (Access.rank() + Sliced.size() > MostAxes)
    return "its view has more than five axes, of which each sliced one counts twice";
  if (!all_of(Sliced, [&](unsigned Index) {
        return clearsBegin(Access.axis(Index), Extents[Access.axis(Index).TileAxis]);
      }))
    return "its tile may cross the start of a slice";
  SmallVector<int> Order;
  for (const AccessAxis &Axis : Access.axes())
    if (Axis.TileAxis >= 0)
      Order.push_back(Axis.TileAxis);
  if (Order.size() != Extents.size() || Order.size() < 2 ||
      (Order.size() > 2 && (!is_sorted(Order) || *max_element(Extents.drop_back()) > LongestBox)))
    return "its tile is not a box of the view's axes, in their order";
  return "";
}

SharedType *stagingPiece(const AccessOp &Store, const Layout &Held) {
  const ArrayRef<unsigned> Extents = movedShape(Store);
  if (Extents.size() < 2 || !isDense(Store) || !contiguousAxis(Store) ||
      VectorBytes % elementBytes(Store) != 0 || Held.replicaMask())
    return nullptr;
  // A piece has two axes. The outer is the other one that a warp's lanes span, if they span one.
  const unsigned Inner = *contiguousAxis(Store), Bytes = elementBytes(Store);
  unsigned Outer = Inner == 0 ? 1 : Inner - 1;
  for (const unsigned Axis : seq(Extents.size()))
    Outer = Axis != Inner && Held.lanes().span(Axis) > 1 ? Axis : Outer;
  auto WithinWarp = [&](unsigned Axis) {
    return std::min(Held.warps().run(Axis), evenPart(Extents[Axis]));
  };
  Shape Piece(Extents.size(), 1);
  Piece[Inner] =
      std::min({WithinWarp(Inner), 128 / Bytes, StagingBytes / (Held.lanes().span(Outer) * Bytes)});
  Piece[Outer] = std::min(WithinWarp(Outer), StagingBytes / (Piece[Inner] * Bytes));
  for (const unsigned Axis : seq(Extents.size()))
    if (Piece[Axis] < Held.lanes().span(Axis) || Extents[Axis] % Held.span(Axis) != 0)
      return nullptr;
  SharedType *Buffer = SharedType::swizzled(TileType::get(Store.tile()->element(), Piece), Inner);
  return Buffer->swizzle() ? Buffer : nullptr;
}

static bool hasOrder(const AccessOp &Access, MemoryOrder Order) {
  const auto *Atomic = dyn_cast<AtomicOp>(&Access);
  return Atomic && is_contained({Order, MemoryOrder::AcquireRelease}, Atomic->order());
}
bool acquires(const AccessOp &Access) { return hasOrder(Access, MemoryOrder::Acquire); }
bool releases(const AccessOp &Access) { return hasOrder(Access, MemoryOrder::Release); }

Aliasing::Aliasing(Function &Kernel) {
  if (!Kernel.hasFnAttribute(SeparateAttribute))
    Pairs = readRecord(Kernel).MayAlias;
  for (const AccessOp *Access : collect<AccessOp>(Kernel)) {
    if (Access->writes())
      Written.insert(Access->view()->argument());
    Acquires |= acquires(*Access);
  }
}

bool Aliasing::mayAlias(unsigned First, unsigned Second) const {
  return First == Second || is_contained(Pairs, std::pair(First, Second)) ||
         is_contained(Pairs, std::pair(Second, First));
}

bool Aliasing::mayAlias(const AccessOp &First, const AccessOp &Second) const {
  return mayAlias(First.view()->argument(), Second.view()->argument());
}

bool Aliasing::isConstant(const AccessOp &Access) const {
  // After an acquire, an unchecked view may show what another kernel has written meanwhile.
  if (Acquires && Access.owner() == Owner::Unchecked)
    return false;
  return none_of(Written, [&](unsigned View) { return mayAlias(View, Access.view()->argument()); });
}

} // namespace tilec
