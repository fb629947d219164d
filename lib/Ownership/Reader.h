//===- Reader.h - From IR to terms --------------------------------*- C++ -*-===//
//
// Describes one moment of one block's run. Each loop has a variable that counts its turns, so a
// value is a term over the arguments, the block's index and these counters. What the reader does
// not understand becomes a variable too, which loses proofs and never soundness.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_OWNERSHIP_READER_H
#define CLANG_TILE_OWNERSHIP_READER_H

#include "Ownership/Subject.h"
#include "Ownership/Term.h"

namespace tilec::ownership {

/// Which element of its view an access touches, for any one position in its tile.
struct Footprint {
  TermList Position, Element;
  /// Whether it does: the access runs, its mask is set and the element is in its window.
  const Term *Touches = nullptr;
  /// Inside a partition's loop: the piece's index, and the partition's counts.
  TermList Piece, Counts;
};

/// What the readers of one kernel share.
struct Reading {
  explicit Reading(Subject &S) : S(S) {}

  Subject &S;
  Terms T;
  /// An instruction that each opaque term or assumption comes from.
  llvm::DenseMap<const Term *, const llvm::Instruction *> Origin;
  /// Instructions that promise not to overflow, under the terms that let them wrap all the same.
  llvm::DenseMap<const Term *, llvm::SmallVector<llvm::Instruction *, 1>> Wrapping;

  std::map<std::tuple<const void *, const void *, unsigned>, Integer> Symbols;
  std::map<const llvm::Function *, ControlFlow> Flows;
  unsigned Depth = 0;
};

/// Reads the kernel, or one call of a `map`'s function.
class Reader {
public:
  explicit Reader(Reading &R) : R(R), T(R.T), Flow(R.S.Flow) {}

  Footprint footprint(AccessOp &Access);
  /// Whether the block runs, in the current turn of the loops around it.
  const Term *reached(llvm::BasicBlock *Block);
  /// Which turn a loop is in, from 0. After the loop, which was its last.
  const Term *turn(const llvm::Loop &L);
  /// The index of the current piece in the loop with this test.
  const Term *pieceIndex(const HasPieceOp &Test, unsigned Axis);

  /// A term with the same low bits as the value, or as the element of a tile at a position. An i1
  /// is always 0 or 1.
  const Term *bits(llvm::Value *V, const TermList &At = {});
  const Term *asSigned(llvm::Value *V, const TermList &At = {});
  const Term *asUnsigned(llvm::Value *V, const TermList &At = {});

private:
  Reader(Reader &Caller, MapOp &Site, const TermList &At);

  // Reader.cpp
  const Term *read(llvm::Instruction &I, const TermList &At);
  const Term *readBinary(llvm::BinaryOperator &I);
  const Term *readDivision(llvm::BinaryOperator &I);
  const Term *readComparison(llvm::CmpInst &I);
  const Term *readIntrinsic(llvm::IntrinsicInst &I);
  const Term *readScalarOp(TileOp &Op);
  const Term *readTileOp(TileOp &Op, const TermList &At);
  const Term *readLoad(LoadOp &Load, const TermList &At);
  const Term *locate(AccessOp &Access, const TermList &At, TermList &Element);
  const Term *opaque(llvm::Instruction &I, const TermList &At);
  Integer symbol(const void *Of, unsigned Part = 0);

  // Control.cpp
  const Term *taken(llvm::BasicBlock *From, llvm::BasicBlock *To, llvm::BasicBlock *Since);
  const Term *reachedFromDominator(llvm::BasicBlock *Block);
  const Term *readMerge(llvm::PHINode &Phi, const TermList &At);
  const Term *readRecurrence(llvm::PHINode &Phi, const TermList &At);
  /// The turns of those loops around an instruction that its value depends on.
  TermList turnsDeciding(llvm::Instruction &I);

  /// What a loop's exit test says about one of its counters, and so about its turns.
  struct LoopBound {
    const llvm::PHINode *Counter = nullptr;
    const Term *Value = nullptr, *Turn = nullptr;
  };
  LoopBound boundOf(const llvm::Loop &L);
  LoopBound boundBy(const llvm::Loop &L, llvm::ICmpInst &Test, llvm::CmpInst::Predicate Continues,
                    unsigned CounterSide);
  const Term *constantStep(const llvm::Loop &L, llvm::PHINode &Phi, const TermList &At);

  Reading &R;
  Terms &T;
  const ControlFlow &Flow;
  /// In a `map`'s function: the call, and the position that it is for.
  MapOp *Site = nullptr;
  TermList SitePosition;

  std::map<std::pair<llvm::Value *, TermList>, const Term *> Known;
  llvm::DenseMap<llvm::BasicBlock *, const Term *> Local;
  llvm::DenseMap<const llvm::Loop *, LoopBound> Bounds;
  /// The loops whose steps and ends are being read.
  llvm::SmallVector<const llvm::Loop *> Opening;
};

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_READER_H
