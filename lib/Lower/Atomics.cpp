//===- Atomics.cpp - Atomic updates of global memory ----------------------===//

#include "Layout/Accesses.h"
#include "Lower/Operations.h"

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
  default:
    return Op::Xchg;
  }
}

/// Updates 16 bits by compare-and-swap. LLVM would swap the whole word, of which half may lie
/// outside the view.
static Value *updateHalfWord(Emitter &E, const AtomicOp &Atomic, Value *Pointer,
                             const Point &Register) {
  static constexpr StringLiteral Scopes[] = {"cta", "gpu", "sys"};
  Value *Operand = E.element(Atomic.value(), Register);
  Type *Element = Operand->getType();
  auto Swap = [&](Value *Expected, Value *Desired) {
    Value *Found = UndefValue::get(E.getInt16Ty());
    E.ptx("atom.relaxed." + Scopes[static_cast<unsigned>(Atomic.scope())] +
              ".global.cas.b16 $0, [$1], $2, $3;",
          Found,
          {Pointer, E.CreateBitCast(Expected, E.getInt16Ty()),
           E.CreateBitCast(Desired, E.getInt16Ty())});
    return Found;
  };
  if (Atomic.kind() == AtomicKind::CompareExchange)
    return E.CreateBitCast(Swap(E.element(Atomic.expected(), Register), Operand), Element);

  // The first guess is zero. Each failure gives the value to try next.
  BasicBlock *Before = E.GetInsertBlock(), *Retry = Before->splitBasicBlock(E.GetInsertPoint());
  BasicBlock *Done = Retry->splitBasicBlock(Retry->begin());
  E.SetInsertPoint(Retry->getTerminator());
  PHINode *Guess = E.CreatePHI(E.getInt16Ty(), 2);
  Value *Old = E.CreateBitCast(Guess, Element);
  Value *Found =
      Swap(Guess, buildAtomicRMWValue(operationOf(Atomic.kind(), Element->isFloatingPointTy()), E,
                                      Old, Operand));
  Guess->addIncoming(E.getInt16(0), Before);
  Guess->addIncoming(Found, Retry);
  E.CreateCondBr(E.CreateICmpEQ(Found, Guess), Done, Retry);
  Retry->back().eraseFromParent();
  E.SetInsertPoint(&Done->front());
  return Old;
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
  auto Update = [&](const Point &Register, Value *Pointer) -> Value * {
    const bool HasAdd = Element->isHalfTy() || (Element->isBFloatTy() && E.Machine.Sm >= 90);
    if (bytesOf(Element) == 2 && !(HasAdd && Atomic.kind() == AtomicKind::Add))
      return updateHalfWord(E, Atomic, Pointer, Register);
    Value *Operand = E.element(Atomic.value(), Register);
    if (Atomic.kind() != AtomicKind::CompareExchange)
      return E.CreateAtomicRMW(operationOf(Atomic.kind(), Element->isFloatingPointTy()), Pointer,
                               Operand, {}, Relaxed, Scope);
    Value *Expected = E.CreateBitCast(E.element(Atomic.expected(), Register), Bits);
    Value *Outcome = E.CreateAtomicCmpXchg(Pointer, Expected, E.CreateBitCast(Operand, Bits), {},
                                           Relaxed, Relaxed, Scope);
    return E.CreateBitCast(E.CreateExtractValue(Outcome, 0), Element);
  };
  GlobalAccess(E, Atomic, Old)
      .forEachRun([&](const Point &Register, Value *Pointer, Value *Touched) {
        Old.at(Register) = E.valuesWhen(
            Touched, [&] { return SmallVector<Value *>{Update(Register, Pointer)}; })[0];
      });
  if (acquires(Atomic))
    E.CreateFence(AtomicOrdering::AcquireRelease, Scope);
  return Old;
}

} // namespace tilec
