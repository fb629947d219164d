//===- Collision.cpp - Whether two accesses can collide -------------------===//

#include "Ownership/Collision.h"
#include "Ownership/Algebra.h"

#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace tilec::ownership {

static cl::opt<bool> CheckAlgebra("tile-check-algebra", cl::Hidden,
                                  cl::desc("Ask Z3 for a solution of each refuted problem"));

Statements describeAccess(ArrayRef<const Term *> Place, ArrayRef<const Term *> Conditions,
                          function_ref<void(const Term *, TermSet &)> Gather) {
  Statements At;
  for (const Detail Level : {Addresses, Control, Everything}) {
    Statement &Says = At[Level];
    const auto IsStated = [&](const Term *X) { return Level == Everything || !X->FromData; };
    if (Level != Addresses)
      copy_if(Conditions, std::back_inserter(Says.Conditions), IsStated);
    for (const Term *X : Place)
      Gather(X, Says.Parts);
    for (const Term *X : Says.Conditions)
      Gather(X, Says.Parts);
    for (const Term *X : Says.Parts)
      if (isLemma(X) && IsStated((*X)[1]))
        Says.Conditions.push_back((*X)[1]);
  }
  return At;
}

bool refuteWithin(const Problem &P, int64_t Steps, int64_t &Budget) {
  int64_t Left = Steps = std::min(Steps, Budget);
  const bool Refuted = refuteByAlgebra(P, Left);
  Budget -= Steps - Left;
  if (int64_t Unlimited = INT64_MAX; Refuted && CheckAlgebra && askSolver(P, {}, Unlimited).Solved)
    reportFatalInternalError("Z3 solves a problem that the algebra refuted");
  return Refuted;
}

bool CollisionProver::refute(std::vector<Formula> Facts, bool FollowsData, int64_t Steps) {
  auto &[Key, Failed] = *Tried.try_emplace({std::move(Facts), FollowsData}, 0).first;
  if (Failed && *Failed < Steps && Budget > 0) {
    Problem Posed = Encode.close(Key.first, FollowsData);
    Posed.Enumerates = Enumerates && Steps > QuickSteps;
    Failed = refuteWithin(Posed, Steps, Budget) ? std::nullopt : std::optional(Steps);
  }
  return !Failed;
}

Answer CollisionProver::solve(const std::vector<Formula> &Facts, bool HasData,
                              ArrayRef<Polynomial> Wanted) {
  Answer Result = askSolver(Encode.close(Facts), Wanted, Budget);
  if (Result.Refuted)
    Tried[{Facts, HasData}] = std::nullopt;
  return Result;
}

} // namespace tilec::ownership
