//===- Grid.cpp - Blocks, and the deal of a partition ---------------------===//
//
// A partition's pieces are numbered, and block b of n takes b, b + n, b + 2n and so on.
//
//===----------------------------------------------------------------------===//

#include "Lower/Operations.h"

#include "llvm/IR/IntrinsicsNVPTX.h"

using namespace llvm;

namespace tilec {

/// The rows of pieces in a group. Its pieces are numbered down the columns.
static constexpr unsigned GroupRows = 16;

static Value *gridField(Emitter &E, Value *Grid, unsigned Index, unsigned Least) {
  Value *Field = E.CreateExtractValue(Grid, Index);
  E.CreateAssumption(E.CreateICmpSGE(Field, E.getInt32(Least)));
  return Field;
}

static Value *blockCount(Emitter &E, Value *Grid, unsigned Axis) {
  return gridField(E, Grid, Axis, 1);
}

static Value *blockIndex(Emitter &E, Value *Grid, unsigned Axis) {
  static constexpr Intrinsic::ID Registers[] = {Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                                Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                                Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
  Value *Index = E.CreateIntrinsic(Registers[Axis], {});
  // The hardware's limit along x is that of an int.
  return Axis == 0 ? Index : E.CreateAdd(Index, gridField(E, Grid, 3 + Axis, 0), "", true, true);
}

static Value *pieceNumber(Emitter &E, Value *Grid, Value *Turn) {
  Value *Number = Turn;
  for (const unsigned Axis : {2, 1, 0})
    Number =
        E.CreateAdd(E.CreateMul(Number, E.CreateZExt(blockCount(E, Grid, Axis), E.getInt64Ty())),
                    E.CreateZExt(blockIndex(E, Grid, Axis), E.getInt64Ty()));
  return Number;
}

static Value *pieceIndex(Emitter &E, const PieceIndexOp &Op, Value *Number, bool Grouped) {
  const PartitionOp &Partition = *Op.partition();
  const unsigned Rank = Partition.rank();
  SmallVector<Value *> Index(Rank);
  // Takes the lowest digit off a number. The last one needs no division.
  auto Digit = [&](Value *&Rest, Value *Base, bool IsLast) {
    return IsLast ? Rest : E.CreateURem(std::exchange(Rest, E.CreateUDiv(Rest, Base)), Base);
  };

  unsigned Axes = Rank;
  if (Grouped && Rank >= 2) {
    Value *Rows = Partition.count(Rank - 2), *Columns = Partition.count(Rank - 1);
    Value *Group = Digit(Number, E.CreateMul(Rows, Columns), Rank == 2);
    Value *InGroup = Digit(Group, E.CreateMul(Columns, E.getInt64(GroupRows)), false);
    Value *Top = E.CreateMul(Group, E.getInt64(GroupRows));
    Value *Height =
        E.CreateBinaryIntrinsic(Intrinsic::umin, E.CreateSub(Rows, Top), E.getInt64(GroupRows));
    Index[Rank - 2] = E.CreateAdd(Top, Digit(InGroup, Height, false));
    Index[Rank - 1] = InGroup;
    Axes -= 2;
  }
  for (const unsigned Axis : reverse(seq(Axes)))
    Index[Axis] = Digit(Number, Partition.count(Axis), Axis == 0);
  return Index[Op.axis()];
}

Value *lowerGridQuery(Emitter &E, const TileOp &Op, Value *Grid, bool Grouped) {
  if (const auto *Bid = dyn_cast<BidOp>(&Op))
    return blockIndex(E, Grid, Bid->axis());
  if (const auto *Blocks = dyn_cast<NumBlocksOp>(&Op))
    return blockCount(E, Grid, Blocks->axis());
  if (const auto *Index = dyn_cast<PieceIndexOp>(&Op))
    return pieceIndex(E, *Index, pieceNumber(E, Grid, Index->turn()), Grouped);
  const auto &Test = cast<HasPieceOp>(Op);
  Value *Pieces = E.getInt64(1);
  for (Value *Count : Test.partition()->args())
    Pieces = E.CreateMul(Pieces, Count);
  return E.CreateICmpULT(pieceNumber(E, Grid, Test.turn()), Pieces);
}

} // namespace tilec
