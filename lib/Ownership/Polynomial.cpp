//===- Polynomial.cpp - Polynomials, and formulas about them --------------===//

#include "Ownership/Polynomial.h"

#include "llvm/ADT/STLExtras.h"

using namespace llvm;

namespace tilec::ownership {

static constexpr Integer LargestCoefficient = powerOfTwo(110);
static constexpr size_t MostParts = 96;

SmallVector<unsigned, 6> Monomial::variables() const {
  SmallVector<unsigned, 6> Variables;
  for (auto Rest = Packed; Rest != 0; Rest >>= Width)
    Variables.push_back(Rest & Field);
  return Variables;
}

std::optional<Monomial> Monomial::times(Monomial Other) const {
  // Each has its variables in order, with the largest in the lowest bits.
  Monomial Product;
  auto Left = Packed, Right = Other.Packed;
  for (unsigned Shift = 0; (Left | Right) != 0; Shift += Width) {
    if (Shift == MostDegree * Width)
      return std::nullopt;
    if ((Left & Field) < (Right & Field))
      std::swap(Left, Right);
    Product.Packed |= (Left & Field) << Shift;
    Left >>= Width;
  }
  return Product;
}

bool Monomial::has(unsigned Variable) const {
  for (auto Rest = Packed; Rest != 0; Rest >>= Width)
    if ((Rest & Field) == Variable)
      return true;
  return false;
}

std::optional<Monomial> Monomial::over(unsigned Variable) const {
  for (unsigned Shift = 0; Packed >> Shift != 0; Shift += Width) {
    if ((Packed >> Shift & Field) != Variable)
      continue;
    Monomial Rest;
    Rest.Packed = (Packed >> Shift >> Width << Shift) | (Packed ^ Packed >> Shift << Shift);
    return Rest;
  }
  return std::nullopt;
}

Polynomial Polynomial::variable(unsigned Variable) {
  Polynomial P;
  P.Parts.emplace_back(Monomial(Variable), 1);
  return P;
}

Polynomial Polynomial::lost() {
  Polynomial P;
  P.Lost = true;
  return P;
}

Polynomial Polynomial::combine(Integer A, const Polynomial &X, Integer B, const Polynomial &Y) {
  Polynomial Sum;
  Sum.Lost = X.Lost || Y.Lost;
  const auto Times = [&](Integer Factor, Integer Coefficient) {
    Integer Product = 0;
    if (Factor == static_cast<int32_t>(Factor) && Coefficient == static_cast<int64_t>(Coefficient))
      return Integer{static_cast<int64_t>(Factor)} * static_cast<int64_t>(Coefficient);
    const bool Overflows = __builtin_mul_overflow(Factor, Coefficient, &Product) ||
                           Product > LargestCoefficient || Product < -LargestCoefficient;
    Sum.Lost |= Overflows;
    return Overflows ? 0 : Product;
  };
  Sum.Constant = Times(A, X.Constant) + Times(B, Y.Constant);
  Sum.Parts.reserve(X.Parts.size() + Y.Parts.size());
  auto I = X.Parts.begin(), J = Y.Parts.begin();
  while (I != X.Parts.end() || J != Y.Parts.end()) {
    const bool FromX = J == Y.Parts.end() || (I != X.Parts.end() && I->first <= J->first);
    const bool FromY = !FromX || (J != Y.Parts.end() && I->first == J->first);
    const Monomial M = FromX ? I->first : J->first;
    const Integer C = (FromX ? Times(A, I++->second) : 0) + (FromY ? Times(B, J++->second) : 0);
    if (C != 0)
      Sum.Parts.emplace_back(M, C);
  }
  if (Sum.Lost || Sum.Parts.size() > MostParts)
    return lost();
  return Sum;
}

Polynomial operator*(const Polynomial &X, const Polynomial &Y) {
  if (X.Lost)
    return X;
  Polynomial Product = Polynomial::combine(X.Constant, Y, 0, 0);
  for (const auto &[M, Coefficient] : X.Parts) {
    Polynomial Shifted;
    if (Y.Constant != 0)
      Shifted.Parts.emplace_back(M, Y.Constant);
    for (const auto &[Other, C] : Y.Parts) {
      const std::optional<Monomial> Both = M.times(Other);
      if (!Both)
        return Polynomial::lost();
      Shifted.Parts.emplace_back(*Both, C);
    }
    std::ranges::sort(Shifted.Parts);
    Product = Polynomial::combine(1, Product, Coefficient, Shifted);
  }
  return Product;
}

Integer Polynomial::coefficient(Monomial Of) const {
  const auto Found = find_if(Parts, [&](const auto &Part) { return Part.first == Of; });
  return Found == Parts.end() ? 0 : Found->second;
}

Integer Polynomial::content() const {
  if (any_of(Parts, [](const auto &Part) { return magnitude(Part.second) == 1; }))
    return 1;
  Integer Divisor = 0;
  for (const auto &Part : Parts)
    for (Integer Other = magnitude(Part.second); Other != 0;)
      Divisor = std::exchange(Other, Divisor % Other);
  return Divisor;
}

void Polynomial::tighten() {
  const Integer Divisor = content();
  if (Divisor <= 1)
    return;
  for (auto &Part : Parts)
    Part.second /= Divisor;
  Constant = floorDivide(Constant, Divisor);
}

bool Polynomial::has(unsigned Variable) const {
  return any_of(Parts, [&](const auto &Part) { return Part.first.has(Variable); });
}

Polynomial Polynomial::cofactor(unsigned Variable) const {
  Polynomial F;
  for (const auto &[M, Coefficient] : Parts) {
    const std::optional<Monomial> Rest = M.over(Variable);
    if (Rest && Rest->isOne())
      F.Constant = Coefficient;
    else if (Rest)
      F.Parts.emplace_back(*Rest, Coefficient);
  }
  std::ranges::sort(F.Parts);
  return F;
}

void Polynomial::substitute(unsigned Variable, const Polynomial &By) {
  if (!has(Variable))
    return;
  Polynomial F = cofactor(Variable);
  std::erase_if(Parts, [&](const auto &Part) { return Part.first.has(Variable); });
  F.substitute(Variable, By);
  *this = *this + F * By;
}

Formula Formula::atMost(const Polynomial &X, const Polynomial &Y) {
  Polynomial P = Y - X;
  if (P.Parts.empty())
    return truth(P.Lost || P.Constant >= 0);
  P.tighten();
  return {NonNegative, std::move(P)};
}

Formula Formula::equal(const Polynomial &X, const Polynomial &Y) {
  Polynomial P = X - Y;
  if (P.Parts.empty())
    return truth(P.Lost || P.Constant == 0);
  if (P.Constant % P.content() != 0)
    return truth(false);
  P.tighten();
  return {Zero, std::move(P)};
}

Formula Formula::unequal(const Polynomial &X, const Polynomial &Y) {
  return less(X, Y) | less(Y, X);
}

Formula Formula::join(Form Kind, std::vector<Formula> Parts) {
  Formula Joined = {Kind};
  for (Formula &Part : Parts) {
    if (Part.is(Kind == Any))
      return std::move(Part);
    if (Part.Kind == Kind)
      std::ranges::move(Part.Parts, std::back_inserter(Joined.Parts));
    else
      Joined.Parts.push_back(std::move(Part));
  }
  return std::move(Joined.Parts.size() == 1 ? Joined.Parts.front() : Joined);
}

static Formula joinTwo(Formula::Form Kind, Formula A, Formula B) {
  std::vector<Formula> Parts(2);
  Parts[0] = std::move(A);
  Parts[1] = std::move(B);
  return Formula::join(Kind, std::move(Parts));
}
Formula operator&(Formula A, Formula B) {
  return joinTwo(Formula::All, std::move(A), std::move(B));
}
Formula operator|(Formula A, Formula B) {
  return joinTwo(Formula::Any, std::move(A), std::move(B));
}

bool Formula::operator<(const Formula &Other) const {
  if (const auto Order = std::tie(Kind, Of) <=> std::tie(Other.Kind, Other.Of); Order != 0)
    return Order < 0;
  const auto [Mine, Theirs] = std::ranges::mismatch(Parts, Other.Parts);
  return Theirs != Other.Parts.end() && (Mine == Parts.end() || *Mine < *Theirs);
}

void Formula::substitute(unsigned Variable, const Polynomial &By) {
  if (!isAtomic()) {
    for (Formula &Part : Parts)
      Part.substitute(Variable, By);
    if (any_of(Parts, [](const Formula &Part) { return !Part.isAtomic(); }))
      *this = join(Kind, std::move(Parts));
  } else if (Of.has(Variable)) {
    Of.substitute(Variable, By);
    *this = Kind == Zero ? equal(Of, 0) : atMost(0, Of);
  }
}

} // namespace tilec::ownership
