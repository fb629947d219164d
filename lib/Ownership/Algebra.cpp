//===- Algebra.cpp - Refuting a problem -----------------------------------===//
//
// Six rules, tried in this order until one finds a contradiction:
//
//  1. Solve each equation for a variable, and substitute. A function of equal arguments is equal.
//  2. Give the inequalities to the simplex method, and with them those of their products that bring
//     no new monomial.
//  3. Strike out the alternatives of a choice that rule 2 refutes.
//  4. Use rule 2 to learn the signs of factors, and which twins are equal.
//  5. Split on a choice.
//  6. If the problem asks for it, split on the values of a sum that has only a few.
//
// For a grid-stride loop, b + k*G = b' + k'*G with b and b' in [0, G). Rule 4 tries k > k'. The
// product (k - k' - 1) * (G - 1) >= 0 then gives b' - b >= G, which is absurd; likewise k < k'. So
// k = k', and by rule 1, b = b'.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Algebra.h"
#include "Ownership/Simplex.h"

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

#include <map>
#include <set>

using namespace llvm;

namespace tilec::ownership {

/// The probes grow with the square of this.
static constexpr size_t MostWraps = 12;
/// The most cases that rule 6 makes of one sum.
static constexpr Integer MostValues = 8;

using Inequalities = std::vector<Polynomial>;

/// Adds `Row >= 0`, keeping only the strongest of rows that differ in the constant. Returns false
/// if the row is absurd.
static bool addRow(Inequalities &Rows, Polynomial Row) {
  if (Row.Parts.empty())
    return Row.Lost || Row.Constant >= 0;
  Row.tighten();
  const auto Same = find_if(Rows, [&](const Polynomial &Old) { return Old.Parts == Row.Parts; });
  if (Same == Rows.end())
    Rows.push_back(std::move(Row));
  else
    Same->Constant = std::min(Same->Constant, Row.Constant);
  return true;
}

namespace {
/// What is known on one branch of the search.
class Case {
public:
  Case(const Problem &P, int64_t &Budget)
      : Pending(P.Facts), Applications(P.Applications), Twins(P.Twins), Enumerates(P.Enumerates),
        Budget(Budget) {}

  bool refute();

private:
  /// The steps that it takes to copy the facts, or to substitute in them.
  int64_t size() const;

  bool absorb();
  void solve(Polynomial Equation);
  void substitute(unsigned Variable, const Polynomial &By);
  void mergeApplications();

  bool linearise();
  void addProducts(const Polynomial &Row, Inequalities &To) const;
  bool excludes(const Formula &Alternative);
  bool implies(const Polynomial &NonNegative) { return excludes(Formula::less(NonNegative, 0)); }

  bool narrowChoices();
  std::set<Polynomial> wraps(bool Wider) const;
  std::set<Polynomial> probes(bool Wider) const;
  bool learnSigns(bool Wider);
  bool hasChoice();
  bool guessSign();
  bool guessValue();
  bool split();

  std::vector<Formula> Pending, Choices;
  /// Polynomials that are not negative: the facts, and those to multiply them by.
  Inequalities Rows, Factors;
  Simplex Linear;
  std::set<Monomial> Nonlinear;
  std::vector<Application> Applications;
  std::vector<Polynomial> Twins;
  bool Enumerates;
  int64_t &Budget;
};
} // namespace

//===----------------------------------------------------------------------===//
// Rule 1
//===----------------------------------------------------------------------===//

int64_t Case::size() const {
  int64_t Polynomials = Rows.size() + Factors.size() + Twins.size() + 2 * Applications.size();
  for (const Formula &F : concat<const Formula>(Pending, Choices))
    F.forEachPolynomial([&](const Polynomial &) { ++Polynomials; });
  return 1 + Polynomials / 3;
}

void Case::substitute(unsigned Variable, const Polynomial &By) {
  Budget -= size();
  std::erase_if(Rows, [&](const Polynomial &Row) {
    const bool Changes = Row.has(Variable);
    if (Changes)
      Pending.push_back({Formula::NonNegative, Row});
    return Changes;
  });
  for (Formula &F : concat<Formula>(Pending, Choices))
    F.substitute(Variable, By);
  for (Polynomial &P : concat<Polynomial>(Factors, Twins))
    P.substitute(Variable, By);
  for (Application &A : Applications) {
    A.Result.substitute(Variable, By);
    for (Polynomial &P : A.Arguments)
      P.substitute(Variable, By);
  }
}

void Case::solve(Polynomial Equation) {
  const auto InProduct = [&](unsigned Variable) {
    const auto Has = [&](const Polynomial &P) {
      return any_of(make_first_range(P.Parts),
                    [&](Monomial M) { return !M.isLinear() && M.has(Variable); });
    };
    return any_of(Rows, Has) || any_of(Pending, [&](const Formula &F) { return Has(F.Of); });
  };
  // A variable that is in no product keeps the degree low. Among those the oldest is a dividend
  // rather than a remainder, so that values end up written in their digits.
  std::optional<std::tuple<Integer, bool, unsigned>> Best;
  for (const auto &[M, C] : Equation.Parts) {
    if (!M.isLinear() || !Equation.cofactor(M.variable()).isConstant())
      continue;
    const std::tuple Rank(magnitude(C), InProduct(M.variable()), M.variable());
    Best = Best ? std::min(*Best, Rank) : Rank;
  }
  if (Best) {
    const unsigned Variable = std::get<2>(*Best);
    const Integer C = Equation.coefficient(Monomial(Variable));
    // For |C| > 1 this is a step of Euclid's algorithm: the variable comes to stand for itself
    // plus the multiples of the others that make their coefficients smaller than C.
    Polynomial Multiples = Equation;
    for (auto &Part : Multiples.Parts)
      Part.second /= C;
    Multiples.Constant /= C;
    std::erase_if(Multiples.Parts, [](const auto &Part) { return Part.second == 0; });
    const Polynomial X = Polynomial::variable(Variable);
    if (magnitude(C) == 1)
      return substitute(Variable, X - Multiples);
    if (Multiples.Parts.size() > 1) {
      Pending.push_back({Formula::Zero, std::move(Equation)});
      return substitute(Variable, X + X - Multiples);
    }
  }
  Pending.push_back(Formula::atMost(0, Equation) & Formula::atMost(Equation, 0));
}

void Case::mergeApplications() {
  std::map<std::pair<decltype(Application::Function), std::vector<Polynomial>>, Polynomial> Seen;
  Budget -= 2 * Applications.size();
  std::erase_if(Applications, [&](const Application &A) {
    if (any_of(A.Arguments, [](const Polynomial &P) { return P.Lost; }))
      return true;
    const auto [Earlier, IsNew] = Seen.try_emplace({A.Function, A.Arguments}, A.Result);
    if (!IsNew)
      Pending.push_back(Formula::equal(Earlier->second, A.Result));
    return !IsNew;
  });
}

/// Takes in the pending facts. Returns false if they are absurd.
bool Case::absorb() {
  mergeApplications();
  while (!Pending.empty() && --Budget > 0) {
    // Equations wait, so that it is known which variables are in products.
    const auto Next =
        find_if(reverse(Pending), [](const Formula &F) { return F.Kind != Formula::Zero; });
    if (Next != Pending.rend())
      std::swap(*Next, Pending.back());
    Formula Fact = std::move(Pending.back());
    Pending.pop_back();
    if (Fact.is(false) || (Fact.Kind == Formula::NonNegative && !addRow(Rows, Fact.Of)))
      return false;
    if (Fact.Kind == Formula::Zero)
      solve(std::move(Fact.Of));
    else if (Fact.Kind == Formula::All)
      std::ranges::move(Fact.Parts, std::back_inserter(Pending));
    else if (Fact.Kind == Formula::Any && !is_contained(Choices, Fact))
      Choices.push_back(std::move(Fact));
    if (!Pending.empty())
      continue;
    // Substitution may have decided choices, and made arguments equal.
    std::erase_if(Choices, [&](const Formula &Choice) {
      const bool Decided = Choice.Kind != Formula::Any || Choice.is(false);
      if (Decided)
        Pending.push_back(Choice);
      return Decided;
    });
    mergeApplications();
  }
  return true;
}

//===----------------------------------------------------------------------===//
// Rule 2
//===----------------------------------------------------------------------===//

void Case::addProducts(const Polynomial &Row, Inequalities &To) const {
  if (magnitude(Row.Constant) >= Huge || Budget <= 0)
    return;
  for (const Polynomial &Factor : Factors) {
    // Two new monomials may cancel, as in (x - y) * (x + y).
    SmallVector<Monomial, 3> New;
    for (const auto &Part : Row.Parts)
      for (const auto &Other : Factor.Parts)
        if (New.size() <= 2)
          if (const Monomial Both = Part.first.times(Other.first).value_or(Monomial());
              !Nonlinear.contains(Both))
            New.push_back(Both);
    if (New.empty() || (New.size() == 2 && New[0] == New[1])) {
      addRow(To, Row * Factor);
      Budget -= Row.Parts.size() * Factor.Parts.size() + To.size() / 32;
    }
  }
  Budget -= Factors.size() / 2;
}

/// Starts `Linear` anew from the rows and their products. Returns false if they are absurd.
bool Case::linearise() {
  Nonlinear.clear();
  for (const Polynomial &Row : Rows)
    for (const auto &Part : Row.Parts)
      if (!Part.first.isLinear())
        Nonlinear.insert(Part.first);
  std::erase_if(Factors, [](const Polynomial &Factor) { return Factor.Parts.empty(); });
  Inequalities All = Rows;
  for (const Polynomial &Row : concat<const Polynomial>(Rows, Factors))
    addProducts(Row, All);
  Linear = {};
  return !Linear.addRefutes(All, Budget);
}

/// Whether the inequalities that the alternative asserts outright contradict the rows.
bool Case::excludes(const Formula &Alternative) {
  if (Budget <= 0)
    return false;
  Inequalities Stated;
  for (const Formula &F :
       Alternative.isAtomic() ? ArrayRef(Alternative) : ArrayRef(Alternative.Parts)) {
    if (F.isAtomic())
      Stated.push_back(F.Of);
    if (F.Kind == Formula::Zero)
      Stated.push_back(-F.Of);
  }
  Inequalities All = Stated;
  for (const Polynomial &Row : Stated)
    addProducts(Row, All);
  return Alternative.is(false) || Linear.wouldRefute(All, Budget);
}

//===----------------------------------------------------------------------===//
// Rules 3 to 6
//===----------------------------------------------------------------------===//

bool Case::narrowChoices() {
  for (Formula &Choice : Choices) {
    // Two alternatives that may hold are enough to leave the choice open.
    std::vector<Formula> Left;
    for (const auto [I, Alternative] : enumerate(Choice.Parts)) {
      const bool IsForced = Left.empty() && I + 1 == Choice.Parts.size();
      if (IsForced || Left.size() > 1 || !excludes(Alternative))
        Left.push_back(Alternative);
    }
    Choice = Formula::join(Formula::Any, std::move(Left));

    if (Choice.Kind != Formula::Any)
      Pending.push_back(std::exchange(Choice, Formula::truth(true)));
  }
  std::erase(Choices, Formula::truth(true));
  return !Pending.empty();
}

/// A polynomial in the one form that all its multiples share.
static Polynomial primitive(Polynomial P) {
  if (P.Parts.empty())
    return 0;
  if (P.Constant % P.content() == 0)
    P.tighten();
  return P.Parts.front().second < 0 ? -P : P;
}

/// How much more often one sum wraps than another: in one row, and with `Wider`, in two.
std::set<Polynomial> Case::wraps(bool Wider) const {
  std::set<Polynomial> Counts, Multiples;
  for (Polynomial Row : Rows) {
    std::erase_if(Row.Parts, [](const auto &Part) { return magnitude(Part.second) < Huge; });
    Row.Constant = 0;
    if (Row.Parts.size() > 1)
      Counts.insert(primitive(Row));
    if (Wider && !Row.Parts.empty() && Multiples.size() < MostWraps)
      Multiples.insert(Row.Parts.front().second < 0 ? -Row : Row);
  }
  for (const Polynomial &F : Multiples)
    for (const Polynomial &G : Multiples)
      Counts.insert(primitive(F - G));
  return Counts;
}

/// The polynomials whose signs are worth knowing: twins, and what multiplies each variable. With
/// `Wider`, also the sums and differences of two things that are multiplied alike.
std::set<Polynomial> Case::probes(bool Wider) const {
  std::set<unsigned> Multiplied;
  for (const Monomial &Product : Nonlinear)
    for (const unsigned Variable : Product.variables())
      Multiplied.insert(Variable);
  std::set<Polynomial> Probes, Squared;
  for (const Polynomial &Twin : Twins)
    Probes.insert(primitive(Twin));
  Probes.merge(wraps(Wider));
  for (const unsigned Variable : Multiplied) {
    if ((Budget -= Rows.size() / 8) <= 0)
      break;
    const Polynomial X = Polynomial::variable(Variable);
    std::set<Polynomial> Cofactors;
    for (const Polynomial &Row : Rows)
      if (const Polynomial F = Row.cofactor(Variable); !F.Parts.empty())
        Cofactors.insert(primitive(F));
    Probes.insert(X);
    Probes.insert(Cofactors.begin(), Cofactors.end());
    if (!Wider || (Budget -= Cofactors.size() * Cofactors.size()) <= 0)
      continue;
    for (const Polynomial &F : Cofactors)
      for (const Polynomial &G : Cofactors)
        Probes.insert(primitive(F - F.Constant - G + G.Constant));
    if (Nonlinear.contains((X * X).Parts.front().first)) {
      for (const Polynomial &Y : Squared)
        Probes.insert(X + Y);
      Squared.insert(X);
    }
  }
  Probes.erase(0);
  return Probes;
}

bool Case::learnSigns(bool Wider) {
  const size_t Before = Factors.size();
  const auto Knows = [&](const Polynomial &P) { return is_contained(Factors, P); };
  for (const Polynomial &Probe : probes(Wider)) {
    if (Knows(Probe - 1) || Knows(-Probe - 1))
      continue;
    for (const Polynomial &Signed : {Probe, -Probe}) {
      if (!Knows(Signed) && !implies(Signed))
        continue;
      const Polynomial Factor = implies(Signed - 1) ? Signed - 1 : Signed;
      if (Knows(Factor))
        continue;
      Pending.push_back(Knows(-Factor) ? Formula::equal(Factor, 0) : Formula::atMost(0, Factor));
      Factors.push_back(Factor);
    }
  }
  return Factors.size() > Before;
}

/// Drops the choices that are made already.
bool Case::hasChoice() {
  const auto Holds = [&](const Formula &F) {
    return F.Kind == Formula::NonNegative && implies(F.Of);
  };
  while (!Choices.empty() && any_of(Choices.back().Parts, Holds))
    Choices.pop_back();
  return !Choices.empty();
}

/// Offers a choice on the sign of some factor.
bool Case::guessSign() {
  for (const Monomial &Product : Nonlinear) {
    for (const unsigned Variable : Product.variables()) {
      const Polynomial X = Polynomial::variable(Variable);
      if (!implies(X) && !implies(-X)) {
        Choices.push_back(Formula::less(0, X) | Formula::atMost(X, 0));
        return true;
      }
    }
  }
  return false;
}

/// Offers a choice on the value of the sum whose bounds are closest. As an equation, a value shows
/// the contradictions that rounding one row at a time misses.
bool Case::guessValue() {
  const Polynomial *Narrowest = nullptr;
  Integer Least = MostValues;
  Budget -= Rows.size();
  for (const auto [I, Row] : enumerate(Rows)) {
    if (!all_of(make_first_range(Row.Parts), std::mem_fn(&Monomial::isLinear)))
      continue;
    const Polynomial Opposite = -Row;
    for (const Polynomial &Other : drop_begin(Rows, I + 1))
      if (Other.Parts == Opposite.Parts && Row.Constant + Other.Constant < Least) {
        Least = Row.Constant + Other.Constant;
        Narrowest = &Row;
      }
  }
  if (!Narrowest)
    return false;
  Formula Values = {Formula::Any};
  for (Integer Value = 0; Value <= Least; ++Value)
    Values.Parts.push_back(Formula::equal(*Narrowest, Value));
  Choices.push_back(std::move(Values));
  return true;
}

/// Choices were stated in order of importance, and taken in from the last.
bool Case::split() {
  const Formula Choice = std::move(Choices.back());
  Choices.pop_back();
  Linear = {};
  for (const Formula &Alternative : Choice.Parts) {
    Budget -= size();
    Case Branch = *this;
    Branch.Pending.push_back(Alternative);
    if (!Branch.refute())
      return false;
    if (Alternative.Kind == Formula::NonNegative)
      Pending.push_back(Formula::less(Alternative.Of, 0));
  }
  return true;
}

bool Case::refute() {
  while (Budget > 0) {
    if (!absorb() || !linearise())
      return true;
    if (narrowChoices() || learnSigns(/*Wider=*/false))
      continue;
    if (hasChoice())
      return split();
    if (!learnSigns(/*Wider=*/true))
      return (guessSign() || (Enumerates && guessValue())) && split();
  }
  return false;
}

bool refuteByAlgebra(const Problem &P, int64_t &Budget) { return Case(P, Budget).refute(); }

} // namespace tilec::ownership
