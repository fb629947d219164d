//===- Reader.cpp - Scalar arithmetic as terms ---------------------------===//

#include "Ownership/Reader.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace llvm;

namespace tilec::ownership {

/// Past this depth values are opaque, which bounds the stack.
static constexpr unsigned MostDepth = 400;

static Type *elementOf(const Value *V) { return isTile(V) ? tileType(V)->element() : V->getType(); }
static unsigned widthOf(const Value *V) { return elementOf(V)->getScalarSizeInBits(); }

Range Reader::rangeOf(const Value *V) {
  const unsigned Bits = widthOf(V);
  return Bits == 1 ? Range{0, 1} : Bits == 0 || Bits > 64 ? Range::all() : Range::ofSigned(Bits);
}

/// Whether terms can describe values of this type.
static bool isNumber(const Type *Element) {
  return Element->isFloatTy() || Element->isDoubleTy() ||
         (Element->isIntegerTy() && Element->getIntegerBitWidth() <= 64);
}

Reader::Reader(Reader &Caller, MapOp &Site, const TermList &At)
    : R(Caller.R), T(Caller.T),
      Flow(R.Flows.try_emplace(Site.function(), *Site.function()).first->second), Caller(&Caller),
      Site(&Site), SitePosition(At), Moment(Caller.Moment) {
  for (auto [Parameter, Input] : zip(Site.function()->args(), Site.inputs()))
    Known[{&Parameter, {}}] = Caller.bits(Input, At);
}

Reader::Reader(Reader &Caller, const Loop &L)
    : R(Caller.R), T(Caller.T), Flow(Caller.Flow), Caller(&Caller), Revisited(&L),
      Moment(T.newSymbol()) {}

Integer Reader::symbol(const void *Of, unsigned Part) {
  const auto [Entry, IsNew] = R.Symbols.try_emplace({Site, Of, Part, Moment});
  return IsNew ? Entry->second = T.newSymbol() : Entry->second;
}

Integer Reader::sharedSymbol(const void *Of, unsigned Part) {
  const SaveAndRestore<Integer> Timeless(Moment, 0);
  return symbol(Of, Part);
}

const Term *Reader::agreed(Agreement Level, const Value &Of, const Term *X) {
  if (Level == Agreement::IfUnaliased)
    R.Trusting.try_emplace(X, &Of);
  return X;
}

const Term *Reader::opaque(Instruction &I, const TermList &At, std::optional<Range> Bounds) {
  Instruction &InKernel = Site ? *Site : I;
  TermList Operands = Site ? SitePosition : At;
  const Agreement Level = R.S.onValue(&InKernel, InKernel.getParent());
  const Term *X = nullptr;
  // A value with bounds of its own is another term than the same value without.
  const unsigned Part = Bounds ? 1 : 0;
  if (Level == Agreement::Never) {
    X = T.datum(Operator::Variable, symbol(&I, Part), Bounds.value_or(rangeOf(&I)), Operands);
  } else {
    Operands.append((Site ? *Caller : *this).turnsDeciding(InKernel));
    X = agreed(
        Level, InKernel,
        T.datum(Operator::Unknown, sharedSymbol(&I, Part), Bounds.value_or(rangeOf(&I)), Operands));
  }
  R.Origin.try_emplace(X, &InKernel);
  return X;
}

const Term *Reader::overflowing(const Term *Exact, unsigned Bits, ArrayRef<Instruction *> Through) {
  const Range Ends = Range::ofSigned(Bits);
  const Term *X = T.asSigned(Exact, Bits);
  if (X == Exact || X->Op == Operator::Assume)
    return X;
  const auto Saturates = [&](Instruction *I) {
    // Every reader gets the same answer, however much of the budget is left.
    if (!R.CounterSteps.try_emplace(I, false).second)
      return R.CounterSteps[I];
    const bool Counts = isCounterStep(*I);
    return R.CounterSteps[I] = Counts;
  };
  if (none_of(Through, Saturates)) {
    append_range(R.Wrapping[X], Through);
    return X;
  }
  if (!all_of(Through, Saturates))
    return nullptr;
  X = T.min(Exact, T.constant(Ends.High));
  append_range(R.Saturating[X], Through);
  return Ends.contains(X->Bounds) ? X : T.assume(Assumption::Given, X, T.within(X, Ends));
}

const Term *Reader::bits(Value *V, const TermList &At) {
  if (!isTile(V) && !At.empty())
    return bits(V);
  if (const auto Found = Known.find({V, At}); Found != Known.end())
    return Found->second;
  if (const auto *C = dyn_cast<ConstantInt>(V); C && isNumber(C->getType()))
    return T.constant(C->getBitWidth() == 1 ? C->getZExtValue() : Integer{C->getSExtValue()});
  if (const auto *C = dyn_cast<ConstantFP>(V); C && isNumber(C->getType()))
    return T.constant(C->getValue().bitcastToAPInt().getSExtValue());
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return T.datum(Operator::Variable, T.newSymbol(), rangeOf(V), Site ? SitePosition : At);
  if (Revisited && !Revisited->contains(I))
    return Caller->bits(V, At);

  const SaveAndRestore Deeper(R.Depth, R.Depth + 1);
  const bool Readable = isNumber(elementOf(V)) && R.Depth < MostDepth;
  const Term *X = Readable ? read(*I, At) : nullptr;
  if (!X || X->Depth > MostDepth)
    X = opaque(*I, At);
  if (widthOf(V) == 1)
    X = T.modulo(X, 2);
  if (X->Op == Operator::Assume)
    R.Origin.try_emplace(X, Site ? Site : I);
  return Known.try_emplace({V, At}, X).first->second;
}

const Term *Reader::asSigned(Value *V, const TermList &At) {
  const Term *X = T.asSigned(bits(V, At), widthOf(V));
  if (const auto *I = dyn_cast<Instruction>(V); I && X->Op == Operator::Assume)
    R.Origin.try_emplace(X, Site ? Site : I);
  return X;
}

const Term *Reader::asUnsigned(Value *V, const TermList &At) {
  return T.asUnsigned(bits(V, At), widthOf(V));
}

const Term *Reader::read(Instruction &I, const TermList &At) {
  if (auto *Op = dyn_cast<TileOp>(&I))
    return isTile(Op) || isa<LoadOp, AtomicOp, TakeOp>(Op) ? readTile(*Op, At) : readScalarOp(*Op);
  if (auto *Phi = dyn_cast<PHINode>(&I)) {
    if (!Flow.Loops.isLoopHeader(I.getParent()))
      return readMerge(*Phi, At);
    const Term *Ticket = readCarriedTicket(*Phi);
    return Ticket ? Ticket : readRecurrence(*Phi, At);
  }
  if (isa<SelectInst>(I))
    return T.select(bits(I.getOperand(0)), bits(I.getOperand(1), At), bits(I.getOperand(2), At));

  const auto IsNumber = [](const Value *V) { return isNumber(V->getType()); };
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return all_of(Call->args(), IsNumber) ? readIntrinsic(*Call) : nullptr;
  if (!all_of(I.operands(), IsNumber))
    return nullptr;
  if (auto *Binary = dyn_cast<BinaryOperator>(&I))
    return I.isIntDivRem() ? readDivision(*Binary) : readBinary(*Binary);
  if (auto *Comparison = dyn_cast<CmpInst>(&I))
    return readComparison(*Comparison);
  switch (I.getOpcode()) {
  case Instruction::Trunc:
  case Instruction::Freeze:
    return bits(I.getOperand(0));
  case Instruction::SExt:
    return asSigned(I.getOperand(0));
  case Instruction::ZExt:
    return asUnsigned(I.getOperand(0));
  case Instruction::FPExt:
    return T.make(Operator::RealWiden, {bits(I.getOperand(0))});
  default:
    return nullptr;
  }
}

const Term *Reader::mayRun(Instruction &I) {
  // A loop's own conditions cannot be read while its steps are.
  BasicBlock *Block = I.getParent();
  for (const Loop *L : Opening)
    if (L->contains(Block))
      Block = L->getLoopPreheader();
  return Site ? T.constant(1) : reached(Block);
}

const Term *Reader::withinGuards(const Term *X, Instruction &User) {
  if (!X->FromData || X->Sample.High - X->Sample.Low < Huge)
    return X;
  const Term *Low = nullptr, *High = nullptr;
  for (const Term *Guard : conjunctsOf(mayRun(User))) {
    const bool IsStrict = !Guard->isNegation();
    const Term *Test = IsStrict ? Guard : (*Guard)[0];
    if (Test->Op != Operator::Less)
      continue;
    const Term *Lesser = (*Test)[IsStrict ? 0 : 1], *Greater = (*Test)[IsStrict ? 1 : 0];
    if (Greater == X && Lesser->Reach == Scope::Launch)
      Low = Lesser;
    if (Lesser == X && Greater->Reach == Scope::Launch)
      High = Greater;
  }
  return Low && High && R.mayCheckMore() ? T.min(T.max(X, Low), High) : X;
}

const Term *Reader::readSigned(BinaryOperator &I, Operator Op, const Term *Left,
                               const Term *Right) {
  const unsigned Bits = widthOf(&I);
  const Term *X = overflowing(T.make(Op, {Left, Right}), Bits, &I);
  if (!R.Wrapping.contains(X) ||
      (Op == Operator::Multiply && !Left->isConstant() && !Right->isConstant()))
    return X;
  // A chain of sums and constant factors need wrap only once.
  SmallVector<Instruction *> Through = {&I};
  for (const Term *Operand : {Left, Right})
    if (const auto Found = R.Wrapping.find(Operand); Found != R.Wrapping.end())
      Through.append(Found->second);
  const Term *Once =
      T.asSigned(T.make(Op, {Terms::unwrapped(Left, Bits), Terms::unwrapped(Right, Bits)}), Bits);
  sort(Through);
  Through.erase(llvm::unique(Through), Through.end());
  append_range(R.Wrapping[Once], Through);
  return Once;
}

const Term *Reader::readBinary(BinaryOperator &I) {
  Value *Left = I.getOperand(0), *Right = I.getOperand(1);
  const auto Power = [&] { return T.make(Operator::PowerOfTwo, {asUnsigned(Right)}); };
  const auto Bitwise = [&](Operator Op) { return T.make(Op, {bits(Left), bits(Right)}); };
  // Sums and products keep their low bits whatever overflows, so they wait for their reader to say
  // which number these spell. But LLVM may take `nsw` at its word, so that is settled here.
  const auto Ring = [&](Operator Op) {
    const bool Signed = I.hasNoSignedWrap();
    const auto Operand = [&](Value *V) { return Signed ? withinGuards(asSigned(V), I) : bits(V); };
    const Term *A = Operand(Left), *B = I.isShift() ? Power() : Operand(Right);
    return Signed ? readSigned(I, Op, A, B) : T.make(Op, {A, B});
  };
  switch (I.getOpcode()) {
  case Instruction::Add:
    return Ring(Operator::Add);
  case Instruction::Sub:
    return Ring(Operator::Subtract);
  case Instruction::Mul:
  case Instruction::Shl:
    return Ring(Operator::Multiply);
  case Instruction::AShr:
    return T.make(Operator::FloorDivide, {asSigned(Left), Power()});
  case Instruction::LShr:
    return T.make(Operator::FloorDivide, {asUnsigned(Left), Power()});
  case Instruction::And:
    return Bitwise(Operator::And);
  case Instruction::Or:
    return Bitwise(cast<PossiblyDisjointInst>(I).isDisjoint() ? Operator::Add : Operator::Or);
  case Instruction::Xor:
    return Bitwise(Operator::Xor);
  default:
    return nullptr;
  }
}

const Term *Reader::readDivision(BinaryOperator &I) {
  const unsigned Opcode = I.getOpcode();
  const bool Signed = Opcode == Instruction::SDiv || Opcode == Instruction::SRem;
  const auto Operand = [&](unsigned N) {
    return Signed ? asSigned(I.getOperand(N)) : asUnsigned(I.getOperand(N));
  };
  const Term *Dividend = Operand(0), *Divisor = Operand(1);
  if (Divisor->Reach == Scope::Launch && Divisor->Bounds.contains(0)) {
    Divisor =
        T.assume(Assumption::Divisor, Divisor, T.negate(T.both(mayRun(I), T.negate(Divisor))));
    R.Origin.try_emplace(Divisor, Site ? cast<Instruction>(Site) : &I);
  }
  const bool IsQuotient = Opcode == Instruction::SDiv || Opcode == Instruction::UDiv;
  return T.make(IsQuotient ? Operator::Divide : Operator::Remainder, {Dividend, Divisor});
}

const Term *Reader::readComparison(CmpInst &I) {
  const auto Operand = [&](unsigned N) {
    Value *V = I.getOperand(N);
    if (isa<FCmpInst>(I))
      return V->getType()->isFloatTy() ? T.make(Operator::RealWiden, {bits(V)}) : bits(V);
    return I.isUnsigned()                      ? asUnsigned(V)
           : widthOf(V) == 1 && I.isEquality() ? bits(V)
                                               : asSigned(V);
  };
  const Term *A = Operand(0), *B = Operand(1);
  const CmpInst::Predicate P = I.getPredicate();
  if (isa<FCmpInst>(I)) {
    // The predicate's bits stand for equal, greater, less and unordered.
    const Term *AtMost = T.make(Operator::RealAtMost, {A, B});
    const Term *AtLeast = T.make(Operator::RealAtMost, {B, A});
    const auto If = [&](unsigned Bit) { return T.constant((P & Bit) != 0 ? 1 : 0); };
    return T.select(AtMost, T.select(AtLeast, If(1), If(4)), T.select(AtLeast, If(2), If(8)));
  }
  if (I.isEquality())
    return P == CmpInst::ICMP_EQ ? T.equal(A, B) : T.negate(T.equal(A, B));
  if (ICmpInst::isGT(P) || ICmpInst::isGE(P))
    std::swap(A, B);
  return I.isStrictPredicate() ? T.less(A, B) : T.atMost(A, B);
}

const Term *Reader::readIntrinsic(IntrinsicInst &I) {
  if (const auto *Pick = dyn_cast<MinMaxIntrinsic>(&I)) {
    const auto Operand = [&](Value *V) { return Pick->isSigned() ? asSigned(V) : asUnsigned(V); };
    return T.make(Pick->isMin() ? Operator::Min : Operator::Max,
                  {Operand(Pick->getLHS()), Operand(Pick->getRHS())});
  }
  // A tile's index times its extent. Where a launch cannot rule out an overflow, it saturates.
  if (I.getIntrinsicID() == Intrinsic::smul_fix_sat) {
    const Term *Exact = T.multiply(asSigned(I.getArgOperand(0)), asSigned(I.getArgOperand(1)));
    const Term *X = T.asSigned(Exact, 64);
    return X == Exact || X->Op == Operator::Assume
               ? X
               : T.make(Operator::Min, {T.make(Operator::Max, {Exact, T.constant(INT64_MIN)}),
                                        T.constant(INT64_MAX)});
  }
  if (I.getIntrinsicID() == Intrinsic::abs) {
    const Term *X = asSigned(I.getArgOperand(0));
    return T.make(Operator::Max, {X, T.multiply(X, -1)});
  }
  return I.getIntrinsicID() == Intrinsic::expect ? bits(I.getArgOperand(0)) : nullptr;
}

const Term *Reader::pieceIndex(const HasPieceOp &Test, unsigned Axis) {
  if (Revisited && !Revisited->contains(&Test))
    return Caller->pieceIndex(Test, Axis);
  const Term *Last = T.add(asSigned(Test.partition()->count(Axis)), -1);
  const Term *Index = T.opaque(Operator::Variable, symbol(&Test, 1 + Axis), {0, INT64_MAX});
  return T.make(Operator::Between, {T.constant(0), Last, Index});
}

const Term *Reader::readScalarOp(TileOp &Op) {
  if (const auto *Argument = dyn_cast<ArgOp>(&Op))
    return T.input(Operator::Scalar, Argument->argument(), 0,
                   Range::ofSigned(std::max(widthOf(&Op), 8U)));
  if (const auto *Extent = dyn_cast<ExtentOp>(&Op))
    return T.extent(Extent->view()->argument(), Extent->axis());
  if (const auto *Stride = dyn_cast<StrideOp>(&Op))
    return T.input(Operator::Stride, Stride->view()->argument(), Stride->axis(), rangeOf(&Op));
  if (const auto *Entry = dyn_cast<EntryExtentOp>(&Op)) {
    const Term *Longest = T.extent(Entry->view()->argument(), Entry->axis());
    const Term *X = T.opaque(Operator::Unknown, sharedSymbol(Entry->view(), Entry->axis()),
                             Longest->Bounds, {asSigned(Entry->entry())});
    return T.assume(Assumption::Given, T.between(T.constant(0), Longest, X), T.atMost(X, Longest));
  }
  if (auto *Sum = dyn_cast<SumBeforeOp>(&Op))
    return readSumBefore(*Sum);
  if (const auto *Blocks = dyn_cast<NumBlocksOp>(&Op))
    return T.blocks(Blocks->axis());
  if (const auto *Bid = dyn_cast<BidOp>(&Op))
    return T.bid(Bid->axis());
  if (const auto *Index = dyn_cast<PieceIndexOp>(&Op))
    return pieceIndex(*R.S.pieceAround(Op), Index->axis());
  auto *Test = dyn_cast<HasPieceOp>(&Op);
  if (!Test)
    return nullptr;
  const Term *InRange = T.constant(1);
  for (const unsigned Axis : seq(Test->partition()->rank()))
    InRange =
        T.both(InRange, T.less(pieceIndex(*Test, Axis), asSigned(Test->partition()->count(Axis))));
  return T.both(InRange, T.opaque(Operator::Variable, symbol(Test), {0, 1}));
}

} // namespace tilec::ownership
