//===- Passes.cpp - The stages as LLVM passes -----------------------------===//

#include "Driver/Passes.h"
#include "Driver/Pipeline.h"
#include "IR/Kernel.h"
#include "Lower/Lower.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

namespace tilec {

namespace {
struct TilePass : PassInfoMixin<TilePass> {
  using Body = std::function<void(Module &, ModuleAnalysisManager &)>;
  explicit TilePass(Body Run) : Run(std::move(Run)) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    Run(M, Analyses);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  Body Run;
};
} // namespace

void registerPasses(PassBuilder &Builder, const Stage *StopAfter, bool Quietly) {
  const TilePass Compile([=](Module &M, ModuleAnalysisManager &Analyses) {
    compile(M, Analyses, StopAfter);
    if (!StopAfter)
      return;
    if (!Quietly)
      outs() << M;
    for (Function *Kernel : kernelsOf(M))
      retireKernel(*Kernel);
  });
  Builder.registerPipelineStartEPCallback([Compile](ModulePassManager &Passes, OptimizationLevel) {
    Passes.addPass(TilePass(Compile));
  });
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        Passes.addPass(TilePass([](Module &M, ModuleAnalysisManager &) { polishEntries(M); }));
      });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        const Stage *Found = findStage(Name);
        if (Found)
          Passes.addPass(TilePass(Found->Run));
        return Found != nullptr;
      });
}

} // namespace tilec

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "clang-tile", LLVM_VERSION_STRING,
          [](PassBuilder &Builder) { tilec::registerPasses(Builder); }};
}
