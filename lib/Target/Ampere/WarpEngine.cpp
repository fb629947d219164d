//===- WarpEngine.cpp - Products with mma.sync ----------------------------===//

#include "Lower/Operations.h"
#include "Target/Fragments.h"

using namespace llvm;

namespace tilec {

/// The part of the intrinsic's name that gives the types.
static std::string typeSuffix(Format A, Format B) {
  if (A == Format::F16)
    return "f32.f32";
  if (A == Format::E4M3 || A == Format::E5M2)
    return ("f32." + ptxName(A) + "." + ptxName(B) + ".f32").str();
  return (A == B ? ptxName(A) : ptxName(A) + "." + ptxName(B)).str();
}

namespace {
/// Each warp multiplies 16 x 8 pieces, with both factors in its registers.
class WarpEngine final : public Engine {
  StringRef name() const override { return "mma.sync"; }

  bool accepts(const MmaOp &Product, const Target &Machine, unsigned) const override {
    const Format A = Product.format(0);
    if (A == Format::E4M3 || A == Format::E5M2)
      return Machine.Sm >= 89 && !Product.isScaled();
    return is_contained({Format::F16, Format::BF16, Format::TF32, Format::S8, Format::U8}, A) &&
           !Product.isScaled();
  }

  std::array<unsigned, 3> granule(const MmaOp &Product) const override {
    return {16, 16, stepDepth(Product)};
  }

  Layout accumulator(const MmaOp &Product, unsigned Warps, bool WholeRows) const override {
    const ArrayRef<unsigned> Extents = shapeOf(&Product);
    Layout Sum = sumLanes();
    auto Split = [&](unsigned Axis) { return Sum.split(Axis, Extents[Axis], Axis == 0 ? 16 : 8); };
    // A square share for each warp loads the least.
    for (unsigned Left = Warps; Left > 1; Left /= 2) {
      auto Share = [&](unsigned Axis) { return Extents[Axis] >> popcount(Sum.warps().mask(Axis)); };
      const unsigned First = WholeRows || Share(0) >= Share(1) ? 0 : 1;
      if (!Split(First) && !Split(1 - First))
        Sum.Bits.emplace_back();
    }
    return Sum;
  }

  std::optional<Layout> registerFactor(const MmaOp &Product, const Layout &Sum) const override {
    return factorLayout(Product, 0, Sum);
  }

  SharedType *sharedFactor(const TileType *Factor, unsigned, unsigned Inner) const override {
    return SharedType::swizzled(Factor, Inner);
  }

  Fragment multiply(Emitter &E, const MmaOp &Product) const override {
    Fragment Sum = E.fragment(Product.accumulator());
    const unsigned Step = stepDepth(Product), PerWord = Step / 8;
    Function *Instruction = Intrinsic::getOrInsertDeclaration(
        E.GetInsertBlock()->getModule(),
        Intrinsic::lookupIntrinsicID(("llvm.nvvm.mma.m16n8k" + Twine(Step) + ".row.col." +
                                      typeSuffix(Product.format(0), Product.format(1)))
                                         .str()));

    for (unsigned Depth = 0; Depth < shapeOf(Product.a())[1]; Depth += Step) {
      const bool InRegisters = isTile(Product.a());
      const Fragment A =
          InRegisters ? E.fragment(Product.a()) : readStep(E, Product, 0, Sum, Depth);
      const Fragment B = readStep(E, Product, 1, Sum, Depth);
      for (const Point &Corner : Sum.Points) {
        if (Corner[0] % 16 != 0 || Corner[1] % 8 != 0)
          continue;
        SmallVector<Value *> Arguments = wordsOfA(E, A, Corner[0], InRegisters ? Depth : 0);
        for (const unsigned Half : {0U, Step / 2})
          append_range(Arguments, E.pack(B.run({Half, Corner[1]}, 0, PerWord)));
        const SmallVector<Point> Registers = sumRegisters(Corner[0], Corner[1], 8);
        for (const Point &Register : Registers)
          Arguments.push_back(Sum.at(Register));
        for (auto [Argument, Parameter] : zip(Arguments, Instruction->args()))
          Argument = E.CreateBitCast(Argument, Parameter.getType());
        Value *Result = E.CreateCall(Instruction, Arguments);
        for (const auto [Index, Register] : enumerate(Registers))
          Sum.at(Register) = E.CreateExtractValue(Result, Index);
      }
    }
    return Sum;
  }

  /// One step's part of a factor, from shared memory.
  static Fragment readStep(Emitter &E, const MmaOp &Product, unsigned Side, const Fragment &Sum,
                           unsigned Depth) {
    Shape Extents = Sum.Extents;
    Point Start(2);
    Extents[1 - Side] = stepDepth(Product);
    Start[1 - Side] = Depth;
    Fragment Part(factorLayout(Product, Side, Sum.Held), Extents);
    readShared(E, E.SharedTiles.at(Product.operand(Side)), Part, Start);
    return Part;
  }
};
} // namespace

const Engine &warpEngine() {
  static const WarpEngine Instance;
  return Instance;
}

} // namespace tilec
