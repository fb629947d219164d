//===- Polynomial.h - Polynomials, and formulas about them --------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_POLYNOMIAL_H
#define CLANG_TILE_OWNERSHIP_POLYNOMIAL_H

#include "Record/Range.h"

#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace tilec::ownership {

/// Bounds from here on come from types. They matter only where something wraps.
inline constexpr Integer Huge = powerOfTwo(24);

/// A product of up to six variables, which are numbered from 1. The empty product is 1.
class Monomial {
public:
  Monomial() = default;
  explicit Monomial(unsigned Variable) : Packed(Variable) {}

  llvm::SmallVector<unsigned, 6> variables() const;
  bool isOne() const { return Packed == 0; }
  bool isLinear() const { return Packed >> Width == 0; }
  /// The variable of a linear monomial.
  unsigned variable() const { return Packed; }
  bool has(unsigned Variable) const;
  std::optional<Monomial> times(Monomial Other) const;
  std::optional<Monomial> over(unsigned Variable) const;

  auto operator<=>(const Monomial &) const = default;

private:
  static constexpr unsigned Width = 21, MostDegree = 6, Field = (1U << Width) - 1;
  unsigned __int128 Packed = 0;
};

/// A polynomial with integer coefficients. One that grows too large is lost, like a NaN, and
/// nothing may be concluded from it.
struct Polynomial {
  /// In order, with no coefficient zero, and without the constant.
  std::vector<std::pair<Monomial, Integer>> Parts;
  Integer Constant = 0;
  bool Lost = false;

  Polynomial(Integer Constant = 0) : Constant(Constant) {}
  static Polynomial variable(unsigned Variable);
  static Polynomial lost();
  /// A * X + B * Y.
  static Polynomial combine(Integer A, const Polynomial &X, Integer B, const Polynomial &Y);

  bool isConstant() const { return Parts.empty() && !Lost; }
  bool has(unsigned Variable) const;
  Integer coefficient(Monomial Of) const;
  /// The greatest common divisor of the coefficients of `Parts`.
  Integer content() const;
  /// Divides by the content, rounding down, which keeps the integer solutions of `P >= 0`.
  void tighten();
  /// The F of `Variable * F + Rest`.
  Polynomial cofactor(unsigned Variable) const;
  void substitute(unsigned Variable, const Polynomial &By);

  auto operator<=>(const Polynomial &) const = default;
};

inline Polynomial operator+(const Polynomial &X, const Polynomial &Y) {
  return Polynomial::combine(1, X, 1, Y);
}
inline Polynomial operator-(const Polynomial &X, const Polynomial &Y) {
  return Polynomial::combine(1, X, -1, Y);
}
inline Polynomial operator-(const Polynomial &X) { return 0 - X; }
Polynomial operator*(const Polynomial &X, const Polynomial &Y);

/// A formula with no negation, so that replacing any part by `true` keeps all its solutions.
struct Formula {
  enum Form : uint8_t { All, Any, NonNegative, Zero };
  Form Kind = All;
  Polynomial Of;
  std::vector<Formula> Parts;

  static Formula truth(bool Holds) { return {Holds ? All : Any}; }
  static Formula atMost(const Polynomial &X, const Polynomial &Y);
  static Formula less(const Polynomial &X, const Polynomial &Y) { return atMost(X + 1, Y); }
  static Formula equal(const Polynomial &X, const Polynomial &Y);
  static Formula unequal(const Polynomial &X, const Polynomial &Y);
  static Formula join(Form Kind, std::vector<Formula> Parts);

  bool isAtomic() const { return Kind >= NonNegative; }
  bool is(bool Holds) const { return Kind == (Holds ? All : Any) && Parts.empty(); }
  void substitute(unsigned Variable, const Polynomial &By);

  template <class Visitor> void forEachPolynomial(const Visitor &Visit) const {
    if (isAtomic())
      Visit(Of);
    for (const Formula &Part : Parts)
      Part.forEachPolynomial(Visit);
  }

  bool operator==(const Formula &) const = default;
  bool operator<(const Formula &Other) const;
};

Formula operator&(Formula A, Formula B);
Formula operator|(Formula A, Formula B);

/// `Result` is a function of the arguments: the same function of the same arguments is the same.
struct Application {
  std::tuple<Operator, Integer, unsigned> Function;
  std::vector<Polynomial> Arguments;
  Polynomial Result;
};

/// Whether these facts can hold together, over the integers.
struct Problem {
  std::vector<Formula> Facts;
  std::vector<Application> Applications;
  /// A hint: differences that may well be zero, such as those of one value in two blocks.
  std::vector<Polynomial> Twins;
  /// Whether to try each value of what has few. That makes a failure slower.
  bool Enumerates = false;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_POLYNOMIAL_H
