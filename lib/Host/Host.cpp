//===- Host.cpp - Joins kernels to the runtime ----------------------------===//

#include "Host/Host.h"
#include "IR/Kernel.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace tilec {

/// The metadata that `writeRecord` attaches.
static constexpr StringLiteral RecordMetadata = "tile.record";

/// The runtime has a twin of each form of `cudaLaunchKernel`. Returns whether there was a call.
static bool redirectLaunch(Function &Stub) {
  for (Instruction &I : instructions(Stub)) {
    auto *Call = dyn_cast<CallBase>(&I);
    const Function *Callee = Call ? Call->getCalledFunction() : nullptr;
    if (!Callee || !is_contained({"cudaLaunchKernel", "cudaLaunchKernel_ptsz"}, Callee->getName()))
      continue;
    Call->setCalledFunction(Stub.getParent()->getOrInsertFunction(
        ("__tile_" + Callee->getName()).str(), Callee->getFunctionType()));
    return true;
  }
  return false;
}

/// Clang names the stub of `add` as if it were `__device_stub__add`, so the symbol of the kernel
/// is the stub's without that prefix, and with a shorter length before the name.
static std::string plainName(StringRef Stub) {
  constexpr StringLiteral Prefix = "__device_stub__";
  const auto [Before, After] = Stub.split(Prefix);
  if (Before.empty())
    return After.str();

  // The digits may start with the end of a namespace's name, as in `2v218__device_stub__add`.
  // Walk the enclosing names to find where the length starts.
  StringRef Rest = Before;
  while (!Rest.empty()) {
    Rest = Rest.drop_until(isDigit);
    const size_t Start = Before.size() - Rest.size();
    size_t Length;
    if (Rest.consumeInteger(10, Length))
      break;
    if (Rest.empty())
      return (Before.take_front(Start) + Twine(Length - Prefix.size()) + After).str();
    Rest = Rest.substr(Length);
  }
  return "";
}

/// Objects from nvcc and g++ know nothing of Clang's stubs: they refer to the kernel's own symbol.
static void aliasUnderPlainName(Function &Stub) {
  const std::string Name = plainName(Stub.getName());
  if (Stub.hasLocalLinkage() || Name.empty() || Stub.getParent()->getNamedValue(Name))
    return;
  GlobalAlias *Alias = GlobalAlias::create(Name, &Stub);
  Alias->setVisibility(Stub.getVisibility());
  Alias->setDSOLocal(Stub.isDSOLocal());
}

static void registerKernels(Module &M, ArrayRef<Function *> Kernels) {
  IRBuilder<> B(M.getContext());
  Function *Constructor = Function::createWithDefaultAttr(
      FunctionType::get(B.getVoidTy(), false), GlobalValue::InternalLinkage,
      M.getDataLayout().getProgramAddressSpace(), "tile.register", &M);
  B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", Constructor));
  const FunctionCallee Register =
      M.getOrInsertFunction("__tile_register_kernel", B.getVoidTy(), B.getPtrTy(), B.getPtrTy());
  for (Function *Kernel : Kernels) {
    B.CreateCall(Register, {Kernel, B.CreateGlobalString(readRecord(*Kernel).toJson(), "record")});
    Kernel->setMetadata(RecordMetadata, nullptr);
    // Its address is its identity: it may not be merged with a kernel of other checks.
    Kernel->setUnnamedAddr(GlobalValue::UnnamedAddr::None);
  }
  B.CreateRetVoid();
  // Before any constructor of the program's, which may launch.
  appendToGlobalCtors(M, Constructor, /*Priority=*/100);
}

void connectHost(Module &M) {
  SmallVector<Function *> Stubs, Kernels;
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    if (F.hasFnAttribute(StubAttribute))
      Stubs.push_back(&F);
    else if (F.getMetadata(RecordMetadata))
      Kernels.push_back(&F);
  }

  for (Function *Stub : Stubs) {
    Stub->removeFnAttr(StubAttribute);
    if (!redirectLaunch(*Stub))
      M.getContext().emitError("tile kernels need the CUDA runtime's way of launching, but " +
                               Stub->getName() + " does not call cudaLaunchKernel");
    aliasUnderPlainName(*Stub);
  }
  if (!Kernels.empty())
    registerKernels(M, Kernels);
}

void emitRecord(Function &Kernel, const LaunchRecord &Record) {
  Module &M = *Kernel.getParent();
  Constant *Json = ConstantDataArray::getString(M.getContext(), Record.toJson());
  // Weak, because separately compiled device code may hold a template's kernel more than once.
  auto *Global =
      new GlobalVariable(M, Json->getType(), /*isConstant=*/true, GlobalValue::WeakODRLinkage, Json,
                         Kernel.getName() + StringRef(RecordSuffix), nullptr,
                         GlobalValue::NotThreadLocal, NVPTXAS::ADDRESS_SPACE_GLOBAL);
  appendToCompilerUsed(M, {Global});
}

} // namespace tilec
