//===- Kernel.cpp - What is attached to a kernel's function ---------------===//

#include "IR/Kernel.h"

#include "llvm/IR/IRBuilder.h"

using namespace llvm;

namespace tilec {

static constexpr StringLiteral RecordKind = "tile.record";

SmallVector<Function *> kernelsOf(Module &M) {
  SmallVector<Function *> Kernels;
  for (Function &F : M)
    if (!F.isDeclaration() && F.hasFnAttribute(KernelAttribute))
      Kernels.push_back(&F);
  return Kernels;
}

LaunchRecord readRecord(const Function &Kernel) {
  const MDNode *Node = Kernel.getMetadata(RecordKind);
  if (!Node)
    return {};
  std::optional<LaunchRecord> Record =
      LaunchRecord::fromJson(cast<MDString>(Node->getOperand(0))->getString());
  if (!Record)
    reportFatalUsageError("the launch record of " + Kernel.getName() + " is malformed");
  return std::move(*Record);
}

void writeRecord(Function &Kernel, const LaunchRecord &Record) {
  LLVMContext &Context = Kernel.getContext();
  Kernel.setMetadata(RecordKind, MDNode::get(Context, MDString::get(Context, Record.toJson())));
}

void retireKernel(Function &Kernel) {
  Kernel.removeFnAttr(KernelAttribute);
  // This drops the blocks and the metadata but, unlike deleteBody, keeps the linkage.
  Kernel.dropAllReferences();
  IRBuilder<> B(BasicBlock::Create(Kernel.getContext(), "", &Kernel));
  B.CreateIntrinsic(Intrinsic::trap, {});
  B.CreateUnreachable();
}

Hints Hints::of(const Function &Kernel) {
  auto Read = [&](StringRef Name) -> unsigned {
    return Kernel.getFnAttributeAsParsedInteger(Name);
  };
  return {Read("tile-warps"), Read("tile-stages"), Read("tile-occupancy"), Read("tile-cluster")};
}

} // namespace tilec
