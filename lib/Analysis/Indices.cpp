//===- Indices.cpp - Gathers that walk along memory -----------------------===//

#include "Analysis/Indices.h"
#include "Analysis/Accesses.h"
#include "IR/Variant.h"

#include <numeric>

using namespace llvm;

namespace tilec {

namespace {
/// By how much an element exceeds its neighbour along an axis.
enum class Step : uint8_t { Zero, One, Unknown };

class StepFinder {
public:
  Step along(const Value *Tile, unsigned Axis) {
    if (!Tile || !isTile(Tile) || isa<SplatOp, Constant>(Tile) || shapeOf(Tile)[Axis] == 1)
      return Step::Zero;
    if (Budget-- <= 0)
      return Step::Unknown;
    if (const auto *Iota = dyn_cast<IotaOp>(Tile))
      return Iota->axis() == Axis ? Step::One : Step::Zero;
    if (const auto *Broadcast = dyn_cast<BroadcastOp>(Tile))
      return along(Broadcast->source(), Axis);
    if (const auto *Permute = dyn_cast<PermuteOp>(Tile))
      return along(Permute->source(), Permute->sourceAxis(Axis));
    if (const auto *Reshape = dyn_cast<ReshapeOp>(Tile))
      return along(*Reshape, Axis);
    if (const auto *Phi = dyn_cast<PHINode>(Tile))
      return along(*Phi, Axis);
    const auto *Map = dyn_cast<MapOp>(Tile);
    return Map ? along(*Map, Axis) : Step::Unknown;
  }

private:
  Step along(const ReshapeOp &Reshape, unsigned Axis) {
    const ArrayRef<unsigned> From = shapeOf(Reshape.source());
    const unsigned Stride = product_of(shapeOf(&Reshape).drop_front(Axis + 1));
    for (const auto [Index, Extent] : enumerate(From))
      if (Extent > 1 && product_of(From.drop_front(Index + 1)) == Stride)
        return along(Reshape.source(), Index);
    return Step::Unknown;
  }

  /// Round a loop, indices are taken to keep the step with which they come in.
  Step along(const PHINode &Phi, unsigned Axis) {
    if (!Open.insert(&Phi).second)
      return Step::Unknown;
    Step Found = Step::Unknown;
    for (const Value *Incoming : Phi.incoming_values())
      if (Found == Step::Unknown)
        Found = along(Incoming, Axis);
    Open.erase(&Phi);
    return Found;
  }

  Step along(const MapOp &Map, unsigned Axis) {
    DenseMap<const Value *, Step> Steps;
    bool Varies = false;
    for (const auto [Parameter, Input] : zip(Map.function()->args(), Map.inputs())) {
      const Step Own = along(Input, Axis);
      Steps[&Parameter] = Own;
      Varies |= Own != Step::Zero;
    }
    for (const Instruction &I : Map.function()->front()) {
      auto Of = [&](unsigned Operand) { return Steps.lookup(I.getOperand(Operand)); };
      const unsigned Code = I.getOpcode();
      Step Own = Step::Unknown;
      if (isa<ReturnInst>(I))
        return Of(0);
      if (all_of(seq(I.getNumOperands()), [&](unsigned Index) { return Of(Index) == Step::Zero; }))
        Own = Step::Zero;
      else if (isa<SExtInst, ZExtInst, TruncInst, FreezeInst>(I) ||
               (is_contained({Instruction::Add, Instruction::Sub}, Code) && Of(1) == Step::Zero))
        Own = Of(0);
      else if (Code == Instruction::Add && Of(0) == Step::Zero)
        Own = Of(1);
      Steps[&I] = Own;
    }
    return Varies ? Step::Unknown : Step::Zero;
  }

  int Budget = 256;
  SmallPtrSet<const PHINode *, 4> Open;
};
} // namespace

std::optional<unsigned> consecutiveAxis(const AccessOp &Access) {
  const SmallVector<AccessAxis, 4> Axes = Access.axes();
  if (!isa<LoadOp, StoreOp>(Access) || !Axes.back().Index ||
      any_of(Axes, [](const AccessAxis &Axis) { return Axis.TileAxis >= 0; }))
    return std::nullopt;
  for (const unsigned Along : reverse(seq<unsigned>(movedShape(Access).size())))
    if (StepFinder().along(Axes.back().Index, Along) == Step::One &&
        all_of(drop_end(Axes), [&](const AccessAxis &Axis) {
          return StepFinder().along(Axis.Index, Along) == Step::Zero;
        }))
      return Along;
  return std::nullopt;
}

unsigned consecutiveRun(const AccessOp &Access, unsigned Axis) {
  const AccessAxis Last = Access.axis(Access.rank() - 1);
  uint64_t Run =
      std::gcd(longestRun(*Access.getFunction(), elementBytes(Access)), movedShape(Access)[Axis]);
  Run = std::gcd(Run, knownDivisor(Last.Offset));
  if (!Last.isWhole(Access.view(), Access.rank() - 1))
    Run = std::gcd(Run, std::gcd(knownDivisor(Last.Begin), knownDivisor(Last.End)));
  return Run;
}

} // namespace tilec
