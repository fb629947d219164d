//===- Stage.cpp - Fetches that share a stage of a ring -------------------===//

#include "Schedule/Stage.h"

#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/PromoteMemToReg.h"

using namespace llvm;

namespace tilec {

void RingStage::add(FetchOp &Fetch) {
  const SharedType *Tile = sharedType(&Fetch);
  Fetches.push_back(&Fetch);
  Offsets.push_back(alignTo(Bytes, Tile->alignment()));
  Bytes = Offsets.back() + Tile->bytes();
  CopiedBytes += Tile->bytes();
  Alignment = std::max(Alignment, Tile->alignment());
}

RingOp *RingStage::createRing(IRBuilderBase &B, Mover By, unsigned LeastStages,
                              unsigned MostStages) {
  B.SetCurrentDebugLocation(Fetches.front()->getDebugLoc());
  return Ring = RingOp::get(B, By, alignTo(Bytes, Alignment), CopiedBytes, LeastStages, MostStages);
}

SlotOp *RingStage::createSlot(IRBuilderBase &B, Value *Cursor, unsigned Index) const {
  return SlotOp::create(B, Fetches[Index]->getType(), {Ring, Cursor, B.getInt32(Offsets[Index])});
}

SmallVector<Instruction *> RingStage::createCopies(IRBuilderBase &B, Value *Cursor,
                                                   function_ref<Value *(Value *)> Translate) const {
  SmallVector<Instruction *> Copies;
  for (const auto [Index, Fetch] : enumerate(Fetches)) {
    CallInst *Copy = createAccess(B, CopyOp::Name, B.getVoidTy(), *Fetch,
                                  createSlot(B, Cursor, Index), Fetch->axes());
    for (Use &Operand : Copy->data_ops())
      Operand = Translate(Operand);
    if (Multicast.isOn(*Fetch))
      Multicast.set(*Copy);
    Copies.push_back(Copy);
  }
  return Copies;
}

SmallVector<Instruction *> RingStage::replaceBySlots(IRBuilderBase &B, Value *Cursor) {
  SmallVector<Instruction *> Slots;
  for (const auto [Index, Fetch] : enumerate(Fetches)) {
    Slots.push_back(createSlot(B, Cursor, Index));
    Fetch->replaceAllUsesWith(Slots.back());
  }
  for (FetchOp *Fetch : std::exchange(Fetches, {}))
    Fetch->eraseFromParent();
  return Slots;
}

AllocaInst *Variables::declare(IRBuilderBase &B, Value *Initial) {
  IRBuilder<> Top(&Variant.getEntryBlock().front());
  Declared.push_back(Top.CreateAlloca(Initial->getType()));
  B.CreateStore(Initial, Declared.back());
  return Declared.back();
}

Value *Variables::read(IRBuilderBase &B, AllocaInst *Variable) {
  return B.CreateLoad(Variable->getAllocatedType(), Variable);
}

Value *Variables::takeCursor(IRBuilderBase &B, RingOp *Ring, AllocaInst *Cursor) {
  Value *Now = read(B, Cursor);
  B.CreateStore(AdvanceOp::create(B, B.getInt32Ty(), {Ring, Now}), Cursor);
  return Now;
}

void Variables::promote() {
  DominatorTree Dominators(Variant);
  PromoteMemToReg(std::exchange(Declared, {}), Dominators);
}

} // namespace tilec
