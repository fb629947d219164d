//===- Prover.h - Whether two accesses can meet -------------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_PROVER_H
#define CLANG_TILE_OWNERSHIP_PROVER_H

#include "Ownership/Collision.h"
#include "Ownership/Reader.h"

namespace tilec::ownership {

/// Can these accesses touch the same index? On two views, it takes the views to be identical.
struct Question {
  AccessOp *A, *B;
  /// `OtherElement` asks whether a scatter repeats itself.
  Side Other = Side::OtherBlock;
  /// If set, it asks of different iterations of this loop or of one around it, in any blocks.
  const llvm::Loop *Rounds = nullptr;
  /// Whether it makes no use of how the blocks' indices differ.
  bool InAnyGrid = false;
  /// If not zero, it takes the tickets of a counter to lie within this of each other.
  Integer Spread = 0;
};

/// What proofs rest on.
struct Grounds {
  /// Assumptions, loads, and terms that let an instruction wrap.
  TermSet Terms;
  /// Whether the grid must be 1 on the axes that the kernel does not read.
  bool SpareAxes = false;
  /// The views whose tickets they take to be distinct.
  llvm::SmallSetVector<unsigned, 2> Counters;
  /// For some of those, how close together the launch checks the tickets to lie.
  std::map<unsigned, Integer> Spreads;
};

class Prover {
public:
  explicit Prover(Reading &R)
      : R(R), T(R.T), Read(R), Encode(R.T), Collide(Encode, R.Budget, /*Enumerates=*/true) {}

  /// Takes a `require` as a fact from now on, and returns its condition. Returns null if a launch
  /// cannot evaluate it.
  const Term *require(RequireOp &Op, Grounds &On);

  /// Whether the blocks of each group agree on reaching the hand-off.
  bool groupsAgree(LastBlockOp &Op, Grounds &On);

  /// Whether algebra shows that the answer is no. Gives up soon unless `Persists`.
  bool prove(const Question &Q, Grounds &On, bool Persists);
  /// For what `prove` could not: finds a witness, or a proof by the solver, or says that it cannot.
  std::optional<Finding> investigate(const Question &Q, Grounds &On, bool Persists);

  /// All the terms that the question is about.
  TermSet partsOf(const Question &Q);

  /// Whether the access is to exactly the piece of the partition around it.
  bool isOwnPiece(AccessOp &Access);

private:
  struct Access : Footprint {
    Statements At;
  };

  const Access &read(AccessOp *Op);
  bool tellsByBlock(const Question &Q, Detail Level);
  Formula apart(const Question &Q, Detail Level);
  Formula handOff(const Question &Q);
  /// What holds if both accesses run: their conditions, the laws and the requirements.
  void addGivens(const Question &Q, Detail Level, Encoder &In,
                 llvm::function_ref<bool(const Term *, Side)> IsRelevant,
                 std::vector<Formula> &Facts);
  std::vector<Formula> pose(const Question &Q, Detail Level);
  bool hasData(const Question &Q);
  void accept(const Question &Q, Detail Level, Grounds &On);
  const llvm::Instruction *unknownIn(const Question &Q);

  // Stages.cpp
  class Stages;
  /// With `Solves`, the solver takes each stage that algebra leaves.
  bool proveInStages(const Question &Q, Grounds &On, bool Solves);

  // Tickets.cpp
  struct Counter {
    /// What the proof that its tickets are distinct rests on.
    TermSet Rests;
    /// The most that a launch adds to it. Null if a loop has no bound.
    const Term *Total = nullptr;
    const AtomicOp *Last = nullptr;
  };
  /// Nothing, unless all that is added to the counter is small and not negative.
  const std::optional<Counter> &checkCounter(unsigned View);
  void checkAtLaunch(const Term *X, const Term *Fits, const AtomicOp &Add, TermSet &Rests);
  bool proveBySolver(const Question &Q, Grounds &On);
  bool proveForFewTickets(Question Q, Grounds &On, bool Solves);
  /// The spread that earlier proofs have the launch check for the question's tickets, or 0.
  Integer checkedSpread(const Question &Q, const Grounds &On);
  /// The counters that pass that check, and whose tickets the question involves.
  llvm::SmallSetVector<unsigned, 2> countersOf(const Question &Q);

  Reading &R;
  Terms &T;
  Reader Read;
  Encoder Encode;
  CollisionProver Collide;
  std::map<AccessOp *, Access> Accesses;
  std::map<unsigned, std::optional<Counter>> CheckedCounters;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_PROVER_H
