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

void polishEntries(Module &M) {
  for (Function &Entry : M)
    if (Entry.hasFnAttribute("tile-warps"))
      for (Instruction &I : make_early_inc_range(instructions(Entry)))
        widenInPlace(I);
}

} // namespace tilec
