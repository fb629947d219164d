//===- Prover.cpp - Whether two accesses can meet -------------------------===//
//
// A question becomes a problem: the two accesses run, they are at the same index, and their blocks
// differ. A proof is a refutation of that problem.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Prover.h"
#include "Ownership/Algebra.h"
#include "Ownership/Solver.h"
#include "Ownership/Witness.h"

#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace tilec::ownership {

static constexpr int64_t GlanceSteps = 15'000, QuickSteps = 60'000, MostSteps = 1'000'000;
static constexpr int64_t WitnessSteps = 160'000;

static bool isLemma(const Term *X) {
  return X->Op == Operator::Assume && !X->assumes(Assumption::Fits);
}

const Term *Prover::require(RequireOp &Op, Grounds &On) {
  const Term *Runs = Read.reached(Op.getParent()), *Condition = Read.bits(Op.condition());
  if (Runs->Reach != Scope::Launch || Condition->Reach != Scope::Launch)
    return nullptr;
  Requirements.push_back(T.either(T.negate(Runs), Condition));
  gather(Requirements.back(), On.Terms);
  return Requirements.back();
}

bool Prover::groupsAgree(LastBlockOp &Op, Grounds &On) {
  TermSet Parts;
  gather(Read.reached(Op.getParent()), Parts);
  On.Terms.insert_range(Parts);
  return all_of(Parts, [&](const Term *X) {
    return X->Op != Operator::Variable || (X->isBlockIndex() && !Op.spans(X->Axis));
  });
}

const Prover::Access &Prover::read(AccessOp *Op) {
  if (const auto Found = Accesses.find(Op); Found != Accesses.end())
    return Found->second;
  Access A = {Read.footprint(*Op)};
  for (const Term *X : concat<const Term *>(A.Element, A.Piece, A.Counts))
    gather(X, A.Parts);
  for (const Detail Level : {Addresses, Everything}) {
    if (Level == Everything)
      gather(A.Touches, A.Parts);
    copy_if(A.Parts, std::back_inserter(A.Rests[Level]), [&](const Term *X) {
      return X->Op == Operator::Assume || X->Op == Operator::Load || R.Wrapping.contains(X);
    });
    copy_if(A.Rests[Level], std::back_inserter(A.Lemmas[Level]), isLemma);
  }
  return Accesses[Op] = std::move(A);
}

/// Whether the problem speaks of the blocks' indices, and so relies on the spare axes being 1.
bool Prover::tellsByBlock(const Question &Q, Detail Level) {
  const bool ByPiece = !read(Q.A).Piece.empty() && !read(Q.B).Piece.empty();
  return Q.Other == Side::OtherBlock && (!ByPiece || (Level == Everything && R.S.NeedsGrid));
}

/// That the two moments are in different blocks, or at different positions.
Formula Prover::apart(const Question &Q, Detail Level) {
  const auto Differ = [&](ArrayRef<const Term *> Here, ArrayRef<const Term *> There) {
    Formula Any = Formula::truth(Here.size() != There.size());
    for (const auto [X, Y] : zip(Here, There))
      Any = Any | Formula::unequal(Encode.value(X, Side::First), Encode.value(Y, Q.Other));
    return Any;
  };
  const Access &A = read(Q.A), &B = read(Q.B);
  if (Q.Other == Side::OtherElement)
    return Differ(A.Position, A.Position);

  // The same piece of equal partitions has one owner.
  Formula Apart = Formula::truth(true);
  if (!A.Piece.empty() && !B.Piece.empty())
    Apart = Differ(A.Piece, B.Piece) | Differ(A.Counts, B.Counts);
  if (!tellsByBlock(Q, Level))
    return Apart;
  TermList Index;
  for (const unsigned Axis : {0, 1, 2}) {
    if (!R.S.Live[Axis]) {
      Apart = Apart & Formula::equal(Encode.value(T.blocks(Axis), Side::First), 1);
      continue;
    }
    Index.push_back(T.bid(Axis));
    for (const Side On : {Side::First, Q.Other})
      Apart = Apart & Encode.fact((*Index.back())[1], On);
  }
  return Differ(Index, Index) & Apart;
}

/// In one group, only one block is last, and what it does then follows what the others did before.
Formula Prover::handOff(const Question &Q) {
  LastBlockOp *Op = R.S.HandOff;
  const auto NotLast = [&](Side On) { return Encode.fact(Read.bits(Op), On, /*Holds=*/false); };
  const auto Around = [&](const AccessOp *Before, const AccessOp *After) {
    return R.S.Flow.Dominators.dominates(Op, After) && !isPotentiallyReachable(Op, Before);
  };
  Formula Unordered = Around(Q.A, Q.B)   ? NotLast(Q.Other)
                      : Around(Q.B, Q.A) ? NotLast(Side::First)
                                         : NotLast(Side::First) | NotLast(Q.Other);
  for (const unsigned Axis : {0, 1, 2})
    if (R.S.Live[Axis] && !Op->spans(Axis))
      Unordered = Unordered | Formula::unequal(Encode.value(T.bid(Axis), Side::First),
                                               Encode.value(T.bid(Axis), Q.Other));
  return Unordered;
}

/// Relates each two loads from a view whose type makes a promise.
void Prover::addPromises(const Question &Q, std::vector<Formula> &Facts) {
  struct Loaded {
    Integer View;
    Polynomial At, Value;
  };
  SmallVector<Loaded> Loads;
  for (const auto &[Op, On] : {std::pair(Q.A, Side::First), std::pair(Q.B, Q.Other)}) {
    for (const Term *X : read(Op).Rests[Everything]) {
      if (X->Op != Operator::Load || !R.S.Promises.contains(X->Value))
        continue;
      const Loaded New = {X->Value, Encode.value((*X)[0], On), Encode.value(X, On)};
      for (const Loaded &Old : Loads) {
        if (Old.View != New.View)
          continue;
        if (R.S.Promises.lookup(New.View) == Promise::Unique) {
          Facts.push_back(Formula::equal(Old.At, New.At) | Formula::less(New.Value, 0) |
                          Formula::unequal(Old.Value, New.Value));
          continue;
        }
        for (const auto &[Low, High] : {std::pair(&Old, &New), std::pair(&New, &Old)})
          Facts.push_back(Formula::less(High->At, Low->At) |
                          Formula::atMost(Low->Value, High->Value));
      }
      Loads.push_back(New);
    }
  }
}

std::vector<Formula> Prover::pose(const Question &Q, Detail Level) {
  const Access &A = read(Q.A), &B = read(Q.B);
  std::vector<Formula> Facts = {apart(Q, Level)};
  for (const auto [X, Y] : zip(A.Element, B.Element))
    Facts.push_back(Formula::equal(Encode.value(X, Side::First), Encode.value(Y, Q.Other)));
  for (const auto &[Of, On] : {std::pair(&A, Side::First), std::pair(&B, Q.Other)}) {
    if (Level == Everything)
      Facts.push_back(Encode.fact(Of->Touches, On));
    for (const Term *Lemma : Of->Lemmas[Level])
      Facts.push_back(Encode.fact((*Lemma)[1], On));
  }
  if (Level == Addresses)
    return Facts;

  if (R.S.HandOff && Q.Other == Side::OtherBlock)
    Facts.push_back(handOff(Q));
  addPromises(Q, Facts);
  for (const Term *Requirement : Requirements)
    Facts.push_back(Encode.fact(Requirement, Side::First));
  for (const unsigned Axis : seq(Q.A->rank()))
    Facts.push_back(Encode.fact(
        T.equal(T.extent(Q.A->view()->argument(), Axis), T.extent(Q.B->view()->argument(), Axis)),
        Side::First));
  // Blocks that agree on a loop's turns leave it in the same one.
  for (const Loop *L : R.S.Flow.Loops) {
    const Term *Turn = Read.turn(*L);
    if (R.S.onTurns(L) == Agreement::Always && !L->contains(Q.A) && !L->contains(Q.B) &&
        A.Parts.contains(Turn) && B.Parts.contains(Turn))
      Facts.push_back(Formula::equal(Encode.value(Turn, Side::First), Encode.value(Turn, Q.Other)));
  }
  return Facts;
}

void Prover::accept(const Question &Q, Detail Level, Grounds &On) {
  On.Terms.insert_range(read(Q.A).Rests[Level]);
  On.Terms.insert_range(read(Q.B).Rests[Level]);
  On.SpareAxes |= tellsByBlock(Q, Level);
}

bool Prover::prove(const Question &Q, Grounds &On, bool Persists) {
  for (const Detail Level : {Addresses, Everything}) {
    const auto Entry = Tried.try_emplace(pose(Q, Level), 0).first;
    auto &[Facts, Failed] = *Entry;
    const int64_t Steps = Level == Addresses ? GlanceSteps : Persists ? MostSteps : QuickSteps;
    if (int64_t Budget = Steps; Failed && *Failed < Steps)
      Failed = refuteByAlgebra(Encode.close(Facts), Budget) ? std::nullopt : std::optional(Steps);
    if (!Failed) {
      accept(Q, Level, On);
      return true;
    }
  }
  return false;
}

const Instruction *Prover::unknownIn(const Question &Q) {
  const Instruction *Found = nullptr;
  for (AccessOp *Op : {Q.A, Q.B})
    for (const Term *X : read(Op).Parts)
      if (X->Op >= Operator::Variable && X->Op != Operator::Assume)
        if (const Instruction *From = R.Origin.lookup(X); From && !isa<HasPieceOp>(From))
          if (!Found || (isa<AccessOp>(From) && !isa<AccessOp>(Found)))
            Found = From;
  return Found;
}

std::optional<Finding> Prover::investigate(const Question &Q, Grounds &On, bool Persists) {
  const bool WithinBlock = Q.Other == Side::OtherElement;
  WitnessSearch Search(R.S, *Q.A, *Q.B, WithinBlock, Requirements);
  std::optional<Witness> Example =
      Search.amongSmallLaunches(Persists ? WitnessSteps : WitnessSteps / 16);
  if (!Example && Persists) {
    TermSet Parts = read(Q.A).Parts;
    Parts.insert_range(read(Q.B).Parts);
    for (const Term *Requirement : Requirements)
      gather(Requirement, Parts);
    TermList Inputs;
    copy_if(Parts, std::back_inserter(Inputs), [](const Term *X) { return X->isInput(); });
    std::vector<Polynomial> Wanted;
    for (const unsigned Axis : {0, 1, 2}) {
      for (const Side In : {Side::First, Q.Other})
        Wanted.push_back(R.S.Live[Axis] ? Encode.value(T.bid(Axis), In) : 0);
      if (R.S.Live[Axis])
        Inputs.push_back(T.blocks(Axis));
    }
    for (const Term *Input : Inputs)
      Wanted.push_back(Encode.value(Input, Side::First));

    const std::vector<Formula> Facts = pose(Q, Everything);
    const auto [Refuted, V] = askSolver(Encode.close(Facts), Wanted);
    if (Refuted) {
      Tried[Facts] = std::nullopt;
      accept(Q, Everything, On);
      return std::nullopt;
    }
    if (!V.empty())
      Example = Search.near(Inputs, ArrayRef(V).drop_front(6),
                            {{{V[0], V[2], V[4]}, {V[1], V[3], V[5]}}});
  }
  if (Example)
    return Finding{Fault::Race, Q.A, Q.B, std::move(Example)};
  return Finding{
      WithinBlock ? Fault::UnprovedScatter : Fault::Unproved, Q.A, Q.B, {}, unknownIn(Q)};
}

bool Prover::isOwnPiece(AccessOp &Op) {
  const HasPieceOp *Test = R.S.pieceAround(Op);
  if (!Test || !Op.tile() || Op.tile()->rank() != Test->partition()->rank() ||
      Op.tile()->rank() > Op.rank())
    return false;
  const unsigned Leading = Op.rank() - Op.tile()->rank();
  return all_of(enumerate(Op.tile()->shape()), [&](const auto &Each) {
    const unsigned Axis = Each.index();
    const AccessAxis Along = Op.axis(Leading + Axis);
    return Along.TileAxis == static_cast<int>(Axis) && !Along.Index &&
           Read.bits(Along.Offset) == T.multiply(Read.pieceIndex(*Test, Axis), Each.value());
  });
}

} // namespace tilec::ownership
