//===- Realign.cpp - Load rows that start anywhere, 16 bytes at a time ----===//
//
// A thread loads the two aligned vectors round its 16 bytes, and shifts them into place. So it also
// reads their neighbours, which must be elements of the same view: in its own row, or in the next
// and the previous where rows adjoin.
//
//===----------------------------------------------------------------------===//

#include "Analysis/Accesses.h"
#include "Lower/Operations.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned WordBytes = 4, VectorWords = VectorBytes / WordBytes;

Value *canRealign(Emitter &E, const AccessOp &Load) {
  const unsigned Last = Load.rank() - 1;
  const int64_t Reach = 2 * VectorBytes / elementBytes(Load);
  Value *Entry = Load.axis(0).Offset;
  auto Extent = [&](unsigned Axis) { return E.extentOf(*Load.view(), Entry, Axis); };
  auto Stride = [&](unsigned Axis) { return E.strideOf(*Load.view(), Entry, Axis); };
  auto LeavesBefore = [&](unsigned Axis, int64_t Margin) {
    return E.CreateICmpSGE(Load.axis(Axis).Offset, E.getInt64(Margin));
  };
  auto LeavesAfter = [&](unsigned Axis, int64_t Margin) {
    const int64_t Length = movedShape(Load)[Load.axis(Axis).TileAxis];
    return E.CreateICmpSLE(Load.axis(Axis).Offset,
                           E.CreateSub(Extent(Axis), E.getInt64(Length + Margin)));
  };
  Value *Before = LeavesBefore(Last, Reach), *After = LeavesAfter(Last, Reach);
  if (Last > (Load.view()->isList() ? 1 : 0) && Load.axis(Last - 1).TileAxis >= 0) {
    Value *Adjoin = E.CreateAnd(E.CreateICmpEQ(Stride(Last - 1), Extent(Last)),
                                E.CreateICmpSGE(Extent(Last), E.getInt64(Reach)));
    Before = E.CreateOr(Before, E.CreateAnd(Adjoin, LeavesBefore(Last - 1, 1)));
    After = E.CreateOr(After, E.CreateAnd(Adjoin, LeavesAfter(Last - 1, 1)));
  }
  return E.CreateAnd({E.CreateICmpEQ(Stride(Last), E.getInt64(1)),
                      E.CreateICmpSGE(Load.axis(Last).Offset, Load.axis(Last).Begin), Before,
                      After});
}

/// The 16 bytes at any address.
static SmallVector<Value *> loadVector(Emitter &E, Value *Pointer, Value *Touched) {
  Value *Skew = E.CreateAnd(E.CreatePtrToInt(Pointer, E.getInt32Ty()), E.getInt32(VectorBytes - 1));
  Value *Aligned = E.CreatePtrAdd(Pointer, E.CreateNeg(E.CreateZExt(Skew, E.getInt64Ty())));
  SmallVector<Value *> Words = E.loadIf(Touched, Aligned, VectorWords, E.getInt32(0));
  Words.append(E.loadIf(Touched, E.CreatePtrAdd(Aligned, E.getInt64(VectorBytes)), VectorWords,
                        E.getInt32(0)));
  for (const unsigned Step : {2U, 1U}) {
    Value *Moves = E.CreateIsNotNull(E.CreateAnd(Skew, E.getInt32(Step * WordBytes)));
    for (const size_t Index : seq(Words.size() - Step))
      Words[Index] = E.CreateSelect(Moves, Words[Index + Step], Words[Index]);
    Words.pop_back_n(Step);
  }
  for (const unsigned Index : seq(VectorWords))
    Words[Index] = E.CreateIntrinsic(Intrinsic::fshr, {E.getInt32Ty()},
                                     {Words[Index + 1], Words[Index], E.CreateShl(Skew, 3)});
  Words.pop_back();
  return Words;
}

void loadRealigned(Emitter &E, const AccessOp &Load, Fragment &Into, ArrayRef<Value *> Shift) {
  GlobalAccess Access(E, Load, Into, Shift);
  const unsigned Bytes = elementBytes(Load);
  // A small tile has less than a vector for each thread.
  if (Into.Held.run(Access.Inner) * Bytes < VectorBytes)
    return loadGlobal(E, Load, Into, Shift);
  Access.Run = VectorBytes / Bytes;
  Access.IsRagged = false;
  // The elements from this thread's first column to the window's end.
  const AccessAxis Columns = Load.axis(Load.rank() - 1);
  Value *InTile = E.clamp(E.CreateSub(Columns.End, Columns.Offset), E.getInt64(0),
                          E.getInt64(movedShape(Load)[Access.Inner]));
  Value *Left = E.CreateSub(E.CreateTrunc(InTile, E.getInt32Ty()),
                            E.plus(E.origin(Into.Held, Access.Inner), Shift[Access.Inner]));
  Access.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
    SmallVector<Value *> Words = loadVector(E, Pointer, Touched);
    for (const auto [Index, Word] : enumerate(Words)) {
      Value *Bits =
          E.CreateSub(E.CreateMul(Left, E.getInt32(8 * Bytes)),
                      E.getInt32(8 * (Register[Access.Inner] * Bytes + Index * WordBytes)));
      Value *Kept = E.CreateZExt(E.clamp(Bits, E.getInt32(0), E.getInt32(32)), E.getInt64Ty());
      Word = E.CreateAnd(
          Word, E.CreateNot(E.CreateTrunc(E.CreateShl(E.getInt64(-1), Kept), E.getInt32Ty())));
    }
    Into.setRun(Register, Access.Inner, E.unpack(Words, Load.view()->type()->element()));
  });
}

} // namespace tilec
