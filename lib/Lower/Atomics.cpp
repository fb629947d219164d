//===- Atomics.cpp - Atomic updates ---------------------------------------===//

#include "Analysis/Accesses.h"
#include "Lower/Collectives.h"
#include "Lower/Operations.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Transforms/Utils/LowerAtomic.h"

using namespace llvm;

namespace tilec {

static AtomicRMWInst::BinOp operationOf(AtomicKind Kind, bool Floating) {
  using Op = AtomicRMWInst;
  switch (Kind) {
  case AtomicKind::Add:
    return Floating ? Op::FAdd : Op::Add;
  case AtomicKind::Min:
    return Floating ? Op::FMin : Op::Min;
  case AtomicKind::Max:
    return Floating ? Op::FMax : Op::Max;
  case AtomicKind::UnsignedMin:
    return Op::UMin;
  case AtomicKind::UnsignedMax:
    return Op::UMax;
  case AtomicKind::And:
    return Op::And;
  case AtomicKind::Or:
    return Op::Or;
  case AtomicKind::Xor:
    return Op::Xor;
  case AtomicKind::Exchange:
    return Op::Xchg;
  case AtomicKind::CompareExchange:
  case AtomicKind::Load:
  case AtomicKind::Store:
    break;
  }
  reportFatalInternalError("this is no read-modify-write operation");
}

static StringRef scopeName(const AtomicOp &Atomic) {
  static constexpr StringLiteral Names[] = {"cta", "gpu", "sys"};
  return Names[static_cast<unsigned>(Atomic.scope())];
}

/// Whether one instruction makes the update. LLVM's loops for the others start with a plain load,
/// which races with other threads' updates.
static bool isNative(const Target &Machine, AtomicKind Kind, const Type *Element) {
  if (bytesOf(Element) < 4)
    return Kind == AtomicKind::Add &&
           (Element->isHalfTy() || (Element->isBFloatTy() && Machine.has(Feature::WideAtomics)));
  return Element->isIntegerTy() || (Kind != AtomicKind::Min && Kind != AtomicKind::Max);
}

/// Updates an element in a loop of compare-and-swap. The narrowest swap has 16 bits, so a byte's
/// neighbour is swapped for itself.
static Value *updateBySwapping(Emitter &E, const AtomicOp &Atomic, Value *Pointer, Value *Operand,
                               Value *Expected) {
  const StringRef Scope = scopeName(Atomic);
  Type *Element = Operand->getType(), *Bits = E.getIntNTy(8 * bytesOf(Element));
  const unsigned Width = std::max(16U, 8 * bytesOf(Element));
  Type *Word = E.getIntNTy(Width);
  Value *Shift = ConstantInt::get(Word, 0);
  if (Bits != Word) {
    Shift = E.CreateShl(E.CreateAnd(E.CreatePtrToInt(Pointer, Word), 1), 3);
    Pointer = E.CreateIntrinsic(Intrinsic::ptrmask, {Pointer->getType(), E.getInt64Ty()},
                                {Pointer, E.getInt64(~uint64_t{1})});
  }
  Value *First = UndefValue::get(Word), *Found = First;
  E.ptx(formatv("ld.relaxed.{0}.global.b{1} $0, [$1];", Scope, Width), First, {Pointer});

  BasicBlock *Before = E.GetInsertBlock(), *Retry = Before->splitBasicBlock(E.GetInsertPoint());
  BasicBlock *Done = Retry->splitBasicBlock(Retry->begin());
  E.SetInsertPoint(Retry->getTerminator());
  PHINode *Seen = E.CreatePHI(Word, 2);
  Value *OldBits = E.CreateTrunc(E.CreateLShr(Seen, Shift), Bits);
  Value *Old = E.CreateBitCast(OldBits, Element), *New = nullptr;
  if (Atomic.kind() == AtomicKind::CompareExchange)
    New = E.CreateSelect(E.CreateICmpEQ(OldBits, E.CreateBitCast(Expected, Bits)), Operand, Old);
  else
    New = buildAtomicRMWValue(operationOf(Atomic.kind(), Element->isFloatingPointTy()), E, Old,
                              Operand);
  Value *Change = E.CreateZExt(E.CreateXor(OldBits, E.CreateBitCast(New, Bits)), Word);
  E.ptx(formatv("atom.relaxed.{0}.global.cas.b{1} $0, [$1], $2, $3;", Scope, Width), Found,
        {Pointer, Seen, E.CreateXor(Seen, E.CreateShl(Change, Shift))});
  Seen->addIncoming(First, Before);
  Seen->addIncoming(Found, Retry);
  E.CreateCondBr(E.CreateICmpEQ(Found, Seen), Done, Retry);
  Retry->back().eraseFromParent();
  E.SetInsertPoint(&Done->front());
  return Old;
}

/// Adds neighbours with one instruction, if the target has it.
static bool reduceVector(Emitter &E, const AtomicOp &Atomic, Value *Pointer, Value *Touched,
                         ArrayRef<Value *> Elements) {
  const Type *Element = Elements.front()->getType();
  const bool IsOnePair = Element->isHalfTy() && Elements.size() == 2;
  if ((!Element->isFloatTy() && !Element->is16bitFPTy()) ||
      (!E.Machine.has(Feature::WideAtomics) && !IsOnePair))
    return false;
  const SmallVector<Value *> Words = E.pack(Elements);
  SmallVector<Value *> Inputs = {Touched, Pointer};
  append_range(Inputs, Element->isFloatTy() ? Elements : ArrayRef(Words));
  E.ptx(formatv("@$0 red.relaxed.{0}.global.add{1}{2}.{3} [$1], {4};", scopeName(Atomic),
                Element->isFloatTy() ? "" : ".noftz",
                Words.size() == 1 ? "" : ".v" + utostr(Words.size()),
                Element->isFloatTy()  ? "f32"
                : Element->isHalfTy() ? "f16x2"
                                      : "bf16x2",
                Words.size() == 1 ? "$2" : Emitter::operandList(2, Words.size())),
        {}, Inputs);
  return true;
}

/// An atomic load or store.
static Value *moveAtomically(Emitter &E, const AtomicOp &Atomic, Value *Pointer, Value *Operand) {
  const unsigned Width = 8 * bytesOf(Operand->getType());
  Value *Bits = E.CreateBitCast(Operand, E.getIntNTy(Width));
  if (Atomic.kind() == AtomicKind::Load)
    E.ptx(formatv("ld.relaxed.{0}.global.b{1} $0, [$1];", scopeName(Atomic), Width), Bits,
          {Pointer});
  else
    E.ptx(formatv("st.relaxed.{0}.global.b{1} [$0], $1;", scopeName(Atomic), Width), {},
          {Pointer, Bits});
  return E.CreateBitCast(Bits, Operand->getType());
}

void lowerPut(Emitter &E, const PutOp &Put, const SharedTile &Into) {
  writeShared(E, Into, E.fragment(Put.base()));
  syncWorkers(E);
  const Fragment &Positions = E.fragment(Put.positions());
  const ScratchArray Elements = {E, SharedOffset.of(Put), Into.Type->element()};
  Value *Acts = E.isFirstReplica(Positions.Held), *Size = E.getInt32(product_of(shapeOf(&Put)));
  for (const auto [Register, Position] : zip(Positions.Points, Positions.Values)) {
    Value *Touched =
        E.CreateLogicalAnd(E.both(Acts, E.isInside(Positions.Held, Positions.Extents, Register)),
                           E.CreateICmpULT(Position, Size));
    Value *Operand = E.element(Put.values(), Register);
    if (Put.kind() == AtomicKind::Store) {
      E.storeIf(Touched, Elements.pointer(Position), Operand);
      continue;
    }
    E.when(Touched, [&] {
      E.CreateAtomicRMW(operationOf(Put.kind(), Operand->getType()->isFloatingPointTy()),
                        Elements.pointer(Position), Operand, {}, AtomicOrdering::Monotonic,
                        E.getContext().getOrInsertSyncScopeID("block"));
    });
  }
}

Fragment lowerAtomic(Emitter &E, const AtomicOp &Atomic) {
  static constexpr StringLiteral ScopeNames[] = {"block", "device", ""};
  const SyncScope::ID Scope =
      E.getContext().getOrInsertSyncScopeID(ScopeNames[static_cast<unsigned>(Atomic.scope())]);
  constexpr AtomicOrdering Relaxed = AtomicOrdering::Monotonic;
  Type *Element = tileType(&Atomic)->element(), *Bits = E.getIntNTy(8 * bytesOf(Element));

  // One fence on each side orders all of the tile's updates.
  if (releases(Atomic))
    E.CreateFence(AtomicOrdering::AcquireRelease, Scope);
  Fragment Old = Fragment::like(&Atomic);
  const bool Compares = Atomic.kind() == AtomicKind::CompareExchange;
  auto Update = [&](Value *Pointer, Value *Operand, Value *Wanted) -> Value * {
    if (is_contained({AtomicKind::Load, AtomicKind::Store}, Atomic.kind()))
      return moveAtomically(E, Atomic, Pointer, Operand);
    if (!isNative(E.Machine, Atomic.kind(), Element))
      return updateBySwapping(E, Atomic, Pointer, Operand, Wanted);
    if (!Compares)
      return E.CreateAtomicRMW(operationOf(Atomic.kind(), Element->isFloatingPointTy()), Pointer,
                               Operand, {}, Relaxed, Scope);
    Value *Expected = E.CreateBitCast(Wanted, Bits);
    Value *Outcome = E.CreateAtomicCmpXchg(Pointer, Expected, E.CreateBitCast(Operand, Bits), {},
                                           Relaxed, Relaxed, Scope);
    return E.CreateBitCast(E.CreateExtractValue(Outcome, 0), Element);
  };
  GlobalAccess Access(E, Atomic, Old);
  Access.forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
    if (isReduction(Atomic) && isTile(Atomic.value()) && Access.Run > 1 &&
        reduceVector(E, Atomic, Pointer, Touched,
                     E.fragment(Atomic.value()).run(Register, Access.Inner, Access.Run)))
      return;
    const SmallVector<Value *> Results = E.valuesWhen(Touched, [&] {
      SmallVector<Value *> Each;
      for (Point At = Register; Each.size() < Access.Run; At[Access.Inner] += 1)
        Each.push_back(Update(E.CreateConstGEP1_32(Element, Pointer, Each.size()),
                              E.element(Atomic.value(), At),
                              Compares ? E.element(Atomic.expected(), At) : nullptr));
      return Each;
    });
    Old.setRun(Register, Access.Inner, Results);
  });
  // Only reductions have runs, and so tails.
  Access.forEachTail({}, [&](const Tail &Last) {
    const SmallVector<Value *> Operands =
        isTile(Atomic.value()) ? Last.pick(E, E.fragment(Atomic.value()), Access.Inner)
                               : SmallVector<Value *>(Access.Run, Atomic.value());
    for (const auto [Place, Operand] : zip(Last.Elements, Operands))
      E.when(Place.second, [&] { Update(Place.first, Operand, nullptr); });
  });
  if (acquires(Atomic))
    E.CreateFence(AtomicOrdering::AcquireRelease, Scope);
  return Old;
}

} // namespace tilec
