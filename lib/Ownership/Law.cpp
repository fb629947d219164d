//===- Law.cpp - What relates values that the proof cannot compute --------===//

#include "Ownership/Law.h"

using namespace llvm;

namespace tilec::ownership {

/// The facts grow with the square of this.
static constexpr size_t MostInstances = 32;

TermList Law::terms() const {
  TermList All = Line;
  All.append(Position);
  if (Amount)
    All.push_back(Amount);
  return All;
}

static bool isSum(const Law &L) { return L.Kind >= Law::Sum; }

namespace {
/// Two instances of one family.
class Pair {
public:
  Pair(const Instance &A, const Instance &B, Encoder &Encode) : A(A), B(B), Encode(Encode) {}

  Formula relation() const;

private:
  Polynomial value(const Instance &I) const { return Encode.value(I.Value, I.On); }
  Polynomial position(const Instance &I) const { return Encode.value(I.Of->Position[0], I.On); }
  Polynomial amount(const Instance &I) const { return Encode.value(I.Of->Amount, I.On); }
  bool inOneBlock() const { return (A.On == Side::OtherBlock) == (B.On == Side::OtherBlock); }

  Formula samePosition() const;
  Formula otherLine() const;
  Formula sums() const;

  const Instance &A, &B;
  Encoder &Encode;
};
} // namespace

Formula Pair::samePosition() const {
  Formula Same = Formula::truth(true);
  for (const auto [X, Y] : zip_equal(A.Of->Position, B.Of->Position))
    Same = Same & Formula::equal(Encode.value(X, A.On), Encode.value(Y, B.On));
  return Same;
}

Formula Pair::otherLine() const {
  Formula Other = Formula::truth(false);
  for (const auto [X, Y] : zip_equal(A.Of->Line, B.Of->Line))
    Other = Other | Formula::unequal(Encode.value(X, A.On), Encode.value(Y, B.On));
  return Other;
}

Formula Pair::sums() const {
  const bool WholeA = A.Of->Kind == Law::SumOfWhole, WholeB = B.Of->Kind == Law::SumOfWhole;
  if (WholeA || WholeB)
    return otherLine() | ((WholeA ? Formula::atMost(value(B), value(A)) : Formula::truth(true)) &
                          (WholeB ? Formula::atMost(value(A), value(B)) : Formula::truth(true)));
  if (A.Of->Kind != B.Of->Kind)
    return Formula::truth(true);
  const auto Before = [&](const Instance &Low, const Instance &High) {
    return Formula::less(position(Low), position(High)) &
           Formula::atMost(value(Low) + amount(High), value(High));
  };
  return otherLine() | (samePosition() & Formula::equal(value(A), value(B))) | Before(A, B) |
         Before(B, A);
}

Formula Pair::relation() const {
  switch (A.Of->Kind) {
  case Law::Ascending: {
    const auto Rises = [&](const Instance &Low, const Instance &High) {
      return Formula::less(position(High), position(Low)) |
             Formula::atMost(value(Low), value(High));
    };
    return Rises(A, B) & Rises(B, A);
  }
  case Law::Unique:
    return samePosition() | Formula::less(value(B), 0) | Formula::unequal(value(A), value(B));
  case Law::Ticket: {
    // In one block, only the elements of one addition are known to be different takings.
    if (inOneBlock() && A.Value->Value != B.Value->Value)
      return Formula::truth(true);
    const Formula Unrelated = (inOneBlock() ? samePosition() : Formula::truth(false)) | otherLine();
    const auto Apart = [&](const Polynomial &Gap) {
      return Formula::atMost(amount(A), Gap) | Formula::atMost(amount(B), -Gap);
    };
    if (A.Spread == 0) {
      // The later range may wrap, but not as far as the earlier one.
      const Integer Round = A.Value->Bounds.High - A.Value->Bounds.Low + 1;
      return Unrelated |
             (Apart(value(B) - value(A)) & Formula::atMost(value(B) + amount(B), value(A) + Round) &
              Formula::atMost(value(A) + amount(A), value(B) + Round));
    }
    // As a variable, the gap stays apart from the multiples of 2^32 that wrapping brings.
    const Polynomial Gap = Encode.fresh(Range::all()), Wraps = Encode.fresh({-1, 1});
    return Formula::equal(value(B) - value(A), Gap + Polynomial(powerOfTwo(32)) * Wraps) &
           (Unrelated |
            (Apart(Gap) & Formula::less(Gap, A.Spread) & Formula::less(-Gap, A.Spread)));
  }
  case Law::Distinct:
    return inOneBlock() ? samePosition() | otherLine() | Formula::unequal(value(A), value(B))
                        : Formula::truth(true);
  case Law::Sum:
  case Law::SumFromEnd:
  case Law::SumOfWhole:
    return inOneBlock() ? sums() : Formula::truth(true);
  }
  llvm_unreachable("a law has one of these forms");
}

void addLaws(ArrayRef<Instance> All, Encoder &Encode, std::vector<Formula> &Facts) {
  All = All.take_front(MostInstances);
  for (const auto [Number, New] : enumerate(All)) {
    if (New.Of->Kind == Law::Sum || New.Of->Kind == Law::SumFromEnd)
      Facts.push_back(
          Formula::atMost(Encode.value(New.Of->Amount, New.On), Encode.value(New.Value, New.On)));
    for (const Instance &Old : All.take_front(Number))
      if (Old.Of->Family == New.Of->Family &&
          (Old.Of->Kind == New.Of->Kind || (isSum(*Old.Of) && isSum(*New.Of))))
        Facts.push_back(Pair(Old, New, Encode).relation());
  }
}

} // namespace tilec::ownership
