//===- Lower.cpp - Entry points and their records -------------------------===//

#include "Lower/Lower.h"
#include "Analysis/Persistence.h"
#include "Host/Host.h"
#include "IR/Kernel.h"
#include "IR/TensorOps.h"
#include "IR/Variant.h"
#include "Lower/Body.h"
#include "Lower/Operations.h"
#include "Memory/Memory.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned TensorMapBytes = 128, TensorMapAlignment = 64;

/// Moves a variant's body into a function with the parameters that `KernelVariant` describes.
static Function *createEntry(Function &Variant, const LaunchRecord &Record,
                             const KernelVariant &Launch) {
  LLVMContext &Context = Variant.getContext();
  SmallVector<Type *> Parameters;
  for (const KernelArgument &Argument : Record.Arguments)
    Parameters.push_back(Argument.Rank ? static_cast<Type *>(ArrayType::get(
                                             Type::getInt64Ty(Context), 1 + 2 * Argument.Rank))
                                       : Type::getIntNTy(Context, 8 * Argument.Bytes));
  Parameters.push_back(ArrayType::get(Type::getInt32Ty(Context), sizeof(GridParameter) / 4));
  Parameters.append(Launch.TensorMaps.size(), PointerType::getUnqual(Context));

  Function *Entry = Function::Create(FunctionType::get(Type::getVoidTy(Context), Parameters, false),
                                     Variant.getLinkage(), "", Variant.getParent());
  Entry->takeName(&Variant);
  Entry->splice(Entry->begin(), &Variant);
  Entry->setSubprogram(Variant.getSubprogram());
  Entry->setCallingConv(CallingConv::PTX_Kernel);
  Entry->addFnAttrs(AttrBuilder(Context, Variant.getAttributes().getFnAttrs()));
  for (const Attribute::AttrKind Stale :
       {Attribute::OptimizeNone, Attribute::NoInline, Attribute::Memory, Attribute::NoSync})
    Entry->removeFnAttr(Stale);
  Entry->removeFnAttr(KernelAttribute);
  Entry->setConvergent();
  Entry->addFnAttr("nvvm.maxntid", utostr(Launch.Threads));
  // Besides the hint, this is what tells ptxas each thread's share, from which trading starts.
  if (const unsigned Blocks = Hints::of(Variant).Occupancy; Blocks || helperWarps(*Entry))
    Entry->addFnAttr("nvvm.minctasm", utostr(std::max(1U, Blocks)));
  if (Launch.Cluster > 1)
    Entry->addFnAttr("nvvm.cluster_dim", utostr(Launch.Cluster));
  for (Argument &Map : drop_begin(Entry->args(), Record.Arguments.size() + 1))
    Map.addAttrs(AttrBuilder(Context)
                     .addByValAttr(ArrayType::get(Type::getInt8Ty(Context), TensorMapBytes))
                     .addAlignmentAttr(TensorMapAlignment)
                     .addAttribute("nvvm.grid_constant"));
  Variant.eraseFromParent();
  return Entry;
}

static Function *lowerVariant(Function &Variant, LaunchRecord &Record) {
  KernelVariant &Launch = Record.Variants.emplace_back();
  Launch.Symbol = Variant.getName();
  Launch.Threads = blockThreads(Variant);
  const unsigned TicketBytes = any_of(instructions(Variant), IsaPred<TicketOp>) ? 8 : 0;
  Launch.SharedBytes = std::max(sharedBytes(Variant), TicketBytes);
  Launch.Cluster = clusterBlocks(Variant);
  // A block must have several pieces for a ring to run from one into the next.
  Launch.Persistent = helperWarps(Variant) != 0 || worksOutsidePieces(Variant) ||
                      (any_of(instructions(Variant), IsaPred<RingOp>) &&
                       none_of(instructions(Variant), IsaPred<MmaOp, IssueOp>));
  // Each block steps through a whole list, whatever its share of the pieces.
  Launch.Persistent |= any_of(Record.Partitions, [&](const PartitionHint &Partition) {
    return Record.Arguments[Partition.Argument].GuardedBy == Guard::List;
  });
  // Blocks that take over others' work need those others in the grid.
  Launch.Persistent &= none_of(instructions(Variant), IsaPred<StealOp>);
  if (const unsigned Columns = tensorColumns(Variant))
    Launch.MostResident = TensorColumns / Columns;
  Launch.WaitsForEarlierKernel = Target::of(Variant).hasCopyEngine();
  Launch.ForSplitSectors = isForSplitSectors(Variant);
  Launch.ForSeparateViews = Variant.hasFnAttribute(SeparateAttribute);
  for (const unsigned View : alignedViews(Variant)) {
    const KernelArgument &Argument = Record.Arguments[View];
    Launch.Aligned.push_back({View, Argument.Rank - 1,
                              longestRun(Variant, Argument.Bytes) * Argument.Bytes,
                              isRagged(Variant)});
  }
  SmallVector<std::pair<const AccessOp *, size_t>> MapOf;
  for (const AccessOp *Access : collect<AccessOp>(Variant))
    if (const std::optional<TensorMap> Map = tensorMapOf(*Access)) {
      MapOf.emplace_back(Access, find(Launch.TensorMaps, *Map) - Launch.TensorMaps.begin());
      if (MapOf.back().second == Launch.TensorMaps.size())
        Launch.TensorMaps.push_back(*Map);
    }

  Function *Entry = createEntry(Variant, Record, Launch);
  const bool UniformWarps = !MapOf.empty() || any_of(instructions(*Entry), isAsynchronousProduct);
  Emitter E(*Entry, Hints::of(*Entry).Warps, UniformWarps);
  for (const auto [Index, Argument] : enumerate(Record.Arguments))
    if (Argument.Rank)
      E.Views[Index] = Entry->getArg(Index);
  for (const auto [Access, Map] : MapOf)
    E.TensorMaps[Access] = Entry->getArg(Record.Arguments.size() + 1 + Map);
  lowerBody(E, *Entry, Record);
  // Clang does not verify in a release build, and broken IR would become wrong code.
  if (verifyFunction(*Entry, &errs()))
    reportFatalInternalError("clang-tile made invalid IR for " + Entry->getName());
  return Entry;
}

void lowerVariants(Module &M) {
  MapVector<Function *, LaunchRecord> Records;
  SmallVector<GlobalValue *> Entries;
  for (Function *Variant : kernelsOf(M)) {
    LaunchRecord &Record =
        Records.try_emplace(&originOf(*Variant), readRecord(*Variant)).first->second;
    Entries.push_back(lowerVariant(*Variant, Record));
  }
  for (const auto &[Kernel, Record] : Records)
    emitRecord(*Kernel, Record);
  // Nothing in the module refers to them: the runtime finds them by name.
  if (!Entries.empty())
    appendToCompilerUsed(M, Entries);
}

} // namespace tilec
