//===- Algebra.cpp - Refuting a problem -----------------------------------===//
//
// Five rules, tried in this order until one finds a contradiction:
//
//  1. Solve each equation for a variable, and substitute. A function of equal arguments is equal.
//  2. Eliminate monomials from the inequalities, rounding to integers on the way. Products of
//     inequalities take part if they bring no new monomial.
//  3. Strike out the alternatives of a choice that rule 2 refutes.
//  4. Use rule 2 to learn the signs of factors, and which twins are equal.
//  5. Split on a choice.
//
// For a grid-stride loop, b + k*G = b' + k'*G with b and b' in [0, G). Rule 4 tries k > k'. The
// product (k - k' - 1) * (G - 1) >= 0 then gives b' - b >= G, which is absurd; likewise k < k'. So
// k = k', and by rule 1, b = b'.
//
//===----------------------------------------------------------------------===//

#include "Ownership/Algebra.h"

#include "llvm/ADT/STLExtras.h"

#include <map>
#include <set>

using namespace llvm;

namespace tilec::ownership {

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

/// Fourier-Motzkin elimination, with each monomial as a variable of its own.
static bool eliminationRefutes(Inequalities Rows, int64_t &Budget) {
  constexpr size_t MostRows = 160;
  std::vector<Monomial> Columns;
  for (const Polynomial &Row : Rows)
    append_range(Columns, make_first_range(Row.Parts));
  std::ranges::sort(Columns);
  Columns.erase(unique(Columns), Columns.end());
  for (Polynomial &Row : Rows)
    for (auto &Part : Row.Parts)
      Part.first = Monomial(1 + lower_bound(Columns, Part.first) - Columns.begin());

  struct Count {
    int64_t Signs[2] = {}, Scaled[2] = {};
  };
  while (!Rows.empty() && (Budget -= Rows.size()) > 0) {
    SmallVector<Count, 64> Counts(1 + Columns.size());
    for (const Polynomial &Row : Rows) {
      for (const auto &[Column, Coefficient] : Row.Parts) {
        ++Counts[Column.variable()].Signs[Coefficient < 0];
        Counts[Column.variable()].Scaled[Coefficient < 0] += magnitude(Coefficient) > 1;
      }
    }
    // Rows with a column of one sign can always be met.
    const auto IsFree = [&](const auto &Part) {
      return Counts[Part.first.variable()].Signs[Part.second > 0] == 0;
    };
    if (std::erase_if(Rows, [&](const Polynomial &Row) { return any_of(Row.Parts, IsFree); }) != 0)
      continue;

    // Eliminating loses no integer facts if one side's coefficients are all 1, so those go first.
    const auto Cost = [](const Count &C) {
      return std::tuple(C.Signs[0] == 0, C.Scaled[0] * C.Scaled[1] != 0,
                        C.Signs[0] * C.Signs[1] - C.Signs[0] - C.Signs[1],
                        C.Scaled[0] + C.Scaled[1]);
    };
    const Monomial Column(std::ranges::min_element(Counts, {}, Cost) - Counts.begin());
    Inequalities Sides[2], Kept;
    for (Polynomial &Row : Rows) {
      const Integer C = Row.coefficient(Column);
      (C == 0 ? Kept : Sides[C < 0]).push_back(std::move(Row));
    }
    Rows = std::move(Kept);
    for (const Polynomial &Below : Sides[0]) {
      for (const Polynomial &Above : Sides[1]) {
        if ((Budget -= 4 + Rows.size() / 16) < 0)
          return false;
        if (!addRow(Rows, Polynomial::combine(-Above.coefficient(Column), Below,
                                              Below.coefficient(Column), Above)))
          return true;
      }
    }
    if (Rows.size() > MostRows) {
      std::ranges::sort(Rows, {}, [](const Polynomial &Row) {
        return std::pair<size_t, const Polynomial &>(Row.Parts.size(), Row);
      });
      Rows.resize(MostRows);
    }
  }
  return false;
}

namespace {
/// What is known on one branch of the search.
class Case {
public:
  Case(const Problem &P, int64_t &Budget)
      : Pending(P.Facts), Applications(P.Applications), Twins(P.Twins), Budget(Budget) {}

  bool refute();

private:
  bool absorb();
  void solve(Polynomial Equation);
  void substitute(unsigned Variable, const Polynomial &By);
  void mergeApplications();

  void multiplyRows();
  void addProducts(const Polynomial &Row, Inequalities &To) const;
  bool excludes(const Formula &Alternative);
  bool implies(const Polynomial &NonNegative) { return excludes(Formula::less(NonNegative, 0)); }

  bool narrowChoices();
  bool learnSigns();
  bool split();

  std::vector<Formula> Pending, Choices;
  /// Polynomials that are not negative: the facts, those to multiply them by, and the products.
  Inequalities Rows, Factors, Products;
  std::set<Monomial> Nonlinear;
  std::vector<Application> Applications;
  std::vector<Polynomial> Twins;
  int64_t &Budget;
};
} // namespace

//===----------------------------------------------------------------------===//
// Rule 1
//===----------------------------------------------------------------------===//

void Case::substitute(unsigned Variable, const Polynomial &By) {
  Budget -= Rows.size() + 4 * (Pending.size() + Choices.size()) + Applications.size();
  const Polynomial Zero;
  std::erase_if(Rows, [&](const Polynomial &Row) {
    const bool Changes = Row.cofactor(Variable) != Zero;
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
    const auto Has = [&](const Polynomial &P) { return !P.cofactor(Variable).isConstant(); };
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
  Budget -= 4 * Applications.size();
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
  for (const Polynomial &Factor : Factors) {
    const auto IsKnown = [&](const auto &Part) {
      return all_of(Factor.Parts, [&](const auto &Other) {
        const std::optional<Monomial> Both = Part.first.times(Other.first);
        return Both && Nonlinear.contains(*Both);
      });
    };
    if (!Factor.Parts.empty() && all_of(Row.Parts, IsKnown))
      To.push_back(Row * Factor);
  }
  Budget -= Factors.size();
}

void Case::multiplyRows() {
  Nonlinear.clear();
  for (const Polynomial &Row : Rows)
    for (const auto &Part : Row.Parts)
      if (!Part.first.isLinear())
        Nonlinear.insert(Part.first);
  Inequalities Found;
  for (const Polynomial &Row : concat<const Polynomial>(Rows, Factors))
    addProducts(Row, Found);
  Products.clear();
  for (Polynomial &Product : Found)
    addRow(Products, std::move(Product));
}

/// Whether the inequalities that the alternative asserts outright contradict the rows.
bool Case::excludes(const Formula &Alternative) {
  if (Alternative.is(false))
    return true;
  Inequalities Added;
  for (const Formula &F :
       Alternative.isAtomic() ? ArrayRef(Alternative) : ArrayRef(Alternative.Parts)) {
    if (F.isAtomic())
      Added.push_back(F.Of);
    if (F.Kind == Formula::Zero)
      Added.push_back(-F.Of);
  }
  Inequalities All = Rows, Multiples = Products;
  for (const Polynomial &Row : Added)
    addProducts(Row, Multiples);
  for (Polynomial &Row : concat<Polynomial>(Added, Multiples))
    if (!addRow(All, std::move(Row)))
      return true;
  Budget -= 2 * All.size();
  return eliminationRefutes(std::move(All), Budget);
}

//===----------------------------------------------------------------------===//
// Rules 3 to 5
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
    if (Choice.Kind == Formula::NonNegative)
      addRow(Rows, Choice.Of);
    if (Choice.Kind != Formula::Any)
      Pending.push_back(std::exchange(Choice, Formula::truth(true)));
  }
  std::erase(Choices, Formula::truth(true));
  return !Pending.empty();
}

bool Case::learnSigns() {
  std::set<Polynomial> Probes;
  const auto AddProbe = [&](Polynomial P) {
    if (P.Parts.empty())
      return;
    if (P.Constant % P.content() == 0)
      P.tighten();
    Probes.insert(P.Parts.front().second < 0 ? -P : P);
  };
  for (const Monomial &Product : Nonlinear) {
    for (const unsigned Variable : Product.variables()) {
      AddProbe(Polynomial::variable(Variable));
      for (const Polynomial &Row : Rows)
        AddProbe(Row.cofactor(Variable));
    }
  }
  for_each(Twins, AddProbe);

  bool Learned = false;
  for (const Polynomial &Probe : Probes) {
    if (is_contained(Factors, Probe - 1) || is_contained(Factors, -Probe - 1))
      continue;
    const auto Holds = [&](const Polynomial &P) { return is_contained(Factors, P) || implies(P); };
    const bool AtLeast = Holds(Probe), AtMost = Holds(-Probe);
    if (AtLeast && AtMost) {
      if (!is_contained(Factors, Probe) || !is_contained(Factors, -Probe)) {
        Pending.push_back(Formula::equal(Probe, 0));
        append_range(Factors, ArrayRef{Probe, -Probe});
        Learned = true;
      }
    } else if (AtLeast || AtMost) {
      Polynomial Factor = AtLeast ? Probe : -Probe;
      if (implies(Factor - 1))
        Factor = Factor - 1;
      if (!is_contained(Factors, Factor)) {
        Pending.push_back(Formula::atMost(0, Factor));
        Factors.push_back(std::move(Factor));
        Learned = true;
      }
    }
  }
  return Learned;
}

bool Case::split() {
  const auto Holds = [&](const Formula &F) {
    return F.Kind == Formula::NonNegative && implies(F.Of);
  };
  // Choices were stated in order of importance, and taken in from the last.
  while (!Choices.empty() && any_of(Choices.back().Parts, Holds))
    Choices.pop_back();
  if (Choices.empty())
    return false;
  const Formula Choice = std::move(Choices.back());
  Choices.pop_back();
  for (const Formula &Alternative : Choice.Parts) {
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
  do {
    if (!absorb())
      return true;
    std::erase_if(Factors, [](const Polynomial &Factor) { return Factor.Parts.empty(); });
    multiplyRows();
    if (excludes(Formula::truth(true)))
      return true;
    if (Budget <= 0)
      return false;
  } while (narrowChoices() || learnSigns());
  return split();
}

bool refuteByAlgebra(const Problem &P, int64_t &Budget) { return Case(P, Budget).refute(); }

} // namespace tilec::ownership
