//===- Diagnostics.cpp - Messages at the user's line ----------------------===//

#include "IR/Diagnostics.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/Function.h"

using namespace llvm;

namespace tilec {

const DILocation *userLocation(const Instruction &At) {
  const DILocation *Place = At.getDebugLoc();
  while (Place && Place->getInlinedAt() && Place->getFilename().contains("include/tile/"))
    Place = Place->getInlinedAt();
  return Place;
}

void error(const Instruction &At, const Twine &Message) {
  At.getContext().diagnose(
      DiagnosticInfoUnsupported(*At.getFunction(), Message, DebugLoc(userLocation(At))));
}

void note(const Instruction &At, const Twine &Message) { error(At, Message); }

void remark(const Instruction &At, const Twine &Message) {
  OptimizationRemark Remark("tile", "tile", DebugLoc(userLocation(At)), At.getParent());
  At.getContext().diagnose(Remark << Message.str());
}

} // namespace tilec
