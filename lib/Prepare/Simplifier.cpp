//===- Simplifier.cpp - Clean-ups that are safe before ownership ----------===//

#include "Prepare/Steps.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/LCSSA.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/LoopSimplify.h"
#include "llvm/Transforms/Utils/UnifyFunctionExitNodes.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned MaxUnrolledTrips = 64, MaxUnrolledInstructions = 100000;

Simplifier::Simplifier() {
  // With no alias analysis and no target machine, so that no target can change the outcome.
  Analyses.registerPass([] { return AAManager(); });
  PassBuilder().registerFunctionAnalyses(Analyses);
  Analyses.registerPass([this] { return ModuleAnalysisManagerFunctionProxy(NoModuleAnalyses); });
}

template <class Pass> void Simplifier::run(Function &F, Pass &&P) {
  std::forward<Pass>(P).run(F, Analyses);
  Analyses.clear();
}

/// Whether a signed product is a constant only by overflowing, as `x * 0x40000000 * 4` is. Folding
/// it would hide the overflow, and a race that follows from it would be shown as if it were real.
static bool foldsByOverflow(const Instruction &I, const Value &Folded) {
  using namespace PatternMatch;
  return isa<Constant>(Folded) && match(&I, m_NSWMul(m_Value(), m_Value())) &&
         !all_of(I.operands(), IsaPred<Constant>) && !match(&I, m_c_Mul(m_Value(), m_Zero()));
}

/// Whether folding would hide a division by zero, as in `n % n`, to the same effect.
static bool mayDivideByZero(const Instruction &I) {
  return I.isIntDivRem() && !isa<Constant>(I.getOperand(1));
}

/// Folds instructions and branches, as if no instruction had flags such as `nsw`.
static void fold(Function &F) {
  const SimplifyQuery Query(F.getDataLayout(), nullptr, nullptr, nullptr, nullptr,
                            /*UseInstrInfo=*/false);
  for (bool Changed = true; Changed;) {
    Changed = EliminateUnreachableBlocks(F);
    for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
      for (Instruction &I : make_early_inc_range(*Block)) {
        if (I.use_empty()) {
          // What is left of a returned struct would keep the variables that it refers to in memory.
          if (isa<InsertValueInst>(I)) {
            I.eraseFromParent();
            Changed = true;
          }
          continue;
        }
        Value *Simpler = simplifyInstruction(&I, Query);
        // Sees into nested structs that were returned by value.
        if (auto *Field = dyn_cast<ExtractValueInst>(&I); Field && !Simpler)
          Simpler = FindInsertedValue(Field->getAggregateOperand(), Field->getIndices());
        if (!Simpler || foldsByOverflow(I, *Simpler) || mayDivideByZero(I))
          continue;
        I.replaceAllUsesWith(Simpler);
        if (isInstructionTriviallyDead(&I))
          I.eraseFromParent();
        Changed = true;
      }
    for (BasicBlock &Block : F)
      Changed |= ConstantFoldTerminator(&Block);
  }
  for (BasicBlock &Block : make_early_inc_range(F))
    MergeBlockIntoPredecessor(&Block);
}

/// Merges equal instructions that have no effects. LLVM's own passes for this also fold.
static void mergeEqualValues(Function &F) {
  const DominatorTree Dominators(F);
  DenseMap<hash_code, SmallVector<Instruction *, 1>> Earlier;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&F))
    for (Instruction &I : make_early_inc_range(*Block)) {
      if (I.mayReadFromMemory() || I.mayHaveSideEffects() || I.isTerminator() ||
          isa<PHINode, AllocaInst>(I))
        continue;
      auto &Alike = Earlier[hash_combine(I.getOpcode(), hash_combine_range(I.operand_values()))];
      Instruction **Twin = find_if(Alike, [&](const Instruction *Other) {
        return Other->isIdenticalToWhenDefined(&I) && Dominators.dominates(Other, &I);
      });
      if (Twin == Alike.end()) {
        Alike.push_back(&I);
        continue;
      }
      (*Twin)->andIRFlags(&I);
      I.replaceAllUsesWith(*Twin);
      I.eraseFromParent();
    }
}

void eraseDeadCode(Function &F) {
  SetVector<Instruction *> Live;
  for (Instruction &I : instructions(F))
    if (I.isTerminator() || isa<ViewOp>(I) || (I.mayHaveSideEffects() && !isa<AssumeInst>(I)))
      Live.insert(&I);
  for (unsigned Next = 0; Next < Live.size(); ++Next)
    for (Value *Operand : Live[Next]->operands())
      if (auto *Source = dyn_cast<Instruction>(Operand))
        Live.insert(Source);
  SmallVector<Instruction *> Dead = collect<Instruction>(F);
  erase_if(Dead, [&](Instruction *I) { return Live.contains(I); });
  for (Instruction *I : Dead)
    I->dropAllReferences();
  for (Instruction *I : Dead)
    I->eraseFromParent();
}

/// Deletes the variables whose bytes are only written, or copied to other such variables. SROA
/// leaves these behind for the unused parts of views.
static void eraseUnreadVariables(Function &F) {
  SetVector<const Value *> Read;
  DenseMap<const Value *, SmallVector<const Value *>> Sources;
  SmallVector<std::pair<Instruction *, const Value *>> Writes;
  for (Instruction &I : instructions(F)) {
    if (isa<GetElementPtrInst>(I))
      continue;
    const Use *Target = isa<StoreInst>(I)      ? &I.getOperandUse(1)
                        : isa<MemIntrinsic>(I) ? &I.getOperandUse(0)
                                               : nullptr;
    const Value *Written = Target ? getUnderlyingObject(*Target, /*MaxLookup=*/0) : nullptr;
    const bool Local = isa_and_present<AllocaInst>(Written);
    if (Local)
      Writes.emplace_back(&I, Written);
    for (const Use &Operand : I.operands()) {
      if (&Operand == Target || !Operand->getType()->isPointerTy())
        continue;
      const Value *Object = getUnderlyingObject(Operand, /*MaxLookup=*/0);
      if (Local)
        Sources[Written].push_back(Object);
      else
        Read.insert(Object);
    }
  }
  for (unsigned Next = 0; Next < Read.size(); ++Next)
    Read.insert_range(Sources.lookup(Read[Next]));
  for (const auto &[Write, Variable] : Writes)
    if (!Read.contains(Variable))
      Write->eraseFromParent();
}

/// Runs a step again for as long as it makes the function smaller.
static void whileShrinking(const Function &F, function_ref<void()> Step) {
  unsigned Before = UINT_MAX;
  for (Step(); F.getInstructionCount() < Before; Step())
    Before = F.getInstructionCount();
}

void Simplifier::promote(Function &F) {
  // One round can make an array's index constant for the next.
  whileShrinking(F, [&] {
    if (any_of(F.getEntryBlock(), IsaPred<AllocaInst>)) {
      eraseUnreadVariables(F);
      run(F, SROAPass(SROAOptions::PreserveCFG));
    }
    fold(F);
    if (unpackFields(F))
      fold(F);
  });
}

/// Makes a chain of tests for equality. LLVM's own pass for this reasons from `nsw`.
static void expandSwitch(SwitchInst *Switch) {
  while (Switch->getNumCases() != 0) {
    const SwitchInst::CaseHandle Case = *Switch->case_begin();
    BasicBlock *Test = Switch->getParent(), *Rest = Test->splitBasicBlock(Switch);
    for (PHINode &Phi : Case.getCaseSuccessor()->phis())
      Phi.setIncomingBlock(Phi.getBasicBlockIndex(Rest), Test);
    IRBuilder<> B(Test->getTerminator());
    B.CreateCondBr(B.CreateICmpEQ(Switch->getCondition(), Case.getCaseValue()),
                   Case.getCaseSuccessor(), Rest);
    Test->back().eraseFromParent();
    Switch->removeCase(Switch->case_begin());
  }
  ReplaceInstWithInst(Switch, BranchInst::Create(Switch->getDefaultDest()));
}

/// SimplifyCFG would take each edge into a loop on which a flag is known straight past the header's
/// test of it, into the middle of the loop. It leaves a header alone that has one of these calls.
static void pinHeaders(Function &F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> BackEdges;
  FindFunctionBackedges(F, BackEdges);
  for (const BasicBlock *Header : make_second_range(BackEdges))
    if (any_of(Header->phis(), [](const PHINode &Phi) { return Phi.getType()->isIntegerTy(1); })) {
      IRBuilder<> B(&*const_cast<BasicBlock *>(Header)->getFirstInsertionPt());
      PinOp::create(B, B.getVoidTy(), {})->setCannotDuplicate();
    }
}

void erasePins(Function &F) {
  for (PinOp *Pin : collect<PinOp>(F))
    Pin->eraseFromParent();
}

void Simplifier::tidy(Function &Kernel) {
  whileShrinking(Kernel, [&] {
    fold(Kernel);
    mergeEqualValues(Kernel);
    eraseDeadCode(Kernel);
    pinHeaders(Kernel);
    run(Kernel, SimplifyCFGPass());
    erasePins(Kernel);
  });
  for_each(collect<SwitchInst>(Kernel), expandSwitch);
  eraseDeadCode(Kernel);
  run(Kernel, UnifyFunctionExitNodesPass());
  run(Kernel, LoopSimplifyPass());
  // Clang's order depends on the level of optimisation.
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&Kernel))
    Kernel.splice(Kernel.end(), &Kernel, Block->getIterator());
}

void Simplifier::optimize(Function &F) {
  // Ownership reads these functions too, and for it integers wrap.
  for (Instruction &I : instructions(F))
    if (!isa<FPMathOperator>(I))
      I.dropPoisonGeneratingFlags();
  promote(F);
  run(F, SimplifyCFGPass());
  run(F, InstCombinePass());
  run(F, SimplifyCFGPass());
  run(F, InstCombinePass());
}

/// All trips of a loop that reads or writes a local variable at an address that changes from trip
/// to trip.
static unsigned tripsThroughArray(const Loop &L, ScalarEvolution &Evolution) {
  const unsigned Trips = Evolution.getSmallConstantMaxTripCount(&L);
  // A loop that tests first passes its header once more than its body.
  if (Trips == 0 || Trips > MaxUnrolledTrips + 1)
    return 0;
  for (BasicBlock *Block : L.blocks())
    for (Instruction &I : *Block) {
      if (!isa<LoadInst, StoreInst, MemIntrinsic>(I))
        continue;
      for (Value *Address : I.operand_values())
        if (Address->getType()->isPointerTy() &&
            isa<AllocaInst>(getUnderlyingObjectAggressive(Address)) &&
            !Evolution.isLoopInvariant(Evolution.getSCEV(Address), &L))
          return Trips;
    }
  return 0;
}

bool Simplifier::unroll(Function &F, CopyCount CopiesFor) {
  run(F, LoopSimplifyPass());
  run(F, LCSSAPass());
  LoopInfo &Loops = Analyses.getResult<LoopAnalysis>(F);
  ScalarEvolution &Evolution = Analyses.getResult<ScalarEvolutionAnalysis>(F);
  bool Unrolled = false;
  // Inner loops come first, and unrolling one leaves those still to come as they are.
  const SmallVector<Loop *, 4> Preorder = Loops.getLoopsInPreorder();
  for (Loop *L : reverse(Preorder)) {
    const unsigned Copies = CopiesFor(*L, Evolution);
    size_t Size = 0;
    for (const BasicBlock *Block : L->blocks())
      Size += Block->size();
    if (Copies == 0 || F.getInstructionCount() + (Size * Copies) > MaxUnrolledInstructions)
      continue;
    Unrolled |= UnrollLoop(L, {.Count = Copies, .Force = true}, &Loops, &Evolution,
                           &Analyses.getResult<DominatorTreeAnalysis>(F),
                           &Analyses.getResult<AssumptionAnalysis>(F),
                           &Analyses.getResult<TargetIRAnalysis>(F), nullptr,
                           /*PreserveLCSSA=*/true) != LoopUnrollResult::Unmodified;
  }
  Analyses.clear();
  fold(F);
  return Unrolled;
}

bool Simplifier::unrollLoopOverArray(Function &F) {
  return any_of(F.getEntryBlock(), IsaPred<AllocaInst>) && unroll(F, tripsThroughArray);
}

/// All trips of a loop with a product that it cannot reach twice, or of a very short one over
/// scalars, whose copies tell the proof more than it can learn of a loop.
static unsigned tripsOfTrivialLoop(const Loop &L, ScalarEvolution &Evolution) {
  constexpr unsigned MostScalarTrips = 4;
  const unsigned Trips = Evolution.getSmallConstantMaxTripCount(&L);
  const bool TestsFirst = L.isLoopExiting(L.getHeader()) && !L.isRotatedForm();
  const auto Has = [&](auto Predicate) {
    return any_of(L.blocks(), [&](const BasicBlock *Block) { return any_of(*Block, Predicate); });
  };
  const bool IsScalar =
      L.isInnermost() && !Has([](const Instruction &I) { return isa<TileOp>(I) || isTile(&I); });
  const unsigned Most = IsScalar ? MostScalarTrips : Has(IsaPred<MmaOp>) ? 1 : 0;
  return Most != 0 && Trips <= Most + (TestsFirst ? 1 : 0) ? Trips : 0;
}

bool Simplifier::unrollTrivialLoops(Function &Kernel) { return unroll(Kernel, tripsOfTrivialLoop); }

} // namespace tilec
