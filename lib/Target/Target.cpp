//===- Target.cpp - What a GPU offers -------------------------------------===//

#include "Target/Target.h"
#include "IR/TensorOps.h"

#include "llvm/IR/Function.h"

using namespace llvm;

namespace tilec {

static constexpr StringLiteral EngineAttribute = "engine";

/// Best first.
static SmallVector<const Engine *> engines() {
  return {&tensorEngine(), &warpgroupEngine(), &warpEngine(), &scalarEngine()};
}

Target Target::of(const Function &Kernel) {
  Target Machine;
  Machine.Name = Kernel.getFnAttribute("target-cpu").getValueAsString();
  StringRef Rest = Machine.Name;
  if (Rest.consume_front("sm_"))
    Rest.consumeInteger(10, Machine.Sm);
  Machine.IsSpecific = Rest == "a";
  return Machine;
}

unsigned Target::sharedBytes() const {
  if (Sm == 80 || Sm == 87)
    return 163 * 1024;
  return Sm >= 90 && Sm < 120 ? 227 * 1024 : 99 * 1024;
}

const Engine *Target::choose(const MmaOp &Product, unsigned Warps) const {
  for (const Engine *Candidate : engines())
    if (Candidate->accepts(Product, *this, Warps))
      return Candidate;
  return nullptr;
}

unsigned registerShare(unsigned Warps, unsigned Occupancy) {
  constexpr unsigned RegisterFile = 65536, Step = 8, HelperWarps = 4;
  return alignDown(RegisterFile / std::max(1U, Occupancy) / ((Warps + HelperWarps) * WarpSize),
                   Step);
}

const Engine &engineOf(const MmaOp &Product) {
  const StringRef Name = Product.getFnAttr(EngineAttribute).getValueAsString();
  for (const Engine *Candidate : engines())
    if (Candidate->name() == Name)
      return *Candidate;
  reportFatalUsageError("a product has no engine; the layout stage must run first");
}

void setEngine(MmaOp &Product, const Engine &Chosen) {
  Product.addFnAttr(Attribute::get(Product.getContext(), EngineAttribute, Chosen.name()));
}

bool isAsynchronousProduct(const Instruction &Op) {
  return isa<IssueOp>(Op) || (isa<MmaOp>(Op) && engineOf(cast<MmaOp>(Op)).isAsynchronous());
}

StringRef ptxName(Format Operand) {
  static constexpr StringLiteral Names[] = {"f16",  "bf16", "tf32", "f32",  "f64",  "e4m3",
                                            "e5m2", "s8",   "u8",   "e2m1", "ue8m0"};
  return Names[static_cast<unsigned>(Operand)];
}

} // namespace tilec
