//===- Reader.h - From IR to terms --------------------------------*- C++ -*-===//
//
// Describes one moment of one block's run. Each loop has a variable that counts its turns, so a
// value is a term over the arguments, the block's index and these counters. What the reader does
// not understand becomes a variable too, which loses proofs and never soundness.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_OWNERSHIP_READER_H
#define CLANG_TILE_OWNERSHIP_READER_H

#include "Ownership/Reading.h"

namespace tilec::ownership {

/// Which element of its view an access touches, for any one position in its tile.
struct Footprint {
  TermList Position, Element;
  /// It does if the access runs, its mask is set and the element is in the window on each axis.
  const Term *Runs = nullptr, *Mask = nullptr;
  TermList Inside;
  /// Inside a partition's loop: the piece's index, and the partition's counts.
  TermList Piece, Counts;
};

/// Reads the kernel, an earlier turn of one of its loops, or one call of a `map`'s function.
class Reader {
public:
  explicit Reader(Reading &R) : R(R), T(R.T), Flow(R.S.Flow) {}

  Footprint footprint(AccessOp &Access);
  /// Whether the block runs, in the current turn of the loops around it.
  const Term *reached(llvm::BasicBlock *Block);
  /// What is known at a block of the turn in which a loop before it was left.
  const Term *hasLeft(const llvm::Loop &L, const llvm::BasicBlock *At);
  /// Which turn a loop is in, from 0. After the loop, which was its last.
  const Term *turn(const llvm::Loop &L);
  /// The comparisons that every turn but the last has passed, each with its outcome.
  llvm::SmallVector<std::pair<llvm::ICmpInst *, bool>> exitTests(const llvm::Loop &L) const;
  /// Whether a turn that has begun is followed by another.
  const Term *continues(const llvm::Loop &L);
  /// The index of the current piece in the loop with this test.
  const Term *pieceIndex(const HasPieceOp &Test, unsigned Axis);
  /// Whether the instruction adds the same amount, which is not negative, in each turn of a loop.
  bool isCounterStep(llvm::Instruction &I);

  /// A term whose range tells how often a block may run the instruction, or null.
  const Term *mostRuns(const llvm::Instruction &I);

  /// A term with the same low bits as the value, or as the element of a tile at a position. An i1
  /// is always 0 or 1.
  const Term *bits(llvm::Value *V, const TermList &At = {});
  const Term *asSigned(llvm::Value *V, const TermList &At = {});
  const Term *asUnsigned(llvm::Value *V, const TermList &At = {});

private:
  Reader(Reader &Caller, MapOp &Site, const TermList &At);
  /// Reads some turn of the loop, which need not be the current one.
  Reader(Reader &Caller, const llvm::Loop &L);

  // Reader.cpp
  const Term *read(llvm::Instruction &I, const TermList &At);
  const Term *readBinary(llvm::BinaryOperator &I);
  /// A truth that holds whenever the instruction runs.
  const Term *mayRun(llvm::Instruction &I);
  /// What an operand from data is when its user runs, if branches keep it between two sizes. A
  /// launch can then tell that the user does not overflow.
  const Term *withinGuards(const Term *X, llvm::Instruction &User);
  const Term *readSigned(llvm::BinaryOperator &I, Operator Op, const Term *Left, const Term *Right);
  const Term *readDivision(llvm::BinaryOperator &I);
  const Term *readComparison(llvm::CmpInst &I);
  const Term *readIntrinsic(llvm::IntrinsicInst &I);
  const Term *readScalarOp(TileOp &Op);
  const Term *opaque(llvm::Instruction &I, const TermList &At, std::optional<Range> Bounds = {});
  /// A function of the operands on which blocks agree to this degree.
  const Term *agreed(Agreement Level, const llvm::Value &Of, const Term *X);
  /// The number that a sum in this many bits gives, when these instructions compute it. On overflow
  /// a loop's counter stops at the largest value, and other sums wrap. The kernel is changed so.
  const Term *overflowing(const Term *Exact, unsigned Bits,
                          llvm::ArrayRef<llvm::Instruction *> Through);
  /// A symbol of this moment's own, and one that all moments share.
  Integer symbol(const void *Of, unsigned Part = 0);
  Integer sharedSymbol(const void *Of, unsigned Part = 0);
  static Range rangeOf(const llvm::Value *V);

  // Tiles.cpp
  const Term *readTile(TileOp &Op, const TermList &At);
  const Term *readTileOp(TileOp &Op, const TermList &At);
  const Term *readGuarantee(GuaranteeOp &Op, const TermList &At);
  const Term *readSums(TileOp &Op, llvm::Value *Source, unsigned Axis, Law::Form Kind,
                       const TermList &At);
  const Term *readLoad(LoadOp &Load, const TermList &At);
  /// Fills in the element for the position, the mask and the windows. Gives their conjunction.
  const Term *locate(AccessOp &Access, Footprint &F);

  // Tickets.cpp
  /// `Old` is what the addition gives, or a phi of such.
  const Term *readTicket(llvm::Instruction &Old, AtomicOp &Add, const TermList &At);
  const Term *readSumBefore(SumBeforeOp &Op);
  const Term *readCarriedTicket(llvm::PHINode &Phi);

  // Control.cpp
  const Term *taken(llvm::BasicBlock *From, llvm::BasicBlock *To, llvm::BasicBlock *Since);
  const Term *reachedFromDominator(llvm::BasicBlock *Block);
  const Term *readMerge(llvm::PHINode &Phi, const TermList &At);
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

  // Recurrences.cpp
  /// When a turn gives a variable a new value, and which. Null if it never does.
  struct Assignment {
    const Term *When, *Value;
    llvm::SmallVector<llvm::Value *, 1> Sources;
  };
  const Term *readRecurrence(llvm::PHINode &Phi, const TermList &At);
  const Term *constantStep(const llvm::Loop &L, llvm::PHINode &Phi, const TermList &At);
  const Term *readRunningSum(const llvm::Loop &L, llvm::PHINode &Phi, const TermList &At);
  const Term *readMultiples(const llvm::Loop &L, llvm::PHINode &Phi);
  const Term *readLastAssigned(const llvm::Loop &L, llvm::PHINode &Phi);
  const Term *readGuardedSum(const llvm::Loop &L, llvm::PHINode &Phi);
  const Term *readMonotonic(const llvm::Loop &L, llvm::PHINode &Phi);
  Assignment assignmentBy(llvm::Value *V, const llvm::PHINode &Phi, unsigned Depth = 0);
  /// Variables that are assigned in the same turns have the same `When`.
  Assignment assignmentOf(const llvm::Loop &L, llvm::PHINode &Phi);
  Agreement onGuardedSteps(const llvm::Loop &L, llvm::ArrayRef<llvm::Value *> Steps,
                           const Term *When);
  Reader &otherTurn(const llvm::Loop &L, const Term *When);

  Reading &R;
  Terms &T;
  const ControlFlow &Flow;
  Reader *Caller = nullptr;
  /// In a `map`'s function: the call, and the position that it is for.
  MapOp *Site = nullptr;
  TermList SitePosition;
  /// In another turn: the loop, and what tells this reading's variables from the others'.
  const llvm::Loop *Revisited = nullptr;
  Integer Moment = 0;

  std::map<std::pair<llvm::Value *, TermList>, const Term *> Known;
  llvm::DenseMap<llvm::BasicBlock *, const Term *> Local;
  llvm::DenseMap<const llvm::Loop *, LoopBound> Bounds;
  std::map<std::pair<const llvm::Loop *, const Term *>, std::unique_ptr<Reader>> OtherTurns;
  /// The loops whose steps and ends are being read.
  llvm::SmallVector<const llvm::Loop *> Opening;
  /// How many tile operations are being read, and how many more large ones the outermost may read.
  unsigned TileDepth = 0, TileRoom = 0;
};

/// Whether a position is sure to lie inside the tile, so that laws about its elements apply.
bool isInside(const TermList &At, const llvm::Value *Tile);

/// Whether a value may change from one turn of the loop to the next, while the loops inside it that
/// hold `Among` stay in the same turns.
bool varies(llvm::Value *Root, const llvm::Loop &L, const ControlFlow &Flow,
            const llvm::BasicBlock *Among = nullptr);

} // namespace tilec::ownership

#endif // CLANG_TILE_OWNERSHIP_READER_H
