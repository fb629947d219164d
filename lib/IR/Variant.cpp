//===- Variant.cpp - What is attached to a variant of a kernel ------------===//

#include "IR/Variant.h"
#include "IR/Diagnostics.h"
#include "IR/Layout.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tilec {

SmallVector<unsigned> alignedViews(const Function &Variant) {
  SmallVector<unsigned> Views;
  for (const StringRef Item :
       split(Variant.getFnAttribute(AlignedAttribute).getValueAsString(), ','))
    if (unsigned View = 0; to_integer(Item, View))
      Views.push_back(View);
  return Views;
}

bool isForSplitSectors(const Function &Variant) { return Variant.hasFnAttribute(SplitAttribute); }

bool isRagged(const Function &Variant) { return Variant.hasFnAttribute(RaggedAttribute); }

unsigned longestRun(const Function &Variant, unsigned ElementBytes) {
  return std::min<unsigned>(perVector(ElementBytes),
                            Variant.getFnAttributeAsParsedInteger(RaggedAttribute, VectorBytes));
}

void explain(const Instruction &At, const Twine &Choice) {
  if (!At.getFunction()->hasFnAttribute(FallbackAttribute))
    remark(At, Choice);
}

void explainMissed(const Instruction &At, const Twine &Loss) {
  if (!At.getFunction()->hasFnAttribute(FallbackAttribute))
    missed(At, Loss);
}

bool refuseVariant(const Instruction &At, const Twine &Reason) {
  const bool IsGeneral = alignedViews(*At.getFunction()).empty();
  IsGeneral ? error(At, Reason) : explain(At, "there is no fast variant: " + Reason);
  return IsGeneral;
}

Function &originOf(Function &Variant) {
  return *Variant.getParent()->getFunction(
      Variant.getFnAttribute(OriginAttribute).getValueAsString());
}

} // namespace tilec
