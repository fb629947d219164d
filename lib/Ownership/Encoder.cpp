//===- Encoder.cpp - From terms to polynomials ----------------------------===//

#include "Ownership/Encoder.h"

using namespace llvm;

namespace tilec::ownership {

/// Variables past this many, which are those furthest from the facts, have only their bounds.
static constexpr size_t MostDefined = 320;

/// Adds the numbers that a truth is made from.
static void gatherCompared(const Term *X, TermSet &Seen, TermList &Numbers) {
  if (!Seen.insert(X))
    return;
  if (!X->isTruth() || X->Op < Operator::Less || X->Op > Operator::Or)
    return Numbers.push_back(X);
  for (const Term *Operand : X->Operands)
    gatherCompared(Operand, Seen, Numbers);
}

static Side sideOf(const Term *X, Side On) {
  return X->Reach < (On == Side::OtherBlock ? Scope::Block : Scope::Element) ? Side::First : On;
}

/// Whether it is `cdiv` of a size by a constant.
static bool isTileCount(const Term *X) {
  const Term *Quotient = roundedUp(X);
  return Quotient && X->Reach == Scope::Launch && (*Quotient)[1]->isConstant();
}

Polynomial Encoder::variable(const Term *X, Side On) {
  const auto [Entry, IsNew] = Numbers.try_emplace({X, sideOf(X, On)}, Variables.size() + 1);
  if (IsNew)
    Variables.push_back({X, sideOf(X, On)});
  return Polynomial::variable(Entry->second);
}

Polynomial Encoder::value(const Term *X, Side On) {
  if (X->Bounds.isPoint())
    return X->Bounds.Low;
  if (isCut(X, On))
    return variable(X, On);
  On = sideOf(X, On);
  if (const auto Found = Values.find({X, On}); Found != Values.end())
    return Found->second;

  // Operands get the lower numbers.
  SmallVector<Polynomial, 3> Of;
  if (X->Op == Operator::Assume || X->Op == Operator::Between)
    return value((*X)[X->Op == Operator::Assume ? 0 : 2], On);
  // As a quotient and a carry, it would double the size of every product that it is in.
  if (isTileCount(X))
    return Values[{X, On}] = variable(X, On);
  for (const Term *Operand : X->Operands)
    Of.push_back(value(Operand, On));
  const Polynomial P = X->Op == Operator::Add        ? Of[0] + Of[1]
                       : X->Op == Operator::Subtract ? Of[0] - Of[1]
                       : X->Op == Operator::Multiply ? Of[0] * Of[1]
                                                     : Polynomial::lost();
  return Values[{X, On}] = P.Lost ? variable(X, On) : P;
}

Formula Encoder::fact(const Term *X, Side On, bool Holds) {
  // Terms share their parts and formulas do not. Past this size, parts are left out.
  unsigned Room = 2000;
  return fact(X, On, Holds, Room);
}

Formula Encoder::fact(const Term *X, Side On, bool Holds, unsigned &Room) {
  if (X->Bounds.isPoint())
    return Formula::truth((X->Bounds.Low != 0) == Holds);
  if (Room == 0)
    return Formula::truth(true);
  --Room;
  const auto Of = [&](unsigned I) { return value((*X)[I], On); };
  if (X->isNegation())
    return fact((*X)[0], On, !Holds, Room);
  switch (X->Op) {
  case Operator::Less:
    return Holds ? Formula::less(Of(0), Of(1)) : Formula::atMost(Of(1), Of(0));
  case Operator::Equal:
    return Holds ? Formula::equal(Of(0), Of(1)) : Formula::unequal(Of(0), Of(1));
  case Operator::Within:
    return Holds ? Formula::atMost(Of(1), Of(0)) & Formula::atMost(Of(0), Of(2))
                 : Formula::less(Of(0), Of(1)) | Formula::less(Of(2), Of(0));
  case Operator::And:
  case Operator::Or:
    if (!(*X)[0]->isTruth() || !(*X)[1]->isTruth())
      break;
    return Formula::join((X->Op == Operator::And) == Holds ? Formula::All : Formula::Any,
                         {fact((*X)[0], On, Holds, Room), fact((*X)[1], On, Holds, Room)});
  default:
    break;
  }
  return Holds ? Formula::unequal(value(X, On), 0) : Formula::equal(value(X, On), 0);
}

Formula Encoder::defineDivision(const Term *X, Side On) {
  const bool Floors = X->Op == Operator::FloorDivide || X->Op == Operator::Modulo;
  const Term *Dividend = (*X)[0], *Divisor = (*X)[1];
  const auto Sibling = [&](Operator Op) { return value(T.make(Op, X->Operands), On); };
  const Polynomial A = value(Dividend, On), D = value(Divisor, On);
  const Polynomial Q = Sibling(Floors ? Operator::FloorDivide : Operator::Divide);
  const Polynomial R = Sibling(Floors ? Operator::Modulo : Operator::Remainder);
  const Formula Divides = Formula::equal(A, D * Q + R);
  if (Floors) {
    // A sum of a few numbers wraps at most once, one way or the other.
    const Range Wraps = T.make(Operator::FloorDivide, X->Operands)->Bounds;
    Formula Times = Formula::truth(Divisor->Bounds.Low < Huge || !Range{-1, 1}.contains(Wraps));
    for (const int Each : {0, 1, -1})
      if (Wraps.contains(Each))
        Times = Times | Formula::equal(Q, Each);
    return Divides & Formula::less(R, D) & Times;
  }

  // A division by zero gives anything.
  const auto Unless = [](bool Possible, Formula Exception) {
    return Possible ? std::move(Exception) : Formula::truth(false);
  };
  const Formula Below = Formula::less(R, D) & Formula::less(-D, R);
  const Formula Above = Formula::less(D, R) & Formula::less(R, -D);
  const Range &Of = Divisor->Bounds;
  const Formula ByZero = Unless(Of.contains(0), Formula::equal(D, 0));
  const Formula Signs = Dividend->Bounds.Low >= 0
                            ? Formula::truth(true)
                            : (Formula::less(A, 0) & Formula::atMost(R, 0)) |
                                  (Formula::atMost(0, A) & Formula::atMost(0, R));
  return (ByZero | (Divides & Signs)) &
         (ByZero | Unless(Of.Low < 0, Above) | Unless(Of.High > 0, Below));
}

Formula Encoder::defineBitwise(Variable &V, const Polynomial &A, const Polynomial &B) {
  const Term *X = V.Of;
  const Polynomial Result = variable(X, V.On);
  const auto Function = V.Applications.front().Function;
  V.Applications.push_back({Function, {B, A}, Result});
  if (X->Op == Operator::Xor) {
    for (const auto &[Given, Found] : {std::pair(A, B), std::pair(B, A)}) {
      V.Applications.push_back({Function, {Result, Given}, Found});
      V.Applications.push_back({Function, {Given, Result}, Found});
    }
  }
  const Formula Negative = Formula::less(A, 0) | Formula::less(B, 0);
  if (X->Op == Operator::And)
    return (Formula::less(A, 0) | (Formula::atMost(0, Result) & Formula::atMost(Result, A))) &
           (Formula::less(B, 0) | (Formula::atMost(0, Result) & Formula::atMost(Result, B)));
  const bool IsOr = X->Op == Operator::Or;
  Formula Sizes =
      Negative | (Formula::atMost(Result, A + B) & Formula::atMost(IsOr ? A : A - B, Result) &
                  Formula::atMost(IsOr ? B : B - A, Result));
  // A sum is an exclusive or, and twice the carries.
  if (!IsOr)
    Sizes = Sizes & Formula::equal(A + B, Result + Polynomial(2) * fresh(Range::all()));
  // One negative operand makes the result negative.
  if ((*X)[0]->Bounds.Low >= 0 || (*X)[1]->Bounds.Low >= 0)
    return Sizes & ((Formula::atMost(0, A) & Formula::atMost(0, B)) | Formula::less(Result, 0));
  return Sizes;
}

void Encoder::define(Variable &V) {
  const Term *X = V.Of;
  const Side On = V.On;
  const Polynomial Result = variable(X, On);
  if (isTileCount(X)) {
    const Polynomial Size = value((*(*X)[0])[0], On), Tile = value((*(*X)[0])[1], On);
    V.Definition = Formula::atMost(Size, Tile * Result) & Formula::less(Tile * (Result - 1), Size);
    V.Applications.push_back({{X->Op, 1, 0}, {Size, Tile}, Result});
    V.IsDefined = true;
    return;
  }
  TermList Arguments = X->Operands;
  decltype(Application::Function) Function = {X->Op, X->Value, 0};
  if (X->Op == Operator::Variable && On == Side::OtherBlock) {
    Function = {X->Op, X->Value, 1};
  } else if (X->Op == Operator::Select) {
    // Truths as numbers would each be one more choice to make.
    TermSet Seen;
    Arguments.erase(Arguments.begin());
    gatherCompared((*X)[0], Seen, Arguments);
    Function = {X->Op, X->Number, 0};
  }
  std::vector<Polynomial> Of;
  for (const Term *Argument : Arguments)
    Of.push_back(value(Argument, On));
  if (!Of.empty())
    V.Applications.push_back({Function, Of, Result});

  const auto Choose = [&](const Term *If, const Polynomial &Then, const Polynomial &Else) {
    return (fact(If, On) & Formula::equal(Result, Then)) |
           (fact(If, On, false) & Formula::equal(Result, Else));
  };
  switch (X->Op) {
  case Operator::Divide:
  case Operator::Remainder:
  case Operator::FloorDivide:
  case Operator::Modulo:
    V.Definition = defineDivision(X, On);
    break;
  case Operator::Min:
    V.Definition = Formula::atMost(Result, Of[0]) & Formula::atMost(Result, Of[1]) &
                   (Formula::equal(Result, Of[0]) | Formula::equal(Result, Of[1]));
    break;
  case Operator::Max:
    V.Definition = Formula::atMost(Of[0], Result) & Formula::atMost(Of[1], Result) &
                   (Formula::equal(Result, Of[0]) | Formula::equal(Result, Of[1]));
    break;
  case Operator::Select:
    V.Definition = Choose((*X)[0], Of[0], Of[1]);
    break;
  case Operator::And:
  case Operator::Or:
  case Operator::Xor:
    if (X->Op == Operator::Xor || !(*X)[0]->isTruth() || !(*X)[1]->isTruth()) {
      V.Definition = defineBitwise(V, Of[0], Of[1]);
      break;
    }
    [[fallthrough]];
  case Operator::Less:
  case Operator::Equal:
  case Operator::Within:
    V.Definition = Choose(X, 1, 0);
    break;
  default:
    break;
  }
  V.IsDefined = true;
}

Problem Encoder::close(std::vector<Formula> Facts, bool FollowsData) {
  Problem P = {std::move(Facts)};
  SetVector<unsigned> Needed;
  const auto Need = [&](const Polynomial &Of) {
    for (const auto &Part : Of.Parts)
      Needed.insert_range(Part.first.variables());
  };
  for (const Formula &F : P.Facts)
    F.forEachPolynomial(Need);

  bool Wraps = false;
  for (size_t I = 0; I < std::min(Needed.size(), MostDefined); ++I) {
    Variable &V = Variables[Needed[I] - 1];
    if (isCut(V.Of, V.On) || (V.Of->FromData && !FollowsData))
      continue;
    if (!V.IsDefined)
      define(V);
    V.Definition.forEachPolynomial(Need);
    if (!is_contained(P.Facts, V.Definition))
      P.Facts.push_back(V.Definition);
    append_range(P.Applications, V.Applications);

    if (!V.Applications.empty())
      for_each(V.Applications.front().Arguments, Need);
    // Sums that saturate.
    Wraps |= V.Of->Op == Operator::Min && (*V.Of)[1]->isConstant() && (*V.Of)[1]->Value >= Huge;
    if (V.Of->Op == Operator::Modulo && (*V.Of)[1]->Bounds.Low >= Huge) {
      Wraps = true;
      // What is known of a sum's parts limits how often it wraps.
      TermSet Parts;
      gather((*V.Of)[0], Parts);
      for (const Term *Part : Parts) {
        if (Part->assumes(Assumption::Fits)) {
          P.Facts.push_back(fact((*Part)[1], V.On));
          P.Facts.back().forEachPolynomial(Need);
        }
      }
    }
  }

  for (const unsigned Number : Needed) {
    const Variable &V = Variables[Number - 1];
    const Polynomial X = Polynomial::variable(Number);
    const Range &Bounds = V.Of->Bounds;
    if (Bounds.isBounded() && (Wraps || magnitude(Bounds.Low) < Huge))
      P.Facts.push_back(Formula::atMost(Bounds.Low, X));
    if (Bounds.isBounded() && (Wraps || magnitude(Bounds.High) < Huge))
      P.Facts.push_back(Formula::atMost(X, Bounds.High));
    const auto Twin = Numbers.find({V.Of, Side::First});
    if (V.On != Side::First && Twin != Numbers.end() && Needed.contains(Twin->second))
      P.Twins.push_back(Polynomial::variable(Twin->second) - X);
  }
  return P;
}

} // namespace tilec::ownership
