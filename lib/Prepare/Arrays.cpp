//===- Arrays.cpp - Tiles and views chosen at run time --------------------===//
//
// In C++, `flag ? a : b` and `buffers[k % 2]` choose an address, which keeps the variables in
// memory. Here the address becomes a number that is computed in the same way, and each access a
// switch on that number among the few addresses that it can stand for.
//
//===----------------------------------------------------------------------===//

#include "Prepare/Steps.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/Utils/Local.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

using namespace llvm;

namespace tilec {
namespace {

constexpr unsigned MaxChoices = 64;

/// A byte of a local variable.
using Place = std::pair<AllocaInst *, int64_t>;
using Places = SetVector<Place>;

/// The offsets that an element's address may add, if its indices are in bounds.
SmallVector<int64_t> offsetsOf(const GetElementPtrInst &Step, const AllocaInst &Variable) {
  const DataLayout &Layout = Step.getDataLayout();
  SmallVector<int64_t> Offsets = {0};
  Type *Outer = nullptr;
  for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index) {
    const auto *Fixed = dyn_cast<ConstantInt>(Index.getOperand());
    SmallVector<int64_t> Moves;
    if (StructType *Record = Index.getStructTypeOrNull()) {
      Moves = {int64_t(Layout.getStructLayout(Record)->getElementOffset(Fixed->getZExtValue()))};
    } else if (const int64_t Stride = Index.getSequentialElementStride(Layout); Fixed) {
      Moves = {Fixed->getSExtValue() * Stride};
    } else {
      const int64_t Bytes = Layout.getTypeAllocSize(Outer ? Outer : Variable.getAllocatedType());
      for (int64_t Move = 0; Move < Bytes && Moves.size() <= MaxChoices; Move += Stride)
        Moves.push_back(Move);
    }
    SmallVector<int64_t> Sums;
    for (const int64_t Offset : Offsets)
      for (const int64_t Move : Moves)
        Sums.push_back(Offset + Move);
    Offsets = std::move(Sums);
    if (Offsets.size() > MaxChoices)
      return {};
    Outer = Index.getIndexedType();
  }
  return Offsets;
}

class AddressChoices {
public:
  /// All that an address may be; nothing if that is not a few places in local variables.
  Places placesOf(Value *Address) {
    // Through a cycle of phis the sets grow until they are complete, or too large.
    DenseMap<Value *, Places> Known;
    SetVector<Value *> Web;
    Web.insert(Address);
    for (unsigned Next = 0; Next < Web.size(); ++Next) {
      if (auto *Variable = dyn_cast<AllocaInst>(Web[Next]))
        Known[Variable].insert({Variable, 0});
      else if (isa<PHINode, SelectInst, GetElementPtrInst>(Web[Next]))
        Web.insert_range(pointerOperands(Web[Next]));
      else
        return {};
    }
    for (bool Grew = true; Grew;) {
      Grew = false;
      for (Value *V : reverse(Web))
        for (Value *Source : pointerOperands(V))
          for (const auto &[Variable, Offset] : Known.lookup(Source)) {
            auto *Step = dyn_cast<GetElementPtrInst>(V);
            const SmallVector<int64_t> Moves =
                Step ? offsetsOf(*Step, *Variable) : SmallVector<int64_t>{0};
            const int64_t Bytes =
                Variable->getDataLayout().getTypeAllocSize(Variable->getAllocatedType());
            for (const int64_t Move : Moves)
              if (Offset + Move >= 0 && Offset + Move < Bytes)
                Grew |= Known[V].insert({Variable, Offset + Move});
            if (Moves.empty() || Known[V].size() > MaxChoices)
              return {};
          }
    }
    return Known[Address];
  }

  /// Replaces an access by one for each place. An index out of bounds, which C++ leaves undefined,
  /// takes the first.
  void branchOn(Use &Address, const Places &Choices) {
    auto *Access = cast<Instruction>(Address.getUser());
    Value *Number = numberOf(Address.get());
    BasicBlock *Before = Access->getParent(), *After = Before->splitBasicBlock(Access);
    Before->getTerminator()->eraseFromParent();
    IRBuilder<> B(Access);
    PHINode *Result = Access->use_empty() ? nullptr : B.CreatePHI(Access->getType(), 0);
    SwitchInst *Switch = nullptr;
    for (const auto &[Variable, Offset] : Choices) {
      auto *Case = BasicBlock::Create(B.getContext(), "", Before->getParent(), After);
      B.SetInsertPoint(Case);
      Instruction *Copy = Access->clone();
      Copy->setOperand(Address.getOperandNo(),
                       B.CreateConstInBoundsGEP1_64(B.getInt8Ty(), Variable, Offset));
      B.Insert(Copy);
      B.CreateBr(After);
      if (Result)
        Result->addIncoming(Copy, Case);
      B.SetInsertPoint(Before);
      if (Switch)
        Switch->addCase(B.getInt64(baseOf(Variable) + Offset), Case);
      else
        Switch = B.CreateSwitch(Number, Case);
    }
    if (Result)
      Access->replaceAllUsesWith(Result);
    Access->eraseFromParent();
  }

private:
  static SmallVector<Value *> pointerOperands(Value *V) {
    return filter_to_vector(cast<User>(V)->operand_values(),
                            [](const Value *Operand) { return Operand->getType()->isPointerTy(); });
  }

  int64_t baseOf(AllocaInst *Variable) {
    return Bases.try_emplace(Variable, int64_t(Bases.size()) << 32).first->second;
  }

  Value *numberOf(Value *Address) {
    if (Value *Known = Numbers.lookup(Address))
      return Known;
    IRBuilder<> B(cast<Instruction>(Address));
    if (auto *Variable = dyn_cast<AllocaInst>(Address))
      return B.getInt64(baseOf(Variable));
    if (auto *Phi = dyn_cast<PHINode>(Address)) {
      PHINode *Number = B.CreatePHI(B.getInt64Ty(), Phi->getNumIncomingValues());
      Numbers[Phi] = Number;
      for (const auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
        Number->addIncoming(numberOf(Incoming), From);
      return Number;
    }
    Value *Number = nullptr;
    if (auto *Select = dyn_cast<SelectInst>(Address)) {
      Value *IfTrue = numberOf(Select->getTrueValue());
      Number = B.CreateSelect(Select->getCondition(), IfTrue, numberOf(Select->getFalseValue()));
    } else {
      auto *Step = cast<GetElementPtrInst>(Address);
      Value *Base = numberOf(Step->getPointerOperand());
      Number =
          B.CreateAdd(Base, emitGEPOffset(&B, Step->getDataLayout(), Step, /*NoAssumptions=*/true));
    }
    return Numbers[Address] = Number;
  }

  DenseMap<AllocaInst *, int64_t> Bases;
  DenseMap<Value *, Value *> Numbers;
};

bool holdsPointer(const Type *T) { return T->isPointerTy() || any_of(T->subtypes(), holdsPointer); }

} // namespace

bool branchOnChosenAddresses(Function &F) {
  AddressChoices Choices;
  bool Changed = false;
  for (Instruction *I : collect<Instruction>(F)) {
    if (!isa<LoadInst, StoreInst, MemIntrinsic>(I))
      continue;
    for (Use &Address : drop_begin(I->operands(), isa<StoreInst>(I) ? 1 : 0)) {
      if (!Address->getType()->isPointerTy() ||
          isa<AllocaInst>(Address->stripInBoundsConstantOffsets()))
        continue;
      const Places Found = Choices.placesOf(Address.get());
      // One array of scalars may stay in memory.
      if (none_of(Found, [&](const Place &P) {
            return holdsPointer(P.first->getAllocatedType()) || P.first != Found.front().first;
          }))
        continue;
      Choices.branchOn(Address, Found);
      Changed = true;
      break;
    }
  }
  if (Changed)
    eraseDeadCode(F);
  return Changed;
}

} // namespace tilec
