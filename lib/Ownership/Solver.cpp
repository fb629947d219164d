//===- Solver.cpp - Asking Z3 ---------------------------------------------===//

#include "Ownership/Solver.h"

#include "llvm/ADT/APInt.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringExtras.h"

#include <map>
#include <z3++.h>

using namespace llvm;

namespace tilec::ownership {

static constexpr unsigned StepLimit = 60'000;
/// Those steps take a fraction of a second, unless Z3's numbers grow without bound.
static constexpr unsigned MostMilliseconds = 5'000;
/// In steps of algebra: starting Z3, and one search that runs to its limit.
static constexpr int64_t StartCost = 40'000, SearchCost = 1'000'000;
/// On larger problems, single steps of Z3 take too long.
static constexpr size_t MostPolynomials = 1500;

namespace {
class Translation {
public:
  z3::expr of(Integer X) {
    const APInt Wide(128, {static_cast<uint64_t>(X), static_cast<uint64_t>(X >> 64)});
    return Context.int_val(toString(Wide, 10, /*Signed=*/true).c_str());
  }

  z3::expr of(const Polynomial &P) {
    z3::expr Sum = of(P.Constant);
    for (const auto &[M, Coefficient] : P.Parts) {
      z3::expr Product = of(Coefficient);
      for (const unsigned Variable : M.variables())
        Product = Product * Context.constant(Context.int_symbol(Variable), Context.int_sort());
      Sum = Sum + Product;
    }
    return Sum;
  }

  z3::expr of(const Formula &F) {
    if (F.isAtomic())
      return F.Kind == Formula::Zero ? of(F.Of) == 0 : of(F.Of) >= 0;
    z3::expr_vector Parts(Context);
    for (const Formula &Part : F.Parts)
      Parts.push_back(of(Part));
    return F.Kind == Formula::All ? z3::mk_and(Parts) : z3::mk_or(Parts);
  }

  z3::expr of(const Application &A) {
    z3::sort_vector Sorts(Context);
    z3::expr_vector Arguments(Context);
    for (const Polynomial &Argument : A.Arguments) {
      Sorts.push_back(Context.int_sort());
      Arguments.push_back(of(Argument));
    }
    const size_t Number = Functions.try_emplace(A.Function, Functions.size()).first->second;
    return Context.function(Context.int_symbol(Number), Sorts, Context.int_sort())(Arguments) ==
           of(A.Result);
  }

  z3::context Context;

private:
  std::map<decltype(Application::Function), size_t> Functions;
};
} // namespace

Answer askSolver(const Problem &P, ArrayRef<Polynomial> Wanted, int64_t &Budget) {
  size_t Polynomials = P.Applications.size();
  for (const Formula &F : P.Facts)
    F.forEachPolynomial([&](const Polynomial &) { ++Polynomials; });
  if (Polynomials > MostPolynomials || (Budget -= StartCost) <= 0)
    return {};

  Translation Z;
  z3::solver Solver(Z.Context, z3::solver::simple());
  Solver.set("rlimit", StepLimit);
  Solver.set("timeout", MostMilliseconds);
  // The decision procedure for the reals does not count its steps.
  Solver.set("arith.nl.nra", false);
  for (const Formula &F : P.Facts)
    Solver.add(Z.of(F));
  for (const Application &A : P.Applications)
    Solver.add(Z.of(A));

  Answer Result;
  int64_t Steps = 0;
  const auto Check = [&] {
    const z3::check_result Verdict = Solver.check();
    const z3::stats Counts = Solver.statistics();
    for (const unsigned I : seq(Counts.size()))
      if (Counts.key(I) == "rlimit count")
        Budget += (std::exchange(Steps, Counts.uint_value(I)) - int64_t{Counts.uint_value(I)}) *
                  SearchCost / StepLimit;
    if (Verdict == z3::sat) {
      const z3::model Model = Solver.get_model();
      Result.Values.assign(Wanted.size(), 0);
      for (auto [Value, Of] : zip(Result.Values, Wanted))
        Model.eval(Z.of(Of), /*model_completion=*/true).is_numeral_i64(Value);
    }
    return Verdict;
  };
  const z3::check_result Verdict = Check();
  Result.Refuted = Verdict == z3::unsat;
  Result.Solved = Verdict == z3::sat;
  if (!Result.Solved)
    return Result;
  for (const int Most : {16, 1024, 1 << 20}) {
    if (Budget <= 0 ||
        all_of(Result.Values, [&](int64_t Value) { return magnitude(Value) <= Most; }))
      break;
    Solver.push();
    for (const Polynomial &Of : Wanted)
      Solver.add(Z.of(Of) <= Most && Z.of(Of) >= -Most);
    Check();
    Solver.pop();
  }
  return Result;
}

} // namespace tilec::ownership
