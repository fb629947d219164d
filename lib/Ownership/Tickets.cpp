//===- Tickets.cpp - Values that blocks take from a counter ---------------===//
//
// If a kernel only ever adds to a view, atomically and by amounts that are not negative, then each
// addition owns the values from its old one up to its new one. That holds whatever the counter
// starts at, as long as the launch adds less to it than would wrap it right round.
//
// The sums along a chain are such values too, with a counter for each row of the grid.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Prover.h"

using namespace llvm;

namespace tilec::ownership {

static unsigned bitsOf(const AtomicOp &Add) {
  return Add.view()->type()->element()->getIntegerBitWidth();
}

/// The most that one element of an addition may add. A counter must take thousands of such
/// additions to wrap round.
static Integer mostAmount(const AtomicOp &Add) {
  return powerOfTwo(bitsOf(Add) - 12) / (Add.tile() ? Add.tile()->size() : 1);
}

/// Whether it is left to the launch to see that an amount is small.
static bool isCheckedAtLaunch(Reading &R, const Term *Amount, const AtomicOp &Add) {
  return Amount->Bounds.High > mostAmount(Add) &&
         (Amount->Reach == Scope::Launch ||
          (Amount->Sample.High <= mostAmount(Add) && R.mayCheckMore()));
}

static const Term *limited(Reading &R, const Term *Amount, const AtomicOp &Add) {
  return Amount->Bounds.High <= mostAmount(Add) || isCheckedAtLaunch(R, Amount, Add)
             ? Amount
             : R.T.min(Amount, R.T.constant(mostAmount(Add)));
}

const Term *Reader::readTicket(Instruction &Old, AtomicOp &Add, const TermList &At) {
  const unsigned View = Add.view()->argument();
  if (!R.S.Counters[View] || (isTile(&Old) && !isInside(At, &Old)))
    return nullptr;
  Footprint F = {At};
  const Term *Touched = locate(Add, F), *X = opaque(Old, At, rangeOf(&Old));
  // The amount of an addition that does not run may be anything, and must leave the law possible.
  R.Laws.insert_or_assign(
      X, Law{Law::Ticket, View, F.Element, At, limited(R, asSigned(Add.value(), At), Add)});
  return T.select(Touched, X, T.constant(0));
}

const Term *Reader::readCarriedTicket(PHINode &Phi) {
  auto *First = dyn_cast<AtomicOp>(Phi.getIncomingValue(0));
  // The operands that all share are those of the addition before the loop.
  const bool AreAlike =
      First && !isTile(&Phi) && all_of(Phi.incoming_values(), [&](const Value *V) {
        return isa<AtomicOp>(V) &&
               equal(cast<AtomicOp>(V)->operand_values(), First->operand_values());
      });
  return AreAlike ? readTicket(Phi, *First, {}) : nullptr;
}

const Term *Reader::readSumBefore(SumBeforeOp &Op) {
  if (!Op.getType()->isIntegerTy())
    return nullptr;
  TermSet Premises;
  const Term *Most = T.constant(0);
  for (SendOp *Send : collect<SendOp>(R.S.Kernel)) {
    const Term *Sent = asSigned(Send->number());
    R.gather(Sent, Premises);
    if (Sent->Bounds.Low < 0 &&
        !R.implies(reached(Send->getParent()), T.atMost(T.constant(0), Sent), Premises))
      return nullptr;
    Most = T.max(Most, Sent->Reach == Scope::Launch ? Sent : T.constant(Sent->Bounds.High));
  }
  // This is the sum as it would be with no wrapping, of which the result has the low bits.
  const Term *X = opaque(Op, {}, Range{0, powerOfTwo(64)});
  R.Premises[X].insert_range(Premises);
  R.Laws.insert_or_assign(
      X, Law{Law::Ticket, Op.view()->argument(), {T.bid(1), T.bid(2)}, {}, asSigned(Op.sent())});
  return T.between(T.constant(0), T.multiply(T.add(T.blocks(0), -1), Most), X);
}

const Term *Reader::mostRuns(const Instruction &I) {
  const Term *Runs = T.constant(1);
  for (const Loop *L = Flow.Loops.getLoopFor(I.getParent()); L; L = L->getParentLoop()) {
    const LoopBound Bound = boundOf(*L);
    if (!Bound.Counter)
      return nullptr;
    Runs = T.multiply(Runs, T.add(Bound.Turn, 1));
  }
  return Runs;
}

const std::optional<Prover::Counter> &Prover::checkCounter(unsigned View) {
  const auto [Known, IsNew] = CheckedCounters.try_emplace(View);
  if (!IsNew)
    return Known->second;
  Counter Result = {.Total = T.constant(0)};
  // The sums along a chain have their law only if they need no check.
  if (R.S.Chain && R.S.Chain->view()->argument() == View)
    return Known->second = Counter();
  const Term *EachOnce = T.constant(0);
  for (AtomicOp *Add : collect<AtomicOp>(R.S.Kernel)) {
    if (Add->view()->argument() != View || Add->kind() != AtomicKind::Add)
      continue;
    Result.Last = Add;
    const Footprint F = Read.footprint(*Add);
    const Term *Amount = Read.asSigned(Add->value(), F.Position);
    const Term *IsSmall = T.atMost(Amount, T.constant(mostAmount(*Add)));
    const Term *Goal = T.atMost(T.constant(0), Amount);
    if (!Amount->isConstant() && isCheckedAtLaunch(R, Amount, *Add))
      checkAtLaunch(Amount, IsSmall, *Add, Result.Rests);
    else
      Goal = T.both(Goal, IsSmall);
    if (!R.implies(T.both(F.Runs, F.Mask), Goal, Result.Rests))
      return Known->second;
    const Term *Added = T.multiply(T.max(limited(R, Amount, *Add), T.constant(0)),
                                   Add->tile() ? Add->tile()->size() : 1);
    for (const unsigned Axis : {0, 1, 2})
      Added = T.multiply(Added, T.blocks(Axis));
    EachOnce = T.add(EachOnce, Added);
    const Term *Runs = Result.Total ? Read.mostRuns(*Add) : nullptr;
    Result.Total = Runs ? T.add(Result.Total, T.multiply(Added, Runs)) : nullptr;
  }
  checkAtLaunch(EachOnce, T.less(EachOnce, T.constant(powerOfTwo(bitsOf(*Result.Last)))),
                *Result.Last, Result.Rests);
  return Known->second = std::move(Result);
}

void Prover::checkAtLaunch(const Term *X, const Term *Fits, const AtomicOp &Add, TermSet &Rests) {
  const Term *Checked = T.assume(Assumption::Fits, X, Fits);
  R.Origin.try_emplace(Checked, &Add);
  R.gather(Checked, Rests);
}

bool Prover::proveBySolver(const Question &Q, Grounds &On) {
  const bool Refuted = Collide.solve(pose(Q, Everything), hasData(Q), {}).Refuted;
  if (Refuted)
    accept(Q, Everything, On);
  return Refuted;
}

/// A multiple of a ticket may wrap, but then only tickets that lie far apart meet. The widest
/// spread comes first, as it lets the most launches through.
bool Prover::proveForFewTickets(Question Q, Grounds &On, bool Solves) {
  const SmallSetVector<unsigned, 2> Views = countersOf(Q);
  for (const unsigned Bits : {26, 22, 18}) {
    Q.Spread = powerOfTwo(Bits);
    // The law must leave room for the additions that a question names but that do not run.
    const Term *Most = T.constant(Q.Spread / 2);
    if (Views.empty() || !all_of(Views, [&](unsigned View) {
          const Counter &Each = *checkCounter(View);
          return Each.Total && bitsOf(*Each.Last) == 32 && Each.Total->Sample.High < Most->Value;
        }))
      return false;
    if (!(Solves ? proveBySolver(Q, On) : prove(Q, On, /*Persists=*/true)))
      continue;
    for (const unsigned View : Views) {
      const Counter &Each = *checkCounter(View);
      checkAtLaunch(Each.Total, T.less(Each.Total, Most), *Each.Last, On.Terms);
      On.Spreads[View] = Q.Spread;
    }
    return true;
  }
  return false;
}

Integer Prover::checkedSpread(const Question &Q, const Grounds &On) {
  Integer Widest = 0;
  for (const unsigned View : countersOf(Q)) {
    if (!On.Spreads.contains(View))
      return 0;
    Widest = std::max(Widest, On.Spreads.at(View));
  }
  return Widest;
}

SmallSetVector<unsigned, 2> Prover::countersOf(const Question &Q) {
  SmallSetVector<unsigned, 2> Views;
  // One block may use one ticket in several rounds.
  if (Q.Rounds)
    return Views;
  for (AccessOp *Op : {Q.A, Q.B})
    for (const Term *X : read(Op).At[Everything].Parts)
      if (const auto Found = R.Laws.find(X); Found != R.Laws.end() &&
                                             Found->second.Kind == Law::Ticket &&
                                             checkCounter(Found->second.Family))
        Views.insert(Found->second.Family);
  return Views;
}

} // namespace tilec::ownership
