//===- Streams.cpp - Loads that are worth fetching ahead ------------------===//
//
// Small tiles hide their latency behind other blocks. A block whose tile fills its registers has
// the multiprocessor to itself, and memory would rest while it computes.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Accesses.h"
#include "Analysis/ProgramOrder.h"
#include "Analysis/Recompute.h"
#include "Layout/Assign.h"
#include "Target/Target.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned LeastStreamedBytes = 32 * 1024;
/// A kernel that folds columns often has too few blocks to hide anything behind each other.
static constexpr unsigned LeastColumnBytes = 4 * 1024;

/// Asynchronous copies pad with zeros, so any other padding is put in afterwards.
static void padAfterwards(LoadOp &Load) {
  IRBuilder<> B(Load.getNextNode());
  Value *Padding = Load.padding();
  const SmallVector<Use *> Uses = to_vector(make_pointer_range(Load.uses()));
  Load.setArgOperand(2, Constant::getNullValue(Padding->getType()));
  SmallVector<Value *> Inputs = {&Load, Padding};
  // Asking for each vector, and not for each element, saves most of the comparisons.
  const unsigned Run = endsRagged(Load, vectorRun(Load)) ? 1 : vectorRun(Load);
  const unsigned Inner = *contiguousAxis(Load);
  for (const AccessAxis &Axis : Load.axes()) {
    const unsigned Extent = Axis.TileAxis < 0 ? 1 : shapeOf(&Load)[Axis.TileAxis];
    auto InTile = [&](Value *Bound) {
      Value *Above =
          B.CreateBinaryIntrinsic(Intrinsic::smax, B.CreateSub(Bound, Axis.Offset), B.getInt64(0));
      return B.CreateTrunc(B.CreateBinaryIntrinsic(Intrinsic::smin, Above, B.getInt64(Extent)),
                           B.getInt32Ty());
    };
    Value *Place = B.getInt32(0);
    if (Axis.TileAxis >= 0)
      Place = IotaOp::create(B, TileType::get(B.getInt32Ty(), shapeOf(&Load)),
                             {B.getInt32(Axis.TileAxis)});
    Inputs.append({Place, B.getInt32(Axis.TileAxis == static_cast<int>(Inner) ? -Run : -1),
                   InTile(Axis.Begin), InTile(Axis.End)});
  }
  Inputs.push_back(Load.mask());
  Value *Padded =
      createMap(B, Padding->getType(), Inputs, [](IRBuilderBase &In, ArrayRef<Value *> X) {
        Value *Keep = X.back();
        for (ArrayRef<Value *> Axis = X.drop_front(2).drop_back(); !Axis.empty();
             Axis = Axis.drop_front(4)) {
          Value *At = In.CreateAnd(Axis[0], Axis[1]);
          Keep = In.CreateAnd({Keep, In.CreateICmpSGE(At, Axis[2]), In.CreateICmpSLT(At, Axis[3])});
        }
        return In.CreateSelect(Keep, X[0], X[1]);
      });
  for (Use *U : Uses)
    U->set(Padded);
}

void markGatheredOperands(Function &Variant, unsigned Warps) {
  const Aliasing Aliases(Variant);
  for (LoadOp *Load : collect<LoadOp>(Variant))
    if (shapeOf(Load).size() == 2 && !isDense(*Load) && movesWholeVectors(*Load) &&
        canCopyAsynchronously(*Load) && becomesOperand(Load, MostOperandSteps) &&
        SharedType::swizzled(Load->tile(), *contiguousAxis(*Load))->swizzle() &&
        all_of(make_filter_range(Load->operands(), isTile), [&](Value *Indices) {
          return canRecompute(Indices, copyLayout(*Load, Warps), Aliases);
        }))
      Streamed.set(*Load);
}

void markStreamedLoads(Function &Variant) {
  if (any_of(instructions(Variant), IsaPred<MmaOp>))
    return;
  const DominatorTree Dominators(Variant);
  const LoopInfo Loops(Dominators);
  const Aliasing Aliases(Variant);
  const ProgramOrder Order(Variant, Aliases);
  // Two stages must fit, and leave a little for reductions.
  unsigned Room = Target::of(Variant).sharedBytes() / 2 - 2048;
  for (LoadOp *Load : collect<LoadOp>(Variant)) {
    const Loop *L = Loops.getLoopFor(Load->getParent());
    if (!L || !L->isInnermost() || shapeOf(Load).size() != 2 || !isDense(*Load) ||
        !movesWholeVectors(*Load))
      continue;
    const unsigned Bytes = Load->tile()->size() * elementBytes(*Load);
    const bool Moves = any_of(
        Load->axes(), [&](const AccessAxis &Axis) { return !L->isLoopInvariant(Axis.Offset); });
    const bool FoldsColumns = any_of(collect<ReduceOp>(Variant), [&](const ReduceOp *Reduce) {
      return shapeOf(Reduce->source()) == shapeOf(Load) &&
             Reduce->axis() != contiguousAxis(*Load) && shapeOf(Load)[Reduce->axis()] > 1;
    });
    if (Bytes < (FoldsColumns ? LeastColumnBytes : LeastStreamedBytes) || Bytes > Room || !Moves ||
        !Order.mayRunAhead(*Load))
      continue;
    Room -= Bytes;
    Streamed.set(*Load);
    if (const auto *Padding = dyn_cast<Constant>(Load->padding());
        !Padding || !Padding->isNullValue())
      padAfterwards(*Load);
  }
}

} // namespace tilec
