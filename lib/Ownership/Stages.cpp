//===- Stages.cpp - Proofs for orders on top of one another ---------------===//
//
// An index is often computed in stages: a work number from the block, a swizzled one from that, and
// a row and a column from that. Algebra drowns in all of them at once. But if the elements depend
// on the block only through some value, then it is enough to show that equal elements need equal
// values, however that value is computed, and then to go on from there.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Prover.h"

using namespace llvm;

namespace tilec::ownership {

/// The steps for one stage, and for all that fail, without the solver and with it.
static constexpr int64_t StageSteps = 400'000, WastedSteps = 700'000, WastedSolving = 2'000'000;
static constexpr size_t MostParts = 400, MostCuts = 8;
static constexpr Integer MostLowBits = 15;

/// The value that a term's notes for the launch are about.
static const Term *annotated(const Term *X) {
  return X->Op == Operator::Assume ? (*X)[0] : X->Op == Operator::Between ? (*X)[2] : nullptr;
}

static const Term *withoutNotes(const Term *X) {
  while (const Term *Inner = annotated(X))
    X = Inner;
  return X;
}

/// The terms that these are computed from, as far down as `Cut`.
static TermSet sourcesOf(ArrayRef<const Term *> Roots, const Term *Cut = nullptr) {
  TermSet Seen(Roots.begin(), Roots.end());
  for (size_t Next = 0; Next < Seen.size(); ++Next) {
    const Term *X = Seen[Next];
    if (X == Cut)
      continue;
    if (const Term *Inner = annotated(X))
      Seen.insert(Inner);
    else
      Seen.insert_range(X->Operands);
  }
  return Seen;
}

/// Whether the encoder gives it a variable that differs between blocks.
static bool isVaryingAtom(const Term *X) {
  return X->Reach >= Scope::Block && (X->Op >= Operator::Variable || !X->isTruth()) &&
         !is_contained({Operator::Add, Operator::Subtract, Operator::Multiply, Operator::Between,
                        Operator::Assume},
                       X->Op);
}

/// A cut ends a stage. The last stage, which ends at the blocks, has an empty one.
class Prover::Stages {
public:
  Stages(Prover &P, const Question &Q, bool Solves, bool Loosely)
      : P(P), R(P.R), Q(Q), Level(P.hasData(Q) ? Everything : Control), Solves(Solves),
        Loosely(Loosely), Here(P.read(Q.A).Element), There(P.read(Q.B).Element), Parts(above({})),
        Natural(R.T.constant(1)), Spare(Solves ? WastedSolving : WastedSteps) {}

  bool prove(Grounds &On);

private:
  using Denial = function_ref<Formula(Encoder &)>;

  TermSet above(TermPair Cut) const;
  SmallVector<TermPair> counterparts() const;
  bool tellsApart(const Term *X) const;
  bool endsStage(TermPair Cut) const;
  bool addGivens(TermPair Cut, bool Wide, Encoder &In, std::vector<Formula> &Facts);
  bool refutes(TermPair Cut, bool Wide, int64_t Steps, Denial Deny);
  bool passes(TermPair Cut);

  Prover &P;
  Reading &R;
  const Question &Q;
  const Detail Level;
  const bool Solves;
  /// Whether a few low bits may come round a cut.
  const bool Loosely;
  /// The values that are equal by now, and all that the elements are computed from.
  TermList Here, There;
  const TermSet Parts;
  /// That the equal value is not negative, where clipping has shown it.
  const Term *Natural;
  TermSet Rests;
  int64_t Spare;
};

/// What the equal values are computed from, as far down as the cut.
TermSet Prover::Stages::above(TermPair Cut) const {
  TermSet Both = sourcesOf(Here, Cut.first);
  Both.insert_range(sourcesOf(There, Cut.second));
  return Both;
}

/// The terms that play one part at both moments, from the elements towards the block. They differ
/// in two copies of a loop's body.
SmallVector<TermPair> Prover::Stages::counterparts() const {
  SetVector<TermPair> Pairs;
  for (const auto [X, Y] : zip(Here, There))
    Pairs.insert({X, Y});
  for (size_t Next = 0; Next < std::min(Pairs.size(), MostParts); ++Next) {
    const Term *X = withoutNotes(Pairs[Next].first), *Y = withoutNotes(Pairs[Next].second);
    if (X != Y && X->Op == Y->Op)
      for (const auto [OfX, OfY] : zip(X->Operands, Y->Operands))
        Pairs.insert({OfX, OfY});
  }
  for (const Term *X : above({}))
    Pairs.insert({X, X});
  // A term is younger than its operands.
  SmallVector<TermPair> Sorted(Pairs.begin(), Pairs.end());
  std::ranges::sort(Sorted, std::greater(), [](const TermPair &Each) {
    return std::pair(Each.first->Number, Each.second->Number);
  });
  return Sorted;
}

/// Whether the last stage will need this variable. In a partition or with tickets, the block's own
/// index is just one more value.
bool Prover::Stages::tellsApart(const Term *X) const {
  const auto IsTicket = [&](const Term *Y) {
    return R.Laws.contains(Y) && R.Laws.at(Y).Kind == Law::Ticket;
  };
  const TermList &Piece = P.read(Q.A).Piece;
  if (X->isBlockIndex())
    return Piece.empty() && none_of(Parts, IsTicket);
  return IsTicket(X) || sourcesOf(Piece).contains(X);
}

/// Whether what tells blocks apart, and all else that the cut varies with, reaches the equal values
/// only through it. Stages of plain sums and products are left to the next one.
bool Prover::Stages::endsStage(TermPair Cut) const {
  TermSet InStage = above(Cut);
  for (const Term *X : {Cut.first, Cut.second})
    if (X->Reach != Scope::Block || !InStage.contains(X) ||
        (X->Op >= Operator::Variable && X->Op != Operator::Assume))
      return false;
  InStage.remove_if([&](const Term *X) { return X == Cut.first || X == Cut.second; });
  const TermSet Below = sourcesOf({Cut.first, Cut.second});
  TermSet Reached(llvm::from_range, concat<const Term *const>(Here, There));
  for (size_t Next = 0; Next < Reached.size(); ++Next)
    if (const Term *X = Reached[Next];
        InStage.contains(X) && !(Loosely && Range{0, MostLowBits}.contains(X->Bounds)))
      Reached.insert_range(annotated(X) ? TermList{annotated(X)} : X->Operands);
  const auto Bypasses = [&](const Term *X) {
    return X->Op == Operator::Variable && (Below.contains(X) || tellsApart(X));
  };
  return none_of(Reached, Bypasses) && any_of(InStage, [](const Term *X) {
           return X->Reach == Scope::Block && isVaryingAtom(X);
         });
}

/// Adds what is given about the stage's own values. With `Wide`, that is all but what speaks of
/// other stages, and it returns false if that is no more.
bool Prover::Stages::addGivens(TermPair Cut, bool Wide, Encoder &In, std::vector<Formula> &Facts) {
  Facts.push_back(In.fact(Natural, Side::First));
  // Divisions behave otherwise below zero.
  for (const auto &[Op, X, Whose] :
       {std::tuple(Q.A, Cut.first, Side::First), std::tuple(Q.B, Cut.second, Q.Other)}) {
    if (!X || X->Bounds.Low >= 0)
      continue;
    const Term *Goal = R.T.atMost(R.T.constant(0), X);
    if (R.implies(P.read(Op).Runs, Goal, Rests))
      Facts.push_back(In.fact(Goal, Whose));
  }
  const TermSet InStage = above(Cut);
  bool Widens = false;
  const auto IsRelevant = [&](const Term *Given, Side Whose) {
    TermSet Outside = sourcesOf(Given, Whose == Side::First ? Cut.first : Cut.second);
    Outside.remove_if([&](const Term *X) {
      return !isVaryingAtom(X) || X->Operands.empty() || InStage.contains(X);
    });
    if (any_of(Outside, [&](const Term *X) { return !Wide || Parts.contains(X); }))
      return false;
    Widens |= !Outside.empty();
    return true;
  };
  P.addGivens(Q, Level, In, IsRelevant, Facts);
  return !Wide || Widens;
}

/// Whether the equal values and the givens contradict the denial.
bool Prover::Stages::refutes(TermPair Cut, bool Wide, int64_t Steps, Denial Deny) {
  Encoder Partial(R.T, Cut);
  Encoder &In = Cut.first ? Partial : P.Encode;
  std::vector<Formula> Facts = {Deny(In)};
  for (const auto [X, Y] : zip(Here, There))
    Facts.push_back(Formula::equal(In.value(X, Side::First), In.value(Y, Q.Other)));
  if (Spare <= 0 || !addGivens(Cut, Wide, In, Facts))
    return false;
  Problem Posed = In.close(std::move(Facts));
  Posed.Enumerates = Steps > QuickSteps;
  const TermSet InStage = above(Cut);
  for (const auto &[X, Y] : counterparts())
    if (X != Y && InStage.contains(X) && InStage.contains(Y) && isVaryingAtom(X))
      Posed.Twins.push_back(In.value(X, Side::First) - In.value(Y, Q.Other));
  const int64_t Before = R.Budget;
  if (R.refutes(Posed, std::min(Steps, Spare)) ||
      (Solves && askSolver(Posed, {}, R.Budget).Refuted))
    return true;
  Spare -= Before - R.Budget;
  return false;
}

/// Whether the values at the cut are equal too, or in the last stage, the blocks.
bool Prover::Stages::passes(TermPair Cut) {
  const auto Differ = [&](Encoder &In) {
    return Cut.first
               ? Formula::unequal(In.value(Cut.first, Side::First), In.value(Cut.second, Q.Other))
               : P.apart(Q, Level);
  };
  return refutes(Cut, /*Wide=*/false, StageSteps, Differ) ||
         refutes(Cut, /*Wide=*/true, StageSteps, Differ);
}

bool Prover::Stages::prove(Grounds &On) {
  if (Parts.size() > MostParts)
    return false;
  DenseSet<TermPair> Tried;
  SmallVector<std::pair<TermPair, const Term *>> Passed;
  for (const TermPair &Cut : counterparts()) {
    if (Tried.size() == MostCuts || Spare <= 0 || R.Budget <= 0)
      break;
    if (!endsStage(Cut) ||
        !Tried.insert({withoutNotes(Cut.first), withoutNotes(Cut.second)}).second || !passes(Cut))
      continue;
    const Term *Goal = R.T.atMost(R.T.constant(0), Cut.first);
    const auto IsNegative = [&](Encoder &In) {
      return In.fact(Goal, Side::First, /*Holds=*/false);
    };
    Natural = refutes(Cut, /*Wide=*/false, GlanceSteps, IsNegative) ? Goal : R.T.constant(1);
    Here = {Cut.first};
    There = {Cut.second};
    Passed.emplace_back(Cut, Natural);
  }
  Spare = 2 * StageSteps;
  // A later cut may have left out what the last stage needs.
  for (const auto &[Cut, IsNatural] : reverse(Passed)) {
    Here = {Cut.first};
    There = {Cut.second};
    Natural = IsNatural;
    if (passes({})) {
      P.accept(Q, Level, On);
      On.Terms.insert_range(Rests);
      return true;
    }
  }
  return false;
}

bool Prover::proveInStages(const Question &Q, Grounds &On, bool Solves) {
  return Q.Other == Side::OtherBlock &&
         (Stages(*this, Q, Solves, /*Loosely=*/false).prove(On) ||
          (Solves && Stages(*this, Q, Solves, /*Loosely=*/true).prove(On)));
}

} // namespace tilec::ownership
