//===- Collision.h - Whether two accesses can collide -------------*- C++ -*-===//
//
// The prover's view of an access, which is the same for tile kernels and for thread kernels. Each
// kind has a reader that gives the terms, and says what keeps two moments of a launch apart.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_OWNERSHIP_COLLISION_H
#define CLANG_TILE_OWNERSHIP_COLLISION_H

#include "Ownership/Encoder.h"
#include "Ownership/Solver.h"

#include <array>

namespace tilec::ownership {

/// Most proofs need only the addresses, and then they are quick and assume less. The next most need
/// nothing that comes from data.
enum Detail : uint8_t { Addresses, Control, Everything };

/// The steps of algebra for a look at the addresses, for an ordinary proof, and for a last attempt.
inline constexpr int64_t GlanceSteps = 15'000, QuickSteps = 60'000, MostSteps = 1'000'000;

/// What a problem says of an access, at one level of detail.
struct Statement {
  /// The truths that hold when it touches its element.
  TermList Conditions;
  /// All the terms involved, and those of them that a proof rests on.
  TermSet Parts, Rests;
};
using Statements = std::array<Statement, 3>;

/// Whether the term asserts a fact that problems should state.
inline bool isLemma(const Term *X) {
  return X->Op == Operator::Assume && !X->assumes(Assumption::Fits);
}

/// Describes an access to a place that happens under these conditions. Leaves `Rests` empty.
Statements
describeAccess(llvm::ArrayRef<const Term *> Place, llvm::ArrayRef<const Term *> Conditions,
               llvm::function_ref<void(const Term *, TermSet &)> Gather = ownership::gather);

/// Whether algebra refutes the problem in that many steps, which it takes off `Budget`.
bool refuteWithin(const Problem &P, int64_t Steps, int64_t &Budget);

/// Refutes the facts that would hold in a collision, and remembers what it has tried.
class CollisionProver {
public:
  /// `Enumerates` goes to the problems of long searches. It suits kernels that are mostly proved.
  CollisionProver(Encoder &Encode, int64_t &Budget, bool Enumerates = false)
      : Encode(Encode), Budget(Budget), Enumerates(Enumerates) {}

  /// By algebra, in that many steps.
  bool refute(std::vector<Formula> Facts, bool FollowsData, int64_t Steps);
  /// Asks the solver, which gives the wanted values if the facts can hold.
  Answer solve(const std::vector<Formula> &Facts, bool HasData, llvm::ArrayRef<Polynomial> Wanted);

private:
  Encoder &Encode;
  int64_t &Budget;
  const bool Enumerates;
  /// The most steps that algebra has failed with on these facts, or nothing if they are refuted.
  std::map<std::pair<std::vector<Formula>, bool>, std::optional<int64_t>> Tried;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_COLLISION_H
