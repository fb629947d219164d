//===- Addresses.cpp - Where a thread's part of a global access lies ------===//

#include "Analysis/Accesses.h"
#include "IR/Variant.h"
#include "Lower/Operations.h"

#include "llvm/ADT/SetVector.h"

#include <map>

using namespace llvm;

namespace tilec {

GlobalAccess::GlobalAccess(Emitter &E, const AccessOp &Access, const Fragment &Part,
                           ArrayRef<Value *> Shift)
    : IsRagged(isRagged(*Access.getFunction())), IsContiguous(viewRun(Access) > 1), E(E),
      Access(Access), Part(Part), Axes(Access.axes()) {
  for (AccessAxis &Axis : Axes)
    if (Axis.TileAxis >= 0 && !Shift.empty())
      Axis.Offset = E.plus(Axis.Offset, E.CreateZExt(Shift[Axis.TileAxis], E.getInt64Ty()));
  if (const std::optional<unsigned> Along = contiguousAxis(Access)) {
    Inner = *Along;
    Run = std::min({vectorRun(Access), Part.Held.run(Inner), evenPart(Part.Extents[Inner])});
  }
  auto HasOneIndex = [&](const AccessAxis &Axis) {
    return !Axis.Index || isUniformInRuns(Axis.Index);
  };
  while (Run > 1 && !(isUniformInRuns(Access.mask()) && all_of(Axes, HasOneIndex)))
    Run /= 2;
}

bool GlobalAccess::isUniformInRuns(Value *Operand) const {
  return !isTile(Operand) || all_of(Part.Points, [&](const Point &Register) {
    return Register[Inner] % Run != 0 || all_equal(E.fragment(Operand).run(Register, Inner, Run));
  });
}

/// One axis's part in a register's address, in elements, and whether it lies in the window.
std::pair<Value *, Value *> GlobalAccess::locate(unsigned Index, const Point &Register) {
  const AccessAxis &Axis = Axes[Index];
  const unsigned Step = Axis.TileAxis < 0 ? 0 : Register[Axis.TileAxis];
  Value *Chosen = Axis.Index ? E.element(Axis.Index, Register) : nullptr;
  auto [Known, IsNew] = Located.try_emplace({Index, Step, Chosen});
  if (!IsNew)
    return Known->second;

  const bool IsUnit = Index + 1 == Access.rank() && IsContiguous;
  Value *Stride = IsUnit ? nullptr : E.strideOf(*Access.view(), Axes.front().Offset, Index);
  auto Scale = [&](Value *Count) { return IsUnit ? Count : E.CreateMul(Count, Stride); };
  Value *Own = Axis.TileAxis < 0 ? E.getInt32(0) : E.origin(Part.Held, Axis.TileAxis);
  Value *First = E.plus(Axis.Offset, E.CreateZExt(Own, E.getInt64Ty()));
  if (Chosen)
    First = E.plus(First, E.CreateSExt(Chosen, E.getInt64Ty()));
  Value *Distance = Step ? E.plus(Scale(First), Scale(E.getInt64(Step))) : Scale(First);

  if (Chosen || Axis.TileAxis < 0) {
    Value *At = E.CreateSub(E.plus(First, Step), Axis.Begin);
    return Known->second = {Distance, E.CreateICmpULT(At, E.CreateSub(Axis.End, Axis.Begin))};
  }
  // Brought into the tile's own coordinates, the window needs only 32 bits. A subtraction that
  // wraps comes of an offset far below zero, and rightly leaves the window empty.
  auto InTile = [&](Value *Bound) {
    Value *Clamped = E.clamp(E.CreateSub(Bound, Axis.Offset), E.getInt64(0),
                             E.getInt64(Part.Extents[Axis.TileAxis]));
    return E.CreateSub(E.CreateTrunc(Clamped, E.getInt32Ty()), Own);
  };
  return Known->second = {Distance,
                          E.CreateAnd(E.CreateICmpSLE(InTile(Axis.Begin), E.getInt32(Step)),
                                      E.CreateICmpSGT(InTile(Axis.End), E.getInt32(Step)))};
}

bool GlobalAccess::hasTails() const { return IsRagged && mayEndWithin(Access, Run); }

GlobalAccess GlobalAccess::cut(bool ToTail) const {
  GlobalAccess Piece = *this;
  AccessAxis &Last = Piece.Axes.back();
  (ToTail ? Last.Begin : Last.End) = E.CreateAnd(Last.End, -int64_t{Run});
  Piece.IsRagged = false;
  Piece.Located.clear();
  return Piece;
}

Value *GlobalAccess::tailLength() const {
  return E.CreateAnd(E.CreateTrunc(Axes.back().End, E.getInt32Ty()), Run - 1);
}

void GlobalAccess::forEachRun(RunVisitor Visit) {
  if (hasTails())
    return cut(/*ToTail=*/false).forEachRun(Visit);
  Value *Base = E.addressOf(*Access.view(), Axes.front().Offset);
  Value *Acts = Access.writes() ? E.isFirstReplica(Part.Held) : E.getTrue();
  for (const Point &Register : Part.Points) {
    if (Run > 1 && Register[Inner] % Run != 0)
      continue;
    Value *Pointer = Base;
    Value *Touched = E.both(Acts, E.isInside(Part.Held, Part.Extents, Register));
    for (const unsigned Axis : seq(Access.rank())) {
      const auto [Distance, Inside] = locate(Axis, Register);
      Pointer = E.CreateGEP(ArrayType::get(E.getInt8Ty(), elementBytes(Access)), Pointer, Distance);
      Touched = E.both(Touched, Inside);
    }
    // The mask of a register that is not touched anyway may be poison.
    Value *Mask = E.element(Access.mask(), Register);
    Visit(Register, Pointer,
          isa<Constant>(Mask) ? E.both(Touched, Mask) : E.CreateLogicalAnd(Touched, Mask));
  }
}

void GlobalAccess::forEachPartialRun(RunVisitor Visit) {
  Value *Bytes = E.getInt32(Run * elementBytes(Access));
  GlobalAccess Started = *this;
  Started.IsRagged = false;
  std::optional<GlobalAccess> Whole;
  if (hasTails())
    Whole.emplace(cut(/*ToTail=*/false));
  Started.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
    Value *Own = !Whole
                     ? Bytes
                     : E.CreateSelect(Whole->locate(Access.rank() - 1, Register).second, Bytes,
                                      E.CreateMul(tailLength(), E.getInt32(elementBytes(Access))));
    Visit(Register, Pointer, E.CreateSelect(Touched, Own, E.getInt32(0)));
  });
}

void GlobalAccess::forEachTail(MutableArrayRef<Value *> Carried,
                               function_ref<void(const Tail &)> Visit) {
  if (!hasTails())
    return;
  GlobalAccess Tails = cut(/*ToTail=*/true);
  SmallSetVector<Value *, 8> Columns;
  for (const Point &Register : Part.Points)
    if (Register[Inner] % Run == 0)
      Columns.insert(Tails.locate(Access.rank() - 1, Register).second);
  // The index of a register that is not touched may be poison.
  Value *HasTail = E.getFalse();
  for (Value *Column : Columns)
    HasTail = E.CreateOr(E.CreateFreeze(Column), HasTail);
  E.updateWhen(HasTail, Carried, [&] {
    struct Row {
      Tail Found;
      Value *Pointer = nullptr, *Touched = nullptr;
    };
    std::map<Point, Row> Rows;
    Tails.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
      // A row has one tail, unless its runs have indices of their own.
      Point Key = Register;
      Key[Inner] = Axes.back().TileAxis < 0 ? Register[Inner] : 0;
      Row &Own = Rows[Key];
      Own.Found.Runs.emplace_back(Register, Touched);
      Own.Pointer = Own.Pointer ? E.CreateSelect(Touched, Pointer, Own.Pointer) : Pointer;
      Own.Touched = Own.Touched ? E.CreateOr(Touched, Own.Touched) : Touched;
    });
    for (Row &Own : make_second_range(Rows)) {
      for (const unsigned Step : seq(Run - 1))
        Own.Found.Elements.emplace_back(
            E.CreatePtrAdd(Own.Pointer, E.getInt64(Step * elementBytes(Access))),
            Step == 0 ? Own.Touched
                      : E.both(Own.Touched, E.CreateICmpUGT(tailLength(), E.getInt32(Step))));
      Visit(Own.Found);
    }
  });
}

SmallVector<Value *> Tail::pick(Emitter &E, const Fragment &From, unsigned Inner) const {
  SmallVector<Value *> Words;
  for (const auto &[First, IsTail] : Runs) {
    const SmallVector<Value *> Own = E.pack(From.run(First, Inner, Elements.size() + 1));
    if (Words.empty())
      Words = Own;
    else
      for (const auto [Word, New] : zip(Words, Own))
        Word = E.CreateSelect(IsTail, New, Word);
  }
  return E.unpack(Words, From.Values.front()->getType());
}

} // namespace tilec
