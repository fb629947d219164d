//===- Passes.cpp - The stages as LLVM passes -----------------------------===//

#include "Driver/Passes.h"
#include "Driver/Pipeline.h"

#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"

using namespace llvm;

namespace tilec {

namespace {
struct TilePass : PassInfoMixin<TilePass> {
  explicit TilePass(decltype(Stage::Run) Run) : Run(Run) {}

  PreservedAnalyses run(Module &M, ModuleAnalysisManager &Analyses) const {
    Run(M, Analyses);
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }

  decltype(Stage::Run) Run;
};
} // namespace

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(TilePass(compile)); });
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, ModulePassManager &Passes, ArrayRef<PassBuilder::PipelineElement>) {
        const Stage *Found = find_if(stages(), [&](const Stage &S) { return S.Name == Name; });
        if (Found != stages().end())
          Passes.addPass(TilePass(Found->Run));
        return Found != stages().end();
      });
}

} // namespace tilec

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "clang-tile", LLVM_VERSION_STRING, tilec::registerPasses};
}
