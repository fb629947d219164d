//===- Remedy.cpp - A requirement that would mend a proof -----------------===//
//
// Most kernels that fail leave out something that their launches take for granted: above all, that
// the grid is no larger than the work. The numbers that could bound it are in the kernel's own
// index arithmetic. These are only guesses, and the stage offers none until it has proved the
// kernel with it.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Remedy.h"
#include "Ownership/Witness.h"

using namespace llvm;

namespace tilec::ownership {

/// The products of sizes grow with the square of this.
static constexpr size_t MostSizes = 6;
/// Larger constants come from wrapping, and not from the kernel's own sizes.
static constexpr Integer MostConstant = 1 << 20;

bool mentionsGrid(const Term *X) {
  TermSet Parts;
  gather(X, Parts);
  return any_of(Parts, [](const Term *Part) { return Part->Op == Operator::Blocks; });
}

namespace {
/// What a block's indices are computed with, and is the same in all blocks.
struct Ingredients {
  /// Divisors come first, as an index wraps round at those.
  TermSet Sizes, Constants, Tests;

  explicit Ingredients(const TermSet &Parts) {
    for (const bool Divisors : {true, false})
      for (const Term *X : Parts)
        if (X->Reach != Scope::Launch && X->Op != Operator::Between && X->Op != Operator::Assume &&
            Divisors == (X->Op >= Operator::Divide && X->Op <= Operator::Modulo))
          for (const Term *Operand : X->Operands)
            add(Operand, Divisors || X->Op == Operator::Multiply);
  }

  void add(const Term *X, bool Scales) {
    if (X->Reach != Scope::Launch || mentionsGrid(X))
      return;
    // A group of eight rows is no bound, but the rows are.
    if (X->Op == Operator::Assume)
      return add((*X)[0], Scales);
    if (X->Op == Operator::Multiply)
      for (const Term *Factor : X->Operands)
        add(Factor, /*Scales=*/true);
    if (X->isConstant() && Scales && X->Value > 1 && X->Value <= MostConstant)
      Constants.insert(X);
    else if (!X->isConstant())
      (X->isTruth() ? Tests : Sizes).insert(X);
  }
};
} // namespace

TermList suggestRequirements(Terms &T, const TermSet &Parts, const std::array<bool, 3> &LiveAxes,
                             const std::optional<Witness> &Example) {
  const Ingredients Found(Parts);
  const ArrayRef<const Term *> Sizes = Found.Sizes.getArrayRef().take_front(MostSizes);
  const ArrayRef<const Term *> Constants = Found.Constants.getArrayRef().take_front(MostSizes);
  // The weaker a requirement, the more launches it allows, so products go before their factors.
  TermList Bounds;
  for (const auto [Index, Size] : enumerate(Sizes))
    for (const Term *Other : Sizes.drop_front(Index + 1))
      if (Size->Op != Operator::Extent || Other->Op != Operator::Extent)
        Bounds.push_back(T.multiply(Size, Other));
  append_range(Bounds, Sizes);
  // An index that wraps round at a fixed block needs a grid that stops before it.
  const int64_t Meeting =
      Example ? std::max(*max_element(Example->Blocks[0]), *max_element(Example->Blocks[1])) : 0;
  if (Meeting > 1)
    Bounds.push_back(T.constant(Meeting));
  append_range(Bounds, Constants);
  copy_if(Parts, std::back_inserter(Bounds),
          [](const Term *X) { return X->Op == Operator::Scalar; });

  TermSet Guesses;
  Guesses.insert_range(Found.Tests);
  for (const Term *Bound : Bounds)
    for (const unsigned Axis : {0, 1, 2}) {
      if (!LiveAxes[Axis])
        continue;
      const Term *Fits = T.atMost(T.blocks(Axis), Bound);
      Guesses.insert(Fits);
      // Two negative sizes have a positive product too.
      if (Bound->Op == Operator::Multiply && (*Bound)[0]->Bounds.Low < 0 &&
          (*Bound)[1]->Bounds.Low < 0)
        Guesses.insert(T.both(T.less(T.constant(0), (*Bound)[0]), Fits));
    }
  for (const Term *Size : Sizes) {
    Guesses.insert(T.less(T.constant(0), Size));
    for (const Term *X : Parts)
      if (X->Reach == Scope::Element && X->Op == Operator::Variable && X->Operands.empty())
        Guesses.insert(T.atMost(T.constant(X->Bounds.High + 1), Size));
    for (const Term *Other : Sizes)
      if (Other != Size)
        Guesses.insert(T.atMost(Size, Other));
  }
  // Earlier blocks than the example's may meet too.
  for (uint64_t Most = Example ? Meeting : 4; Most > 2;) {
    Most = bit_floor(Most - 1);
    for (const unsigned Axis : {0, 1, 2})
      if (LiveAxes[Axis])
        Guesses.insert(T.atMost(T.blocks(Axis), T.constant(Most)));
  }
  TermList Kept;
  copy_if(Guesses, std::back_inserter(Kept), [&](const Term *Guess) {
    return !Guess->Bounds.isPoint() && (!Example || evaluate(Guess, Example->Launch).High == 0);
  });
  return Kept;
}

} // namespace tilec::ownership
