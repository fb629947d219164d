//===- Global.cpp - Threads' accesses to global memory --------------------===//

#include "Analysis/Accesses.h"
#include "Analysis/Indices.h"
#include "IR/CollectiveOps.h"
#include "Lower/Operations.h"

using namespace llvm;

namespace tilec {

Fragment scalarFragment(Emitter &E, Value *Scalar) {
  Layout Replicas;
  Replicas.Bits.resize(LaneBits + Log2_32(E.Warps));
  Fragment One(Replicas, {});
  One.Values[0] = Scalar;
  return One;
}

/// How many neighbours of a gather or a scatter a thread may be able to move at once.
static unsigned likelyRun(const AccessOp &Access, const Fragment &Part) {
  if (!Consecutive.isOn(Access))
    return 1;
  const unsigned Axis = Consecutive.of(Access);
  return std::min(consecutiveRun(Access, Axis), Part.Held.run(Axis));
}

/// Whether each of the thread's runs is one aligned vector, with one mask for all of it.
static Value *hasWholeRuns(Emitter &E, const AccessOp &Access, const Fragment &Part, unsigned Run) {
  const unsigned Axis = Consecutive.of(Access);
  Value *Whole = E.getTrue();
  auto Check = [&](Value *Operand, bool Counts) {
    if (!Operand || !isTile(Operand))
      return;
    for (const Point &Register : Part.Points) {
      if (Register[Axis] % Run != 0)
        continue;
      const SmallVector<Value *> Each = E.fragment(Operand).run(Register, Axis, Run);
      if (Counts)
        Whole = E.both(Whole, E.CreateIsNull(E.CreateAnd(Each.front(), Run - 1)));
      for (const unsigned Step : seq(1U, Run))
        Whole = E.both(
            Whole, E.CreateICmpEQ(Each[Step], Counts ? E.plus(Each.front(), Step) : Each.front()));
    }
  };
  Check(Access.mask(), false);
  for (const auto [Index, Along] : enumerate(Access.axes()))
    Check(Along.Index, Index + 1 == Access.rank());
  return Whole;
}

/// Calls back with the access, in vectors where its indices turn out to allow them.
static void inBestRuns(Emitter &E, const AccessOp &Access, const Fragment &Part,
                       ArrayRef<Value *> Shift, MutableArrayRef<Value *> Carried,
                       function_ref<void(GlobalAccess &)> Move) {
  const unsigned Run = likelyRun(Access, Part);
  Value *Whole = Run > 1 ? E.CreateFreeze(hasWholeRuns(E, Access, Part, Run)) : E.getFalse();
  E.updateWhen(Whole, Carried, [&] {
    GlobalAccess Vectors(E, Access, Part, Shift);
    Vectors.Inner = Consecutive.of(Access);
    Vectors.Run = Run;
    Move(Vectors);
  });
  E.updateWhen(E.CreateNot(Whole), Carried, [&] {
    GlobalAccess Usual(E, Access, Part, Shift);
    Move(Usual);
  });
}

/// The runs of a fragment, packed.
static SmallVector<Value *> wordsOf(Emitter &E, const Fragment &Part, unsigned Axis, unsigned Run) {
  SmallVector<Value *> Words;
  for (const Point &First : Part.Points)
    if (First[Axis] % Run == 0)
      Words.append(E.pack(Part.run(First, Axis, Run)));
  return Words;
}

void updateWords(Emitter &E, Fragment &Part, unsigned Axis, unsigned Run,
                 function_ref<void(MutableArrayRef<Value *>)> Update) {
  Type *Element = Part.Values.front()->getType();
  SmallVector<Value *> Words = wordsOf(E, Part, Axis, Run);
  Update(Words);
  ArrayRef<Value *> Rest = Words;
  const size_t Each = Words.size() * Run / Part.Points.size();
  for (const Point &First : Part.Points)
    if (First[Axis] % Run == 0) {
      Part.setRun(First, Axis, E.unpack(Rest.take_front(Each), Element));
      Rest = Rest.drop_front(Each);
    }
}

static void loadTails(Emitter &E, GlobalAccess &Access, Fragment &Into, Value *Padding) {
  updateWords(E, Into, Access.Inner, Access.Run, [&](MutableArrayRef<Value *> Words) {
    Access.forEachTail(Words, [&](const Tail &Last) {
      SmallVector<Value *> Loaded;
      for (const auto &[Pointer, Touched] : Last.Elements)
        Loaded.append(E.loadIf(Touched, Pointer, 1, Padding));
      Loaded.push_back(Padding);
      const SmallVector<Value *> New = E.pack(Loaded);
      for (const auto &[First, IsTail] : Last.Runs) {
        const size_t Before =
            count_if(ArrayRef(Into.Points).take_front(Into.Held.indexOf(First, Into.Extents)),
                     [&](const Point &At) { return At[Access.Inner] % Access.Run == 0; });
        for (const auto [Word, Own] : zip(Words.slice(Before * New.size(), New.size()), New))
          Word = E.CreateSelect(IsTail, Own, Word);
      }
    });
  });
}

void loadGlobal(Emitter &E, const AccessOp &Load, Fragment &Into, ArrayRef<Value *> Shift) {
  auto Move = [&](GlobalAccess &Access) {
    Access.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
      const SmallVector<Value *> Loaded = E.loadIf(Touched, Pointer, Access.Run, Load.operand(2));
      if (Access.Run == 1)
        Into.at(Register) = Loaded[0];
      else
        Into.setRun(Register, Access.Inner, Loaded);
    });
    if (Access.hasTails())
      loadTails(E, Access, Into, Load.operand(2));
  };
  const unsigned Run = likelyRun(Load, Into);
  if (Run == 1)
    return inBestRuns(E, Load, Into, Shift, {}, Move);

  const unsigned Axis = Consecutive.of(Load);
  fill(Into.Values, UndefValue::get(Load.view()->type()->element()));
  updateWords(E, Into, Axis, Run, [&](MutableArrayRef<Value *> Words) {
    inBestRuns(E, Load, Into, Shift, Words, [&](GlobalAccess &Access) {
      Move(Access);
      copy(wordsOf(E, Into, Axis, Run), Words.begin());
    });
  });
}

static void storeRuns(Emitter &E, GlobalAccess &Access, const Fragment &From) {
  Access.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
    if (Access.Run == 1)
      E.storeIf(Touched, Pointer, From.at(Register));
    else
      E.storeIf(Touched, Pointer, From.run(Register, Access.Inner, Access.Run));
  });
  Access.forEachTail({}, [&](const Tail &Last) {
    for (const auto [Place, Element] : zip(Last.Elements, Last.pick(E, From, Access.Inner)))
      E.storeIf(Place.second, Place.first, Element);
  });
}

void storeGlobal(Emitter &E, const StoreOp &Store, const Fragment &From, ArrayRef<Value *> Shift) {
  inBestRuns(E, Store, From, Shift, {}, [&](GlobalAccess &Access) { storeRuns(E, Access, From); });
}

Value *hasAlignedRows(Emitter &E, const AccessOp &Access) {
  Value *Entry = Access.axis(0).Offset, *Strides = E.getInt64(0);
  for (const unsigned Axis : seq(Access.rank() - 1))
    Strides = E.CreateOr(E.strideOf(*Access.view(), Entry, Axis), Strides);
  Value *Starts = E.CreateOr(E.CreatePtrToInt(E.addressOf(*Access.view(), Entry), E.getInt64Ty()),
                             E.CreateMul(Strides, E.getInt64(elementBytes(Access))));
  return E.CreateAnd(
      E.CreateIsNull(E.CreateAnd(Starts, VectorBytes - 1)),
      E.CreateICmpEQ(E.strideOf(*Access.view(), Entry, Access.rank() - 1), E.getInt64(1)));
}

void storeAligned(Emitter &E, const StoreOp &Store, const Fragment &From, ArrayRef<Value *> Shift) {
  GlobalAccess Access(E, Store, From, Shift);
  Access.Run = std::min(alignedRun(Store), From.Held.run(Access.Inner));
  Access.IsRagged = Access.IsContiguous = true;
  storeRuns(E, Access, From);
}

} // namespace tilec
