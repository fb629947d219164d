//===- Variants.cpp - Copies of each kernel, for kinds of launch ----------===//

#include "Layout/Variants.h"
#include "Analysis/Accesses.h"
#include "Analysis/Indices.h"
#include "IR/CollectiveOps.h"
#include "IR/Diagnostics.h"
#include "IR/Kernel.h"
#include "IR/Variant.h"
#include "Layout/Assign.h"
#include "Target/Target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <set>

using namespace llvm;

namespace tilec {

/// The loads in the loops that have products of their own.
static SmallVector<LoadOp *> loadsBesideProducts(Function &Kernel) {
  const DominatorTree Dominators(Kernel);
  const LoopInfo Loops(Dominators);
  SmallPtrSet<const Loop *, 4> Multiplying;
  for (const MmaOp *Product : collect<MmaOp>(Kernel))
    if (const Loop *L = Loops.getLoopFor(Product->getParent()))
      Multiplying.insert(L);
  SmallVector<LoadOp *> Loads = collect<LoadOp>(Kernel);
  erase_if(Loads, [&](LoadOp *Load) {
    return !Multiplying.contains(Loops.getLoopFor(Load->getParent()));
  });
  return Loads;
}

static bool gainsByAlignment(const AccessOp &Access) {
  if (const std::optional<unsigned> Axis = consecutiveAxis(Access))
    return consecutiveRun(Access, *Axis) > 1 && !hasProducts(*Access.getFunction());
  return alignedRun(Access) > 1 || (isa<LoadOp>(Access) && alignsAsWindow(cast<LoadOp>(Access)));
}

/// The views that carry most of the traffic. A bias or a column of statistics is left free, so that
/// an odd one does not cost the kernel its fast variant.
static std::set<unsigned> viewsWorthAligning(Function &Kernel) {
  const SmallVector<AccessOp *> Accesses = collect<AccessOp>(Kernel);
  unsigned Largest = 0;
  for (const AccessOp *Access : Accesses)
    Largest = std::max(Largest, product_of(movedShape(*Access)));
  const SmallVector<LoadOp *> Beside = loadsBesideProducts(Kernel);
  std::set<unsigned> Views;
  for (const AccessOp *Access : Accesses) {
    const unsigned Size = product_of(movedShape(*Access));
    const bool IsLarge = Size >= 4 * WarpSize && Size >= Largest / 8;
    // `cp.async` moves no less than a word.
    const bool IsNarrowSideLoad = elementBytes(*Access) < 4 && is_contained(Beside, Access);
    if (gainsByAlignment(*Access) &&
        (IsLarge || becomesOperand(Access, MostOperandSteps) || IsNarrowSideLoad))
      Views.insert(Access->view()->argument());
  }
  return Views;
}

/// Whether blocks might share the factors of a large product, and no hint settles it.
static bool mightMulticast(Function &Kernel) {
  constexpr unsigned LeastSums = 128 * 128;
  return Target::of(Kernel).has(Feature::WarpgroupProducts) && Hints::of(Kernel).Cluster == 0 &&
         collect<HasPieceOp>(Kernel).size() == 1 &&
         any_of(collect<MmaOp>(Kernel),
                [](const MmaOp *Product) { return tileType(Product)->size() >= LeastSums; });
}

/// Whether a loop of products has a load that cannot run ahead only because a launch may pass its
/// view for one that is written too.
static bool gainsBySeparateViews(Function &Kernel) {
  const Aliasing Aliases(Kernel);
  const SmallVector<AccessOp *> Accesses = collect<AccessOp>(Kernel);
  return any_of(loadsBesideProducts(Kernel), [&](const LoadOp *Load) {
    return !Aliases.isConstant(*Load) && none_of(Accesses, [&](const AccessOp *Other) {
      return Other->writes() && Other->view() == Load->view();
    });
  });
}

/// Whether a kernel without products does so much with each element that loads hardly count.
static bool isBoundByArithmetic(Function &Kernel) {
  constexpr uint64_t MostStepsPerElement = 64;
  uint64_t Moved = 0, Steps = 0;
  for (const Instruction &I : instructions(Kernel))
    if (const auto *Access = dyn_cast<AccessOp>(&I))
      Moved += product_of(movedShape(*Access));
    else if (const auto *Map = dyn_cast<MapOp>(&I))
      Steps += product_of(shapeOf(Map)) * uint64_t{Map->function()->getInstructionCount() - 1};
  return Steps > MostStepsPerElement * Moved || any_of(instructions(Kernel), IsaPred<SortOp>);
}

/// Whether a kernel gets ragged variants for these views. Each costs time to compile, so there are
/// none where rows are unlikely to be odd, or it would matter little.
static bool gainsByRaggedRows(Function &Kernel, const std::set<unsigned> &Views) {
  const bool Multiplies = hasProducts(Kernel);
  if (Multiplies ? loadsBesideProducts(Kernel).empty() : isBoundByArithmetic(Kernel))
    return false;
  return any_of(collect<AccessOp>(Kernel), [&](const AccessOp *Access) {
    // An operand that takes its rows whole, as in attention, has a tile made to fit them.
    const bool TakesWholeRows = isa<Constant>(Access->axis(Access->rank() - 1).Offset);
    return Views.contains(Access->view()->argument()) && !(Multiplies && TakesWholeRows) &&
           mayEndWithin(*Access, perVector(elementBytes(*Access)));
  });
}

static std::string listOf(const std::set<unsigned> &Views) {
  return join(map_range(Views, [](unsigned View) { return utostr(View); }), ",");
}

static Function *addVariant(Function &Kernel, const Twine &Suffix) {
  ValueToValueMapTy Map;
  Function *Variant = CloneFunction(&Kernel, Map);
  Variant->setName(Kernel.getName() + "$" + Suffix);
  Variant->setComdat(nullptr);
  Variant->addFnAttr(OriginAttribute, Kernel.getName());
  return Variant;
}

/// Adds a ragged variant for each step of alignment in which the narrowest elements have runs.
static void addRaggedVariants(Function &Kernel, std::set<unsigned> Views, bool Separates) {
  if (!gainsByRaggedRows(Kernel, Views))
    return;
  // Only what a loop of products fetches ahead has to be aligned.
  if (hasProducts(Kernel)) {
    const SmallVector<LoadOp *> Beside = loadsBesideProducts(Kernel);
    std::erase_if(Views, [&](unsigned View) {
      return none_of(Beside, [&](const LoadOp *Load) { return Load->view()->argument() == View; });
    });
  }
  unsigned Narrowest = VectorBytes;
  for (const AccessOp *Access : collect<AccessOp>(Kernel))
    if (Views.contains(Access->view()->argument()))
      Narrowest = std::min(Narrowest, elementBytes(*Access));
  for (const unsigned Step : {16U, 8U, 4U}) {
    // Beside a product's sums, there are no registers for the addresses of so many narrow copies.
    if (Step <= Narrowest || (Step == 4 && hasProducts(Kernel)))
      break;
    Function *Ragged = addVariant(Kernel, "ragged" + Twine(Step));
    Ragged->addFnAttr(AlignedAttribute, listOf(Views));
    Ragged->addFnAttr(RaggedAttribute, utostr(Step / Narrowest));
    Ragged->addFnAttr(FallbackAttribute);
    if (Separates)
      Ragged->addFnAttr(SeparateAttribute);
  }
}

bool makeVariants(Function &Kernel) {
  const Instruction &Start = *Kernel.getEntryBlock().getTerminator();
  if (const Target Machine = Target::of(Kernel); !Machine.has(Feature::Baseline)) {
    error(Start, "tile kernels need --cuda-gpu-arch=sm_80 or later, not " + Machine.Name);
    return false;
  }
  for (const AccessOp *Access : collect<AccessOp>(Kernel))
    if (Access->writes() && Access->owner() == Owner::None) {
      error(*Access, "this write has no owner; the ownership stage must run first");
      return false;
    }

  const std::set<unsigned> Views = viewsWorthAligning(Kernel);
  const std::string Aligned = listOf(Views);
  if (!Views.empty() && mightMulticast(Kernel)) {
    Function *Paired = addVariant(Kernel, "paired");
    Paired->addFnAttr(AlignedAttribute, Aligned);
    Paired->addFnAttr("tile-cluster", "4");
    Paired->addFnAttr(SplitAttribute);
    Paired->addFnAttr(FallbackAttribute);
  }
  const bool Separates = !Views.empty() && gainsBySeparateViews(Kernel);
  if (Separates) {
    Function *Separate = addVariant(Kernel, "separate");
    Separate->addFnAttr(AlignedAttribute, Aligned);
    Separate->addFnAttr(SeparateAttribute);
  }
  if (!Views.empty()) {
    Function *Fast = addVariant(Kernel, "fast");
    Fast->addFnAttr(AlignedAttribute, Aligned);
    if (Separates)
      Fast->addFnAttr(FallbackAttribute);
  }
  addRaggedVariants(Kernel, Views, Separates);
  Function *General = addVariant(Kernel, "general");
  if (!Views.empty())
    General->addFnAttr(FallbackAttribute);
  retireKernel(Kernel);
  return true;
}

} // namespace tilec
