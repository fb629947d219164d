//===- Polish.cpp - Last changes, once LLVM has optimised the entries -----===//

#include "Lower/Lower.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace PatternMatch;

namespace tilec {

/// The upper bf16 of a word becomes a float by one `and`. ptxas would move it down and up again.
static void widenInPlace(Instruction &I) {
  Value *Pair = nullptr;
  if (!I.getType()->isFloatTy() || !match(&I, m_FPExt(m_ExtractElt(m_Value(Pair), m_One()))) ||
      Pair->getType() != FixedVectorType::get(Type::getBFloatTy(I.getContext()), 2))
    return;
  IRBuilder<> B(&I);
  Value *Upper = B.CreateAnd(B.CreateBitCast(Pair, B.getInt32Ty()), 0xffff0000);
  I.replaceAllUsesWith(B.CreateBitCast(Upper, I.getType()));
  I.eraseFromParent();
}

/// LLVM 22 drops the guard of `n < 64 ? x << n : 0` because PTX's shifts clamp, but those see only
/// 32 bits of `n` (llvm-project pull request 201165). A mask changes no defined result, and hides
/// the pattern.
static void maskShift(Instruction &I) {
  if (I.isLogicalShift() && I.getType()->isIntegerTy(64) && !isa<Constant>(I.getOperand(1)))
    I.setOperand(1, IRBuilder<>(&I).CreateAnd(I.getOperand(1), 63));
}

void polishEntries(Module &M) {
  for (Function &Entry : M)
    if (Entry.hasFnAttribute("tile-warps"))
      for (Instruction &I : make_early_inc_range(instructions(Entry))) {
        maskShift(I);
        widenInPlace(I);
      }
}

} // namespace tilec
