//===- Pipeline.cpp - The compiler, top to bottom -------------------------===//

#include "Driver/Pipeline.h"
#include "Host/Host.h"
#include "IR/Kernel.h"
#include "Ownership/Ownership.h"

using namespace llvm;

namespace tilec {

/// Makes a stage of a function that works on one kernel. It returns false after an error.
template <bool (*Run)(Function &)> static void eachKernel(Module &M, ModuleAnalysisManager &) {
  for (Function *Kernel : kernelsOf(M))
    if (!Run(*Kernel))
      retireKernel(*Kernel);
}

static bool printRecord(Function &Kernel) {
  outs() << readRecord(Kernel).toJson(/*Pretty=*/true) << '\n';
  return true;
}

void compile(Module &M, ModuleAnalysisManager &Analyses) {}

ArrayRef<Stage> stages() {
  static constexpr Stage All[] = {
      {"tile", compile},
      {"tile-ownership", eachKernel<proveOwnership>},
      {"tile-host", [](Module &M, ModuleAnalysisManager &) { connectHost(M); }},
      {"tile-print-record", eachKernel<printRecord>},
  };
  return All;
}

} // namespace tilec
