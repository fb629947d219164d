//===- Reading.h - What the readers of one kernel share -----------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_READING_H
#define CLANG_TILE_OWNERSHIP_READING_H

#include "Ownership/Collision.h"
#include "Ownership/Law.h"
#include "Ownership/Subject.h"

namespace tilec::ownership {

struct Reading {
  explicit Reading(Subject &S) : S(S) {}

  /// Adds a term, all below it, and the terms that their laws speak of.
  void gather(const Term *Root, TermSet &Into) const;
  /// Adds those of these terms that a proof rests on, and their premises.
  void addGrounds(const TermSet &Parts, TermSet &Into) const;

  /// Whether algebra refutes the problem in that many steps, and within the kernel's budget.
  bool refutes(const Problem &P, int64_t Steps) { return refuteWithin(P, Steps, Budget); }
  /// Whether the one truth implies the other in every accepted launch. If so, adds what that rests
  /// on.
  bool implies(const Term *Given, const Term *Goal, TermSet &Grounds);

  /// Asked before a check that would refuse launches, and that most proofs can do without.
  bool mayCheckMore() {
    CouldCheckMore = true;
    return ChecksMore;
  }

  Subject &S;
  /// A kernel that fails is read again with `ChecksMore`, if that makes a difference.
  bool ChecksMore = false, CouldCheckMore = false;
  Terms T;
  /// What every launch is checked for.
  TermList Requirements;
  /// The steps that all searches for this kernel have left.
  int64_t Budget = 9'000'000;

  /// An instruction that each opaque term or assumption comes from.
  llvm::DenseMap<const Term *, const llvm::Instruction *> Origin;
  /// Instructions that promise not to overflow, under the terms that let them wrap all the same.
  llvm::DenseMap<const Term *, llvm::SmallVector<llvm::Instruction *, 1>> Wrapping;
  /// The same, under the terms that have them stop at the largest value.
  llvm::DenseMap<const Term *, llvm::SmallVector<llvm::Instruction *, 1>> Saturating;
  llvm::DenseMap<const llvm::Instruction *, bool> CounterSteps;
  /// Terms that are the same in all blocks only if the views that these values come from stay
  /// constant.
  llvm::DenseMap<const Term *, const llvm::Value *> Trusting;
  /// What the proof of a term's bounds rests on.
  std::map<const Term *, TermSet> Premises;
  std::map<const Term *, Law> Laws;

  std::map<std::tuple<const void *, const void *, unsigned, Integer>, Integer> Symbols;
  std::map<const llvm::Function *, ControlFlow> Flows;
  unsigned Depth = 0;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_READING_H
