//===- Prover.cpp - Whether two accesses can meet -------------------------===//
//
// A question becomes a problem: the two accesses run, they are at the same index, and their blocks
// differ. A proof is a refutation of that problem.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Prover.h"
#include "Ownership/Witness.h"

#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace tilec::ownership {

static constexpr int64_t WitnessSteps = 160'000;

const Term *Prover::require(RequireOp &Op, Grounds &On) {
  const Term *Runs = Read.reached(Op.getParent()), *Condition = Read.bits(Op.condition());
  if (Runs->Reach != Scope::Launch || Condition->Reach != Scope::Launch)
    return nullptr;
  R.Requirements.push_back(T.either(T.negate(Runs), Condition));
  R.gather(R.Requirements.back(), On.Terms);
  return R.Requirements.back();
}

bool Prover::groupsAgree(LastBlockOp &Op, Grounds &On) {
  TermSet Parts;
  R.gather(Read.reached(Op.getParent()), Parts);
  R.addGrounds(Parts, On.Terms);
  return all_of(Parts, [&](const Term *X) {
    return X->Op != Operator::Variable || (X->isBlockIndex() && !Op.spans(X->Axis));
  });
}

const Prover::Access &Prover::read(AccessOp *Op) {
  if (const auto Found = Accesses.find(Op); Found != Accesses.end())
    return Found->second;
  Access A = {Read.footprint(*Op)};
  TermList Conditions = conjunctsOf(A.Runs);
  Conditions.append(conjunctsOf(A.Mask));
  for (const Term *Inside : A.Inside)
    Conditions.append(conjunctsOf(Inside));
  const TermList Place = to_vector<4>(concat<const Term *>(A.Element, A.Piece, A.Counts));
  // What a loop leaves behind has passed its exit test.
  TermSet Placing;
  for (const Term *X : Place)
    gather(X, Placing);
  for (const Loop *L : R.S.Flow.Loops.getLoopsInPreorder())
    if (!L->contains(Op) && Placing.contains(Read.turn(*L)))
      Conditions.append(conjunctsOf(Read.hasLeft(*L, Op->getParent())));
  A.At = describeAccess(Place, Conditions, [&](const Term *X, TermSet &To) { R.gather(X, To); });
  for (Statement &Says : A.At)
    R.addGrounds(Says.Parts, Says.Rests);
  return Accesses[Op] = std::move(A);
}

/// Whether the problem speaks of the blocks' indices, and so relies on the spare axes being 1.
bool Prover::tellsByBlock(const Question &Q, Detail Level) {
  const bool ByPiece = !read(Q.A).Piece.empty() && !read(Q.B).Piece.empty();
  return Q.Other == Side::OtherBlock && !Q.InAnyGrid &&
         (!ByPiece || (Level != Addresses && R.S.NeedsGrid));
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

  if (Q.Rounds) {
    TermList Turns;
    for (const Loop *L = Q.Rounds; L; L = L->getParentLoop())
      Turns.push_back(Read.turn(*L));
    return Differ(Turns, Turns);
  }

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

void Prover::addGivens(const Question &Q, Detail Level, Encoder &In,
                       function_ref<bool(const Term *, Side)> IsRelevant,
                       std::vector<Formula> &Facts) {
  const auto Counters = Level == Everything ? countersOf(Q) : SmallSetVector<unsigned, 2>();
  SmallVector<Instance> Lawful;
  for (const auto &[Op, On] : {std::pair(Q.A, Side::First), std::pair(Q.B, Q.Other)}) {
    const Statement &Says = read(Op).At[Level];
    for (const Term *Condition : Says.Conditions)
      if (IsRelevant(Condition, On))
        Facts.push_back(In.fact(Condition, On));
    for (const Term *X : Says.Parts)
      if (const auto Found = R.Laws.find(X);
          Found != R.Laws.end() && (Level == Everything || !X->FromData) && IsRelevant(X, On) &&
          (Found->second.Kind != Law::Ticket || Counters.contains(Found->second.Family)))
        Lawful.push_back({X, &Found->second, On, Q.Spread});
  }
  if (Level == Addresses)
    return;
  addLaws(Lawful, In, Facts);
  for (const Term *Requirement : R.Requirements)
    Facts.push_back(In.fact(Requirement, Side::First));
}

std::vector<Formula> Prover::pose(const Question &Q, Detail Level) {
  const Access &A = read(Q.A), &B = read(Q.B);
  std::vector<Formula> Facts = {apart(Q, Level)};
  for (const auto [X, Y] : zip(A.Element, B.Element))
    Facts.push_back(Formula::equal(Encode.value(X, Side::First), Encode.value(Y, Q.Other)));
  addGivens(Q, Level, Encode, [](const Term *, Side) { return true; }, Facts);
  if (Level == Addresses)
    return Facts;

  if (R.S.HandOff && Q.Other == Side::OtherBlock)
    Facts.push_back(handOff(Q));
  for (const unsigned Axis : seq(Q.A->rank()))
    Facts.push_back(Encode.fact(
        T.equal(T.extent(Q.A->view()->argument(), Axis), T.extent(Q.B->view()->argument(), Axis)),
        Side::First));
  // Blocks that agree on a loop's turns leave it in the same one.
  for (const Loop *L : R.S.Flow.Loops) {
    const Term *Turn = Read.turn(*L);
    if (R.S.onTurns(L) == Agreement::Always && !L->contains(Q.A) && !L->contains(Q.B) &&
        A.At[Level].Parts.contains(Turn) && B.At[Level].Parts.contains(Turn))
      Facts.push_back(Formula::equal(Encode.value(Turn, Side::First), Encode.value(Turn, Q.Other)));
  }
  return Facts;
}

bool Prover::hasData(const Question &Q) {
  return any_of(ArrayRef<AccessOp *>{Q.A, Q.B}, [&](AccessOp *Op) {
    return any_of(read(Op).At[Everything].Parts, std::mem_fn(&Term::FromData));
  });
}

void Prover::accept(const Question &Q, Detail Level, Grounds &On) {
  On.Terms.insert_range(read(Q.A).At[Level].Rests);
  On.Terms.insert_range(read(Q.B).At[Level].Rests);
  On.SpareAxes |= tellsByBlock(Q, Level);
  if (Level == Everything)
    for (const unsigned View : countersOf(Q)) {
      On.Counters.insert(View);
      On.Terms.insert_range(checkCounter(View)->Rests);
    }
}

bool Prover::prove(const Question &Q, Grounds &On, bool Persists) {
  const bool HasData = hasData(Q);
  const auto Attempt = [&](Detail Level, int64_t Steps) {
    const bool Refuted = Collide.refute(pose(Q, Level), HasData && Level == Everything, Steps);
    if (Refuted)
      accept(Q, Level, On);
    return Refuted;
  };
  if (Q.InAnyGrid)
    return Attempt(Everything, Persists ? MostSteps : QuickSteps);
  if (const Integer Spread = Q.Spread == 0 ? checkedSpread(Q, On) : 0;
      Spread != 0 && prove({Q.A, Q.B, Q.Other, nullptr, /*InAnyGrid=*/false, Spread}, On, Persists))
    return true;
  // Tickets tell blocks apart along all axes, also those that the kernel does not read.
  if (tellsByBlock(Q, Everything) && !countersOf(Q).empty() &&
      prove({Q.A, Q.B, Q.Other, nullptr, /*InAnyGrid=*/true, Q.Spread}, On,
            Persists && !R.S.NeedsGrid))
    return true;
  if (Attempt(Addresses, GlanceSteps) || Attempt(Control, QuickSteps) ||
      (HasData && Attempt(Everything, QuickSteps)))
    return true;
  if (Persists && proveInStages(Q, On, /*Solves=*/false))
    return true;
  return Persists && (Attempt(Control, MostSteps) || (HasData && Attempt(Everything, MostSteps)));
}

TermSet Prover::partsOf(const Question &Q) {
  TermSet Parts = read(Q.A).At[Everything].Parts;
  Parts.insert_range(read(Q.B).At[Everything].Parts);
  return Parts;
}

const Instruction *Prover::unknownIn(const Question &Q) {
  const Instruction *Found = nullptr;
  for (AccessOp *Op : {Q.A, Q.B})
    for (const Term *X : read(Op).At[Everything].Parts)
      if (X->Op >= Operator::Variable && X->Op != Operator::Assume)
        if (const Instruction *From = R.Origin.lookup(X); From && !isa<HasPieceOp>(From))
          if (!Found || (isa<AccessOp>(From) && !isa<AccessOp>(Found)))
            Found = From;
  return Found;
}

std::optional<Finding> Prover::investigate(const Question &Q, Grounds &On, bool Persists) {
  const bool WithinBlock = Q.Other == Side::OtherElement;
  WitnessSearch Search(R.S, *Q.A, *Q.B, WithinBlock, R.Requirements);
  std::optional<Witness> Example =
      Search.amongSmallLaunches(Persists ? WitnessSteps : WitnessSteps / 16);
  if (!Example && Persists) {
    TermSet Parts = partsOf(Q);
    for (const Term *Requirement : R.Requirements)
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

    const auto [Refuted, Solved, V] = Collide.solve(pose(Q, Everything), hasData(Q), Wanted);
    if (Refuted) {
      accept(Q, Everything, On);
      return std::nullopt;
    }
    if (Solved)
      Example = Search.near(Inputs, ArrayRef(V).drop_front(6),
                            {{{V[0], V[2], V[4]}, {V[1], V[3], V[5]}}});
  }
  if (Example)
    return Finding{Fault::Race, Q.A, Q.B, std::move(Example)};
  if (Persists &&
      (proveForFewTickets(Q, On, /*Solves=*/false) || proveInStages(Q, On, /*Solves=*/true) ||
       proveForFewTickets(Q, On, /*Solves=*/true)))
    return std::nullopt;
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
