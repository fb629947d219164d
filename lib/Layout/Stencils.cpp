//===- Stencils.cpp - Overlapping windows that share their loads ----------===//
//
// Loads that differ by small constant offsets first become parts of one larger load. Then each tile
// that such parts are cut from is held in patches: an axis of N + halo elements becomes two, of
// N / P and P + halo, and threads divide only the first. Neighbouring patches overlap, so each has
// its own halo, and a part is a choice among a thread's own registers:
//
//   load 36 x 68  ->  extract 32 x 64 at (1, 2)
//   load 4 x 12 x 16 x 8  ->  extract 4 x 8 x 16 x 4 at (0, 1, 0, 2)  ->  reshape 32 x 64
//
// The first-level cache serves the halos, so this needs no shared memory and no barrier.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Accesses.h"
#include "Analysis/ScalarFunctions.h"
#include "IR/CollectiveOps.h"
#include "IR/Variant.h"
#include "Layout/Assign.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <map>
#include <numeric>

using namespace llvm;

namespace tilec {

static constexpr unsigned MostHalo = 16, MostRank = 3, MostRegisters = 256, MostWindowBytes = 32768;

namespace {
/// An offset as a sum of unknown terms and a constant.
struct Sum {
  std::map<const Value *, int> Terms;
  int64_t Constant = 0;

  explicit Sum(const Value *Offset) { add(Offset, 1, 8); }

  uint64_t divisor() const {
    uint64_t Divisor = 0;
    for (const Value *Term : make_first_range(Terms))
      Divisor = std::gcd(Divisor, knownDivisor(Term));
    return Divisor;
  }

private:
  void add(const Value *V, int Sign, unsigned Depth) {
    const auto *Number = dyn_cast<ConstantInt>(V);
    const auto *Step = dyn_cast<BinaryOperator>(V);
    if (Number && Number->getValue().isSignedIntN(32)) {
      Constant += Sign * Number->getSExtValue();
    } else if (isa<SExtInst>(V)) {
      add(cast<SExtInst>(V)->getOperand(0), Sign, Depth);
    } else if (Step && Depth != 0 &&
               is_contained({Instruction::Add, Instruction::Sub}, Step->getOpcode()) &&
               (V->getType()->isIntegerTy(64) || Step->hasNoSignedWrap())) {
      add(Step->getOperand(0), Sign, Depth - 1);
      add(Step->getOperand(1), Step->getOpcode() == Instruction::Add ? Sign : -Sign, Depth - 1);
    } else {
      Terms[V] += Sign;
    }
  }
};

/// Loads that differ only in their offsets, with how far each lies from the first along each axis.
struct Windows {
  SmallVector<std::pair<LoadOp *, SmallVector<int64_t, 4>>, 0> Members;
  SmallVector<int64_t, 4> Low, High;

  bool admit(LoadOp &Load);
  void merge();
};

/// Rebuilds, in patches, the tiles from which parts of one shape are cut.
class Patches {
public:
  Patches(ArrayRef<unsigned> Part, const Aliasing &Aliases) : Part(Part), Aliases(Aliases) {}

  /// Takes an `extract` of that shape on, if its source comes from loads, element by element.
  void consider(ExtractOp &Extract);
  void run(WarpRange &Warps);

private:
  bool canPatch(Value *Tile, SmallSetVector<Value *, 16> &Seen) const;
  bool choosePatch(WarpRange &Warps);
  Shape patchedShape(const Value *Tile) const;
  Value *patched(Value *Tile);
  Value *patchedLoad(IRBuilderBase &B, LoadOp &Load);

  const Shape Part;
  const Aliasing &Aliases;
  SmallVector<ExtractOp *> Parts;
  SmallSetVector<Value *, 16> Sources;
  /// A patch without its halo, and how many patches there are along each axis.
  Shape Patch, Count;
  DenseMap<Value *, Value *> Done;
};
} // namespace

/// Whether a load may move, and may read more of its view than it was asked to.
static bool canGrow(const LoadOp &Load, const Aliasing &Aliases) {
  return Load.tile() && Load.tile()->rank() <= MostRank && isDense(Load) &&
         contiguousAxis(Load) == Load.tile()->rank() - 1 && Load.owner() != Owner::Unchecked &&
         Aliases.isConstant(Load) && Load.tile()->size() * elementBytes(Load) <= MostWindowBytes;
}

/// The vectors in which a load could move if it started a little earlier, were its view aligned.
static unsigned windowRun(const LoadOp &Load) {
  const AccessAxis Last = Load.axis(Load.rank() - 1);
  uint64_t Run = std::gcd(perVector(elementBytes(Load)), Sum(Last.Offset).divisor());
  if (!Last.isWhole(Load.view(), Load.rank() - 1))
    Run = std::gcd(Run, std::gcd(knownDivisor(Last.Begin), knownDivisor(Last.End)));
  return Run;
}

bool alignsAsWindow(const LoadOp &Load) {
  if (!isDense(Load) || !contiguousAxis(Load) || windowRun(Load) == 1 ||
      hasProducts(*Load.getFunction()))
    return false;
  return count_if(Load.view()->users(), IsaPred<LoadOp>) > 1 ||
         count_if(instructions(*Load.getFunction()), IsaPred<ExtractOp>) > 1;
}

bool Windows::admit(LoadOp &Load) {
  const LoadOp &First = Members.empty() ? Load : *Members.front().first;
  if (Load.getType() != First.getType() || Load.getParent() != First.getParent() ||
      !equal(Load.args(), First.args()))
    return false;
  const ArrayRef<unsigned> Extents = shapeOf(&Load);
  SmallVector<int64_t, 4> Apart(Extents.size());
  Low.resize(Extents.size());
  High.resize(Extents.size());
  for (const auto [Own, Other] : zip(Load.axes(), First.axes())) {
    const Sum X(Own.Offset), Y(Other.Offset);
    const int Axis = Own.TileAxis;
    if (Axis != Other.TileAxis || Own.Begin != Other.Begin || Own.End != Other.End ||
        X.Terms != Y.Terms || (Axis < 0 && X.Constant != Y.Constant))
      return false;
    if (Axis < 0)
      continue;
    const int64_t Distance = Apart[Axis] = X.Constant - Y.Constant;
    if (std::max(High[Axis], Distance) - std::min(Low[Axis], Distance) >
        std::min(MostHalo, Extents[Axis] - 1))
      return false;
  }
  for (auto [Least, Most, Distance] : zip(Low, High, Apart)) {
    Least = std::min(Least, Distance);
    Most = std::max(Most, Distance);
  }
  Members.emplace_back(&Load, std::move(Apart));
  return true;
}

void Windows::merge() {
  // Beyond this, a patch would be mostly halo that no window reads.
  constexpr unsigned MostSpread = 8;
  LoadOp &First = *Members.front().first;
  Shape Hull(shapeOf(&First));
  uint64_t Box = 1;
  for (auto [Extent, Least, Most] : zip(Hull, Low, High)) {
    Extent += Most - Least;
    Box *= Most - Least + 1;
  }
  if (Box == 1 || Box > MostSpread * Members.size() || Box > MostRegisters / 2)
    return;
  IRBuilder<> B(&First);
  SmallVector<AccessAxis, 4> Axes = First.axes();
  for (AccessAxis &Axis : Axes)
    if (Axis.TileAxis >= 0)
      Axis.Offset = B.CreateAdd(Axis.Offset, B.getInt64(Low[Axis.TileAxis]));
  Value *Whole = createAccess(B, LoadOp::Name, TileType::get(First.tile()->element(), Hull), First,
                              First.padding(), Axes);
  for (const auto &[Load, Apart] : Members) {
    SmallVector<Value *> Operands = {Whole};
    for (const auto [Distance, Least] : zip(Apart, Low))
      Operands.push_back(B.getInt32(Distance - Least));
    B.SetInsertPoint(Load);
    Load->replaceAllUsesWith(ExtractOp::create(B, Load->getType(), Operands));
  }
}

static bool hasConstantOffsets(const ExtractOp &Extract) {
  return all_of(drop_begin(Extract.args()), IsaPred<ConstantInt>);
}

bool Patches::canPatch(Value *Tile, SmallSetVector<Value *, 16> &Seen) const {
  if (!isTile(Tile) || Sources.contains(Tile) || !Seen.insert(Tile))
    return true;
  if (any_of(zip(shapeOf(Tile), Part), [](const auto &Each) {
        const auto [Whole, Own] = Each;
        return Whole - Own > std::min(MostHalo, Own - 1);
      }))
    return false;
  if (const auto *Load = dyn_cast<LoadOp>(Tile))
    return canGrow(*Load, Aliases);
  if (const auto *Extract = dyn_cast<ExtractOp>(Tile))
    return hasConstantOffsets(*Extract) && canPatch(Extract->source(), Seen);
  if (const auto *Map = dyn_cast<MapOp>(Tile))
    return isTotal(*Map->function()) &&
           all_of(Map->inputs(), [&](Value *Input) { return canPatch(Input, Seen); });
  return isa<SplatOp>(Tile);
}

void Patches::consider(ExtractOp &Extract) {
  SmallSetVector<Value *, 16> Seen;
  if (Extract.use_empty() || shapeOf(&Extract) != ArrayRef(Part) || !canPatch(&Extract, Seen))
    return;
  Parts.push_back(&Extract);
  Sources.insert_range(Seen);
}

Shape Patches::patchedShape(const Value *Tile) const {
  Shape Extents;
  for (const auto [Axis, Extent] : enumerate(shapeOf(Tile)))
    Extents.append({Count[Axis], Patch[Axis] + Extent - Part[Axis]});
  return Extents;
}

static unsigned runOf(const LoadOp &Load) { return std::min(windowRun(Load), viewRun(Load)); }

bool Patches::choosePatch(WarpRange &Warps) {
  const unsigned Inner = Part.size() - 1;
  Shape Halo(Part.size());
  unsigned Run = 1, Bytes = 0;
  for (const Value *Source : Sources)
    if (const auto *Load = dyn_cast<LoadOp>(Source)) {
      for (auto [Most, Whole, Own] : zip(Halo, shapeOf(Load), Part))
        Most = std::max(Most, Whole - Own);
      Run = std::max(Run, runOf(*Load));
      Bytes = std::max(Bytes, elementBytes(*Load));
    }
  if (Parts.size() < 2 || Bytes == 0)
    return false;

  const Shape Padded = map_to_vector<4>(Part, [](unsigned Extent) { return bit_ceil(Extent); });
  const bool HasRows = any_of(drop_end(Halo), [](unsigned Width) { return Width != 0; });
  for (unsigned Elements = Bytes < 4 ? 32 : Bytes == 4 ? 16 : 8; Elements != 0; Elements /= 2) {
    WarpRange Choice = Warps;
    Choice.aimFor(product_of(Padded) / Elements);
    const unsigned Share = divideCeil(product_of(Padded), Choice.Most * WarpSize);
    const unsigned Size = std::min(Elements, Share);
    // A vector along the rows, and then as square as it can be.
    Patch.assign(Part.size(), 1);
    Patch[Inner] = std::min({Run, HasRows ? 4U : 8U, Size, Padded[Inner]});
    for (unsigned Round = 0; Round < Log2_32(Size); ++Round)
      for (const unsigned Axis : reverse(seq(Inner)))
        if (Halo[Axis] != 0 && Patch[Axis] < Padded[Axis] && product_of(Patch) < Size)
          Patch[Axis] *= 2;
    unsigned Registers = Share / product_of(Patch);
    Count.clear();
    for (const auto [Extent, Own, Width] : zip(Padded, Patch, Halo)) {
      Count.push_back(Extent / Own);
      Registers *= Own + Width;
    }
    if (Registers * divideCeil(Bytes, 4) <= MostRegisters) {
      Warps = Choice;
      return true;
    }
  }
  return false;
}

Value *Patches::patchedLoad(IRBuilderBase &B, LoadOp &Load) {
  // It starts and ends at whole vectors, and is then cut down.
  const unsigned Run = std::min(runOf(Load), Patch.back());
  SmallVector<AccessAxis, 4> Axes = Load.axes();
  const unsigned Lead = Sum(Axes.back().Offset).Constant & (Run - 1);
  Axes.back().Offset = B.CreateAnd(Axes.back().Offset, -int64_t{Run});
  const Shape Wanted = patchedShape(&Load);
  Shape Extents = Wanted;
  Extents.back() = alignTo(Extents.back() + Lead, Run);
  for (AccessAxis &Axis : Axes) {
    if (Axis.TileAxis < 0)
      continue;
    const unsigned Own = std::exchange(Axis.TileAxis, 2 * Axis.TileAxis + 1);
    Value *Number =
        IotaOp::create(B, TileType::get(B.getInt32Ty(), Extents), {B.getInt32(2 * Own)});
    Axis.Index =
        createMap(B, B.getInt32Ty(), {Number}, [&](IRBuilderBase &In, ArrayRef<Value *> X) {
          return In.CreateMul(X[0], In.getInt32(Patch[Own]));
        });
  }
  Type *Element = Load.tile()->element();
  CallInst *Whole =
      createAccess(B, LoadOp::Name, TileType::get(Element, Extents), Load, Load.padding(), Axes);
  constexpr unsigned OddAxes = 0b101010;
  IndexStep.set(*Whole, Run);
  InRegisters.set(*Whole, OddAxes);
  SmallVector<Value *> Operands = {Whole};
  Operands.resize(Extents.size(), B.getInt32(0));
  Operands.push_back(B.getInt32(Lead));
  return ExtractOp::create(B, TileType::get(Element, Wanted), Operands);
}

Value *Patches::patched(Value *Tile) {
  if (!isTile(Tile))
    return Tile;
  if (Value *Known = Done.lookup(Tile))
    return Known;
  auto &Op = *cast<TileOp>(Tile);
  SmallVector<Value *> Operands;
  for (Value *Operand : Op.args()) {
    if (isa<ExtractOp>(Op) && !isTile(Operand))
      Operands.push_back(ConstantInt::get(Operand->getType(), 0));
    Operands.push_back(patched(Operand));
  }
  IRBuilder<> B(&Op);
  Value *New =
      isa<LoadOp>(Op)
          ? patchedLoad(B, cast<LoadOp>(Op))
          : createOp(B, opName(&Op), Effect::None,
                     TileType::get(tileType(Tile)->element(), patchedShape(Tile)), Operands);
  return Done[Tile] = New;
}

void Patches::run(WarpRange &Warps) {
  if (!choosePatch(Warps))
    return;
  explain(*Parts.front(), formatv("these windows share their loads, in patches of {0:$[ x ]}",
                                  iterator_range(Patch)));
  const Shape Padded = map_to_vector<4>(Part, [](unsigned Extent) { return bit_ceil(Extent); });
  const auto Patched = map_to_vector(Parts, [&](ExtractOp *Extract) { return patched(Extract); });
  for (const auto [Extract, New] : zip(Parts, Patched)) {
    IRBuilder<> B(Extract);
    SmallVector<Value *> Operands = {
        ReshapeOp::create(B, TileType::get(tileType(New)->element(), Padded), {New})};
    Operands.append(Part.size(), B.getInt32(0));
    Extract->replaceAllUsesWith(
        Padded == Part ? Operands.front() : ExtractOp::create(B, Extract->getType(), Operands));
  }
}

void shareWindows(Function &Variant, WarpRange &Warps) {
  const Aliasing Aliases(Variant);
  SmallVector<Windows, 0> Groups;
  for (LoadOp *Load : collect<LoadOp>(Variant))
    if (canGrow(*Load, Aliases) &&
        none_of(Groups, [&](Windows &Each) { return Each.admit(*Load); }))
      Groups.emplace_back().admit(*Load);
  for_each(Groups, std::mem_fn(&Windows::merge));
  deleteDeadCode(Variant);

  // The smallest parts come first, as theirs are the sources with the widest halos.
  SmallVector<Shape> Shapes;
  for (const ExtractOp *Extract : collect<ExtractOp>(Variant))
    if (const Shape Part(shapeOf(Extract));
        product_of(Part) >= 2 * WarpSize && Part.size() <= MostRank && !is_contained(Shapes, Part))
      Shapes.push_back(Part);
  sort(Shapes, [](const Shape &A, const Shape &B) {
    return std::pair(product_of(A), A) < std::pair(product_of(B), B);
  });
  for (const Shape &Part : Shapes) {
    Patches Stencil(Part, Aliases);
    for (ExtractOp *Extract : collect<ExtractOp>(Variant))
      Stencil.consider(*Extract);
    Stencil.run(Warps);
    deleteDeadCode(Variant);
  }
}

} // namespace tilec
