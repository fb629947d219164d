//===- Ownership.cpp - Proves that blocks keep to their own ---------------===//
//
// A launch makes sure that a written view overlaps no other, and that its indices name different
// memory. So a race needs two accesses to one view at one index, and the stage asks about each such
// pair. It asks again across views, to learn which of them a launch may let be identical.
//
//   Subject      what blocks agree on; the rules for partitions
//   Reader       IR to terms over the integers
//   Encoder      terms to polynomials
//   Prover       poses each question, to Algebra, then to the Witness search, then to the Solver
//   Collision    the part of that which lib/Threads shares: accesses as terms, and the attempts
//   Remedy       guesses at a requirement that would mend a failed proof
//   Conditions   what the proofs assumed, as launch checks
//
//===----------------------------------------------------------------------===//

#include "Ownership/Ownership.h"
#include "Analysis/Elements.h"
#include "IR/CollectiveOps.h"
#include "IR/Diagnostics.h"
#include "IR/Kernel.h"
#include "Ownership/Chain.h"
#include "Ownership/Conditions.h"
#include "Ownership/Remedy.h"
#include "Ownership/Report.h"
#include "Ownership/Witness.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace tilec::ownership {

/// Each costs a search, and the first are the ones that get read.
static constexpr unsigned MostFailures = 6;
/// The steps for all remedies of a kernel, and what reading it again for one counts as.
static constexpr int64_t RemedySteps = 6'000'000, TrialSteps = 60'000;

static bool isUnchecked(const AccessOp *Access) { return Access->owner() == Owner::Unchecked; }

static bool isAtomicInGrid(const AccessOp *Access) {
  const auto *Atomic = dyn_cast<AtomicOp>(Access);
  return Atomic && Atomic->scope() != MemoryScope::Block;
}

/// Whether it would be a race for the two to meet in different blocks.
static bool conflict(const AccessOp *A, const AccessOp *B) {
  return (A->writes() || B->writes()) && !(isAtomicInGrid(A) && isAtomicInGrid(B));
}

/// Each block counts itself in. The last of a group clears the count for the next launch.
static void expandHandOff(LastBlockOp &Op) {
  IRBuilder<> B(&Op);
  Value *Group = B.getInt64(0), *Members = B.getInt64(1);
  for (const unsigned Axis : {0, 1, 2}) {
    const auto Widen = [&](Value *V) { return B.CreateZExt(V, B.getInt64Ty()); };
    Value *Blocks = Widen(NumBlocksOp::create(B, B.getInt32Ty(), B.getInt32(Axis)));
    if (Op.spans(Axis))
      Members = B.CreateMul(Members, Blocks);
    else
      Group = B.CreateAdd(B.CreateMul(Group, Blocks),
                          Widen(BidOp::create(B, B.getInt32Ty(), B.getInt32(Axis))));
  }
  Value *End = ExtentOp::create(B, B.getInt64Ty(), {Op.view(), B.getInt32(0)});
  const OperandBundleDef Place = AccessAxis{-1, B.getInt64(0), End, Group}.bundle();
  const auto Immediate = [&](auto Choice) { return B.getInt32(static_cast<unsigned>(Choice)); };
  Value *Before = AtomicOp::create(
      B, B.getInt64Ty(),
      {Op.view(), Immediate(Owner::Atomic), B.getInt64(1), B.getTrue(), Immediate(AtomicKind::Add),
       Immediate(MemoryOrder::AcquireRelease), Immediate(MemoryScope::Device)},
      Place);
  Value *Last = B.CreateICmpEQ(B.CreateAdd(Before, B.getInt64(1)), Members);
  StoreOp::create(B, B.getVoidTy(), {Op.view(), Immediate(Owner::Disjoint), B.getInt64(0), Last},
                  Place);
  Op.replaceAllUsesWith(Last);
  Op.eraseFromParent();
}

namespace {
class Stage {
public:
  Stage(Subject &S, bool ChecksMore)
      : S(S), R(S), Prove(R), Write(R), ByView(S.Record.Arguments.size()) {
    R.ChecksMore = ChecksMore;
    for (AccessOp *Access : S.Accesses)
      ByView[Access->view()->argument()].push_back(Access);
  }

  /// Asks all the questions. `Wanted` gives one more requirement, as if the kernel had it.
  Findings prove(function_ref<const Term *(Terms &)> Wanted = nullptr);
  /// After no findings.
  void rewrite();
  /// After some: whether more launch checks might mend them.
  bool couldCheckMore() const {
    return R.CouldCheckMore && FirstFailed &&
           none_of(Found, [](const Finding &F) { return F.Kind == Fault::Race; });
  }
  /// After some: a requirement with which there would be none.
  std::optional<Requirement> findRemedy();

private:
  void ask(const Question &Q);
  void proveView(ArrayRef<AccessOp *> Accesses);
  std::optional<Sharing> share(unsigned First, unsigned Second, Grounds &On);
  void writeChecks();
  bool mayChangeOwners(const Loop &Pieces);

  Subject &S;
  Reading R;
  Prover Prove;
  ConditionWriter Write;
  std::vector<SmallVector<AccessOp *>> ByView;
  Grounds Always;
  /// The steps of counters that proofs took to stop at the largest value.
  SmallSetVector<Instruction *, 4> Saturating;
  Findings Found;
  unsigned Failures = 0;
  std::optional<Question> FirstFailed;
  /// Whether it only tries a remedy, and stops at the first failure.
  bool IsTrial = false;
};
} // namespace

void Stage::ask(const Question &Q) {
  const auto Covers = [&](const Finding &F) {
    const auto Has = [&](const Instruction *I) { return I == F.At || I == F.Other; };
    return F.Kind == Fault::Race && (Has(Q.A) || Has(Q.B));
  };
  // Once the kernel has failed, it is only worth a quick look for more races.
  const bool Persists = Failures == 0;
  if (Failures >= (IsTrial ? 1 : MostFailures) || any_of(Found, Covers))
    return;
  // A wrong guess mostly leaves a race, which is quicker to find than to fail to refute.
  if (Prove.prove(Q, Always, Persists && !IsTrial))
    return;
  if (IsTrial) {
    if (Prove.investigate(Q, Always, /*Persists=*/false)->Example ||
        !Prove.prove(Q, Always, /*Persists=*/true)) {
      Found.push_back({Fault::Unproved});
      ++Failures;
    }
    return;
  }
  std::optional<Finding> F = Prove.investigate(Q, Always, Persists);
  Failures += F ? 1 : 0;
  if (F && !FirstFailed)
    FirstFailed = Q;
  if (F && (Persists || F->Kind == Fault::Race))
    Found.push_back(std::move(*F));
}

void Stage::proveView(ArrayRef<AccessOp *> Accesses) {
  for (const auto [I, B] : enumerate(Accesses)) {
    if (isUnchecked(B))
      continue;
    for (AccessOp *A : reverse(Accesses.take_front(I + 1)))
      if (!isUnchecked(A) && conflict(A, B))
        ask(B->writes() ? Question{B, A} : Question{A, B});
    if (mayRepeat(*B))
      ask({B, B, Side::OtherElement});
  }
}

/// How a launch may let two views overlap. An opt-out on one says nothing about the other.
std::optional<Sharing> Stage::share(unsigned First, unsigned Second, Grounds &On) {
  const KernelArgument &X = S.Record.Arguments[First], &Y = S.Record.Arguments[Second];
  Sharing Result = {First, Second, /*Freely=*/true};
  for (AccessOp *A : ByView[First]) {
    for (AccessOp *B : ByView[Second]) {
      if ((!A->writes() && !B->writes()) || (isUnchecked(A) && isUnchecked(B)))
        continue;
      Result.Freely = false;
      if (X.Rank != Y.Rank || X.Bytes != Y.Bytes || A->view()->isList() != B->view()->isList() ||
          (conflict(A, B) && !Prove.prove({A, B}, On, /*Persists=*/false)))
        return std::nullopt;
    }
  }
  return Result;
}

void Stage::writeChecks() {
  LaunchChecks &Checks = S.Record.Checks;
  Checks.NeedsGrid = S.NeedsGrid;
  Write.addGrounds(Always, Checks.Conditions);
  if (S.HandOff)
    Write.addRoomForGroups(*S.HandOff);
  if (S.Chain)
    Write.addRoomForBlocks(*S.Chain);

  std::vector<std::pair<Sharing, Grounds>> Shared;
  for (const auto [Number, Accesses] : enumerate(ByView)) {
    if (Accesses.empty())
      continue;
    const unsigned View = Number;
    for (const ViewUse &Earlier : Checks.Views)
      if (Grounds On; Earlier.Written || S.Written[View])
        if (const std::optional<Sharing> How = share(Earlier.Argument, View, On))
          Shared.emplace_back(*How, std::move(On));
    const auto Checked = make_filter_range(Accesses, std::not_fn(isUnchecked));
    Checks.Views.push_back({View, S.Written[View],
                            any_of(Checked, [](const AccessOp *A) { return A->writes(); }) &&
                                !all_of(Checked, isAtomicInGrid),
                            any_of(Accesses, IsaPred<StoreOp>)});
  }

  // Proofs have taken some views for constant, and some instructions to wrap.
  for (const auto &Each : Shared) {
    Always.Terms.insert_range(Each.second.Terms);
    Always.Counters.insert_range(Each.second.Counters);
  }
  for (const unsigned View : Always.Counters)
    S.Trusted.set(View);
  for (const Term *X : Always.Terms) {
    if (X->Op == Operator::Load)
      S.Trusted.set(X->Value);
    if (const Value *Agreed = R.Trusting.lookup(X))
      S.trustSourcesOf(Agreed);
    for (Instruction *I : R.Wrapping.lookup(X))
      I->dropPoisonGeneratingFlags();
    Saturating.insert_range(R.Saturating.lookup(X));
  }
  for (auto &[How, On] : Shared) {
    if (S.Trusted[How.First] || S.Trusted[How.Second])
      continue;
    Write.addGrounds(On, How.Conditions);
    S.Record.MayAlias.emplace_back(How.First, How.Second);
    Checks.Shared.push_back(std::move(How));
  }
}

/// Whether the kernel cannot tell if a partition's pieces have other owners each time round the
/// loops about it. No block knows which it is or remembers its pieces, and no two rounds meet.
bool Stage::mayChangeOwners(const Loop &Pieces) {
  if (S.NeedsGrid || S.HandOff || Pieces.isOutermost() ||
      !hasSingleElement(Pieces.getHeader()->phis()))
    return false;
  Grounds On;
  for (AccessOp *A : S.Accesses)
    for (AccessOp *B : S.Accesses) {
      const unsigned First = A->view()->argument(), Second = B->view()->argument();
      const bool MayAlias =
          First == Second || is_contained(S.Record.MayAlias, std::pair(std::min(First, Second),
                                                                       std::max(First, Second)));
      if (!MayAlias || !A->writes() || (!Pieces.contains(A) && !Pieces.contains(B)) ||
          (isAtomicInGrid(A) && isAtomicInGrid(B) && A->use_empty() && B->use_empty() &&
           cast<AtomicOp>(A)->kind() == AtomicKind::Add &&
           cast<AtomicOp>(B)->kind() == AtomicKind::Add))
        continue;
      if (!Pieces.contains(A) || !Pieces.contains(B) || isUnchecked(A) || isUnchecked(B) ||
          !Prove.prove({A, B, Side::OtherBlock, Pieces.getParentLoop()}, On, /*Persists=*/false))
        return false;
    }
  // A choice of speed must not cost a launch another check.
  return all_of(On.Terms, [&](const Term *X) { return Always.Terms.contains(X); });
}

/// Passes `require(n % 8 == 0)` on to the back end, if every launch must meet it.
static void recordMultiples(RequireOp &Op) {
  using namespace PatternMatch;
  if (!Op.getParent()->isEntryBlock())
    return;
  for (Value *Condition : tilec::conjunctsOf(Op.condition())) {
    Value *Rest = nullptr, *Number = nullptr;
    const APInt *Divisor = nullptr;
    if (!match(Condition, m_SpecificICmp(ICmpInst::ICMP_EQ, m_Value(Rest), m_Zero())))
      continue;
    const bool IsMask = match(Rest, m_And(m_Value(Number), m_APInt(Divisor)));
    if (!IsMask && !match(Rest, m_IRem(m_Value(Number), m_APInt(Divisor))))
      continue;
    while (isa<SExtInst, ZExtInst, TruncInst>(Number))
      Number = cast<CastInst>(Number)->getOperand(0);
    const unsigned Bits = std::min(IsMask ? Divisor->countr_one() : Divisor->countr_zero(), 7U);
    if (auto *Given = dyn_cast<TileOp>(Number); isa<ArgOp, ExtentOp>(Number))
      MultipleOf.set(*Given, std::max(MultipleOf.of(*Given), 1U << Bits));
  }
}

void Stage::rewrite() {
  writeChecks();
  for (HasPieceOp *Test : collect<HasPieceOp>(S.Kernel))
    if (mayChangeOwners(*S.Flow.Loops.getLoopFor(Test->getParent())))
      Test->addFnAttr(Attribute::get(Test->getContext(), AnyOwnersAttribute));
  for (AccessOp *Access : S.Accesses) {
    if (isUnchecked(Access))
      continue;
    if (isa<AtomicOp>(Access))
      Access->setOwner(Owner::Atomic);
    else if (Prove.isOwnPiece(*Access))
      Access->setOwner(Owner::Piece);
    else if (Access->writes())
      Access->setOwner(Owner::Disjoint);
  }
  for (Instruction *Step : Saturating) {
    Step->replaceAllUsesWith(IRBuilder<>(Step).CreateBinaryIntrinsic(
        Intrinsic::sadd_sat, Step->getOperand(0), Step->getOperand(1)));
    Step->eraseFromParent();
  }
  for (RequireOp *Op : collect<RequireOp>(S.Kernel))
    recordMultiples(*Op);
  for (GuaranteeOp *Op : collect<GuaranteeOp>(S.Kernel))
    Op->replaceAllUsesWith(Op->result());
  for (TileOp *Op : collect<TileOp>(S.Kernel))
    if (isa<RequireOp, UniformOp, PromiseOp, GuaranteeOp>(Op))
      Op->eraseFromParent();
  if (S.HandOff)
    expandHandOff(*S.HandOff);
  if (S.Chain)
    expandChain(*S.Chain);
  writeRecord(S.Kernel, S.Record);
}

Findings Stage::prove(function_ref<const Term *(Terms &)> Wanted) {
  S.Record.Checks = {};
  S.Record.MayAlias.clear();
  for (RequireOp *Op : collect<RequireOp>(S.Kernel)) {
    if (const Term *Holds = Prove.require(*Op, Always))
      Write.addRequirement(Holds, *Op);
    else
      Found.push_back({Fault::VaryingRequire, Op});
  }
  if (Wanted)
    R.Requirements.push_back(Wanted(R.T));
  if (S.HandOff && !Prove.groupsAgree(*S.HandOff, Always))
    Found.push_back({Fault::VaryingHandOff, S.HandOff});
  if (!Found.empty())
    return Found;

  for (const ArrayRef<AccessOp *> Accesses : ByView)
    proveView(Accesses);
  return Found;
}

/// The same term of a launch, among other terms.
static const Term *copyOf(const Term *X, Terms &Into) {
  if (X->Op == Operator::Assume)
    return copyOf((*X)[0], Into);
  if (X->isConstant() || X->isInput())
    return X->isInput() ? Into.input(X->Op, X->Value, X->Axis, X->Bounds) : Into.constant(X->Value);
  return Into.make(X->Op, map_to_vector<4>(X->Operands, [&](auto *Y) { return copyOf(Y, Into); }));
}

std::optional<Requirement> Stage::findRemedy() {
  const Finding &First = Found.front();
  if (!FirstFailed)
    return std::nullopt;
  // A requirement that leaves the blocks nothing to do mends every kernel, so it comes last.
  const auto BestLaunch = [&](const Reading &With) {
    return WitnessSearch(S, *FirstFailed->A, *FirstFailed->B,
                         FirstFailed->Other == Side::OtherElement, With.Requirements)
        .bestLaunch();
  };
  const auto Wanted = std::max(BestLaunch(R), WitnessSearch::Launches::Idle);
  int64_t Budget = RemedySteps;
  TermSet Parts = Prove.partsOf(*FirstFailed);
  for (const Term *Given : R.Requirements)
    gather(Given, Parts);
  std::optional<Requirement> Drastic;
  for (const Term *Guess : suggestRequirements(R.T, Parts, S.Live, First.Example)) {
    std::optional<std::string> Text = spell(Guess, S.Record, "tile::");
    if (Budget <= 0 || !Text || Text->find('#') != std::string::npos)
      continue;
    // What the reader concludes depends on the requirements, so each trial starts afresh.
    Stage Trial(S, R.ChecksMore);
    Trial.IsTrial = true;
    Trial.R.Budget = std::min(Budget, RemedySteps / 4);
    Budget -= Trial.R.Budget + TrialSteps;
    const bool Mends = Trial.prove([&](Terms &T) { return copyOf(Guess, T); }).empty();
    Budget += Trial.R.Budget;
    const auto Best = Mends ? BestLaunch(Trial.R) : WitnessSearch::Launches::None;
    // Two blocks are a guess that tells nothing, unless an example shows that three are too many.
    const bool IsBlind = !First.Example && any_of(seq(3), [&](int Axis) {
      return Guess == R.T.atMost(R.T.blocks(Axis), R.T.constant(2));
    });
    if (Best >= Wanted && !IsBlind)
      return Requirement{*Text};
    if (Best != WitnessSearch::Launches::None && !Drastic && mentionsGrid(Guess))
      Drastic = {*Text, /*IsDrastic=*/true};
  }
  return Drastic;
}

} // namespace tilec::ownership

bool tilec::proveOwnership(Function &Kernel) {
  using namespace ownership;
  removeUnreachableBlocks(Kernel);
  Subject S(Kernel);
  for (const AccessOp *Access : make_filter_range(S.Accesses, isUnchecked))
    if (const KernelArgument &View = S.Record.Arguments[Access->view()->argument()];
        View.GuardedBy != Guard::Chain)
      remark(*Access, "unchecked access to '" + View.Name + "'");
  Findings Found = S.checkStructure();
  if (Found.empty()) {
    std::optional<Stage> Proof(std::in_place, S, /*ChecksMore=*/false);
    Found = Proof->prove();
    if (Proof->couldCheckMore())
      Found = Proof.emplace(S, /*ChecksMore=*/true).prove();
    if (Found.empty())
      Proof->rewrite();
    else
      Found.front().Remedy = Proof->findRemedy();
  }
  for (const Finding &F : Found)
    report(F, S);
  return Found.empty();
}
