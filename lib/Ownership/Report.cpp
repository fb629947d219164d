//===- Report.cpp - Findings in words -------------------------------------===//

#include "Ownership/Report.h"
#include "IR/Diagnostics.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace tilec::ownership {

std::string lineOf(const Instruction &At) {
  const DILocation *Place = userLocation(At);
  if (!Place)
    return "";
  return formatv("{0}:{1}", sys::path::filename(Place->getFilename()), Place->getLine());
}

static std::string listed(ArrayRef<int64_t> Numbers, StringRef Separator = ", ") {
  return join(map_range(Numbers, [](int64_t N) { return std::to_string(N); }), Separator);
}

/// Leaves out the axes after the last one that matters.
static ArrayRef<int64_t> usedAxes(const BlockIndex &Index, const Subject &S) {
  return ArrayRef(Index).take_front(S.Live[2] ? 3 : S.Live[1] ? 2 : 1);
}

static std::string blockName(const BlockIndex &Index, const Subject &S) {
  const ArrayRef<int64_t> Used = usedAxes(Index, S);
  return formatv(Used.size() == 1 ? "block {0}" : "block ({0})", listed(Used));
}

static StringRef verbOf(const AccessOp &Access) {
  return isa<AtomicOp>(Access) ? "atomically updates" : Access.writes() ? "writes" : "reads";
}

/// "a grid of 2 x 2 blocks, 'x' of 64 x 256, n = 3"
static std::string describe(const Sizes &Launch, const Subject &S) {
  SmallVector<std::string> Parts = {"a grid of " + listed(usedAxes(Launch.Grid, S), " x ")};
  const SmallVector<ArgOp *> Scalars = collect<ArgOp>(S.Kernel);
  for (const auto [Number, Argument, Values] : enumerate(S.Record.Arguments, Launch.Arguments)) {
    const auto *Scalar =
        find_if(Scalars, [&](const ArgOp *Op) { return Op->argument() == Number; });
    if (Argument.GuardedBy == Guard::List)
      Parts.push_back(formatv("'{0}' with {1} views of {2}", Argument.Name, Values[0],
                              listed(ArrayRef(Values).drop_front(), " x ")));
    else if (Argument.GuardedBy == Guard::Chain)
      continue;
    else if (Argument.Rank > 0)
      Parts.push_back(formatv("'{0}' of {1}", Argument.Name, listed(Values, " x ")));
    else if (Scalar == Scalars.end())
      continue;
    else if ((*Scalar)->getType()->isIntegerTy())
      Parts.push_back(formatv("{0} = {1}", Argument.Name, Values[0]));
    else if ((*Scalar)->getType()->isFloatTy())
      Parts.push_back(formatv("{0} = {1}", Argument.Name, bit_cast<float>(int32_t(Values[0]))));
    else if ((*Scalar)->getType()->isDoubleTy())
      Parts.push_back(formatv("{0} = {1}", Argument.Name, bit_cast<double>(Values[0])));
  }
  return join(Parts, ", ");
}

static void reportRace(const AccessOp &A, const AccessOp &B, const Witness &W, const Subject &S) {
  const std::string Element =
      formatv("{0}[{1}]", S.Record.Arguments[A.view()->argument()].Name, listed(W.Element));
  const std::string First = blockName(W.Blocks[0], S), Second = blockName(W.Blocks[1], S);
  if (W.Blocks[0] == W.Blocks[1]) {
    error(A, formatv("data race: in {0} this scatter writes {1} twice, with {2}", First, Element,
                     describe(W.Launch, S)));
    return;
  }
  error(A, formatv("data race: {0} {1} {2} and {3} {4} it{5}, with {6}", First, verbOf(A), Element,
                   Second, verbOf(B), verbOf(A) == verbOf(B) ? " too" : "", describe(W.Launch, S)));
  note(B, formatv("{0} {1} {2} here{3}", Second, verbOf(B), Element,
                  S.pieceAround(A) || S.pieceAround(B) ? "; any block may get any piece" : ""));
}

/// The ways out that apply to this doubt.
static std::string adviceFor(const Finding &F, const Subject &S) {
  const bool InScatter = F.Kind == Fault::UnprovedScatter;
  if (F.Remedy && !F.Remedy->IsDrastic)
    return "add the requirement below";
  if (isa_and_present<SumBeforeOp>(F.Unknown))
    return "send only counts that cannot be negative, and keep within that many places of "
           "sum_before";
  if (const auto *Atomic = dyn_cast_if_present<AtomicOp>(F.Unknown))
    return formatv("take tickets only by adding small positive amounts to elements of '{0}' that "
                   "surely exist, write it in no other way, and compute from them in int64_t",
                   S.Record.Arguments[Atomic->view()->argument()].Name);
  if (const auto *Load = dyn_cast_if_present<AccessOp>(F.Unknown)) {
    if (S.Promises.contains(Load->view()->argument()))
      return "show that blocks ask for different entries, by indices in int64_t that cannot wrap";
    return InScatter ? "use an atomic update such as tile::scatter_add, or take the places from a "
                       "tile::unique_indices"
                     : "use an atomic update such as tile::scatter_add, or take the places from a "
                       "tile::segments or a tile::unique_indices";
  }
  return InScatter ? "state what the sizes satisfy with tile::require, or use tile::scatter_add"
         : S.pieceAround(*F.At)
             ? "state what the sizes satisfy with tile::require, or keep to the piece"
             : "state what the sizes satisfy with tile::require, or use tile::partition";
}

static void reportUnproved(const Finding &F, const Subject &S) {
  const auto &A = cast<AccessOp>(*F.At), &B = cast<AccessOp>(*F.Other);
  const std::string &View = S.Record.Arguments[A.view()->argument()].Name;
  const std::string Claim =
      F.Kind == Fault::UnprovedScatter ? "this scatter names no element of '" + View + "' twice"
      : &A == &B                       ? "blocks write different elements of '" + View + "'"
                 : formatv("no block {0} the elements of '{1}' that another {2} here", verbOf(B),
                           View, verbOf(A));
  error(A, formatv("cannot prove that {0}; {1}, or opt out with tile::unchecked({2})", Claim,
                   adviceFor(F, S), View));
  if (&A != &B)
    note(B, "the other access is here");
  if (F.Unknown && (!F.Remedy || F.Remedy->IsDrastic))
    note(*F.Unknown, isa<AccessOp>(F.Unknown)
                         ? "which elements are touched depends on this value from memory"
                         : "which elements are touched depends on this value, which the "
                           "proof cannot follow");
}

static void reportFault(const Finding &F, const Subject &S) {
  switch (F.Kind) {
  case Fault::Race:
    return reportRace(cast<AccessOp>(*F.At), cast<AccessOp>(*F.Other), *F.Example, S);
  case Fault::Unproved:
  case Fault::UnprovedScatter:
    return reportUnproved(F, S);
  case Fault::Irreducible:
    return error(*F.At, "cannot prove anything of a kernel that jumps into the middle of a loop");
  case Fault::VaryingRequire:
    return error(*F.At, "a launch cannot check this requirement: it, and the branches and loops "
                        "around it, may only compare scalar arguments and do integer arithmetic on "
                        "them, on extents, on strides and on num_blocks");
  case Fault::VaryingView:
    return error(*F.At, "a partition's view must be the same in every block; to batch, partition "
                        "the whole view with a tile extent of 1 on that axis");
  case Fault::VaryingPartition:
    return error(*F.At, "every block must reach a partition's loop, or the pieces dealt to the "
                        "others would be skipped");
  case Fault::NestedPartition:
    error(*F.At, "partition loops cannot be nested");
    return note(*F.Other, "the outer loop is here");
  case Fault::PartitionLeftEarly:
    return error(*F.At, "a partition's loop cannot be left early, or the block's other pieces "
                        "would be skipped; use 'continue'");
  case Fault::RepeatedHandOff:
    return error(*F.At, "a kernel may call is_last only once, and not in a loop");
  case Fault::VaryingHandOff:
    return error(*F.At, "all blocks of a group must call is_last, or none of them");
  case Fault::VaryingJoin:
    return error(*F.At, "every block must join a chain, and only once, or later blocks could wait "
                        "for ever; join before any branch or loop");
  case Fault::LateSend:
    error(*F.At, "a block may send only once, and not after sum_before");
    return note(*F.Other, "it may have been here before");
  case Fault::StrayPiece:
    return error(*F.At, "a partition gives its pieces only to a range-based for loop");
  }
}

void report(const Finding &F, const Subject &S) {
  reportFault(F, S);
  if (F.Remedy)
    suggestFirstStatement(
        S.Kernel,
        F.Remedy->IsDrastic
            ? "with this requirement the kernel is proved, but few blocks may then have work"
            : "with this requirement, which each launch checks, the kernel is proved",
        "tile::require(" + F.Remedy->Condition + ");");
}

} // namespace tilec::ownership
