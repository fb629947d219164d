//===- WarpEngine.cpp - Products with mma.sync ----------------------------===//

#include "Lower/Operations.h"
#include "Target/Fragments.h"

#include "llvm/Support/FormatVariadic.h"

using namespace llvm;

namespace tilec {

static std::string intrinsicName(const MmaOp &Product) {
  const Format A = Product.format(0), B = Product.format(1);
  const std::string Types = (ptxName(A) + "." + ptxName(B)).str();
  if (Product.isScaled()) {
    const bool IsPower = Product.scaleFormat() == Format::E8M0;
    const StringRef Kind = A != Format::E2M1 ? "k32.row.col.mxf8f6f4.scale.1x"
                           : IsPower         ? "k64.row.col.mxf4.scale.2x"
                                             : "k64.row.col.mxf4nvf4.scale.4x";
    return formatv("llvm.nvvm.mma.block.scale.m16n8{0}.f32.{1}.f32.{2}", Kind, Types,
                   IsPower ? "ue8m0" : "ue4m3");
  }
  const std::string Name = formatv("llvm.nvvm.mma.m16n8k{0}.row.col.", stepDepth(Product));
  if (A == Format::F16)
    return Name + "f32.f32";
  if (A == Format::E4M3 || A == Format::E5M2)
    return Name + "f32." + Types + ".f32";
  return Name + (A == B ? ptxName(A).str() : Types);
}

/// One step's scales for a register of the sums, and the selectors that go with them.
static void appendScales(Emitter &E, const MmaOp &Product, const Point &Corner, unsigned Depth,
                         SmallVectorImpl<Value *> &Arguments) {
  const unsigned Count =
      shapeOf(Product.scale(0))[1] * stepDepth(Product) / shapeOf(Product.a())[1];
  for (const unsigned Side : {0, 1}) {
    Point First = Corner;
    First[1 - Side] = Depth / stepDepth(Product) * Count;
    Value *Word = E.pack(E.fragment(Product.scale(Side)).run(First, 1 - Side, Count)).front();
    Arguments.append({E.CreateZExt(Word, E.getInt32Ty()), E.getInt16(0), E.getInt16(0)});
  }
}

namespace {
/// Each warp multiplies 16 x 8 pieces, with both factors in its registers.
class WarpEngine final : public Engine {
  StringRef name() const override { return "mma.sync"; }

  bool accepts(const MmaOp &Product, const Target &Machine, unsigned) const override {
    const Format A = Product.format(0);
    if (Product.isScaled())
      return Machine.Sm >= 120 && Machine.IsSpecific && hasNativeScales(Product);
    if (A == Format::E4M3 || A == Format::E5M2)
      return Machine.Sm >= 89;
    return is_contained({Format::F16, Format::BF16, Format::TF32, Format::S8, Format::U8}, A);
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

  /// Of each four lanes, the first two have a's rows 0 and 8, and the first has b's column.
  Layout scaleLayout(unsigned Side, const Layout &Sum) const override {
    const int Own = static_cast<int>(Side);
    Layout Scales = Sum.without(1 - Side);
    copy(ArrayRef<CoordinateBit>(
             {Side == 0 ? CoordinateBit{0, 3} : CoordinateBit(), {}, {Own, 0}, {Own, 1}, {Own, 2}}),
         Scales.Bits.begin());
    return Scales;
  }

  Fragment multiply(Emitter &E, const MmaOp &Product) const override {
    Fragment Sum = E.fragment(Product.accumulator());
    const unsigned Step = stepDepth(Product), PerWord = Step / 8;
    Function *Instruction = Intrinsic::getOrInsertDeclaration(
        E.GetInsertBlock()->getModule(), Intrinsic::lookupIntrinsicID(intrinsicName(Product)));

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
        if (Product.isScaled())
          appendScales(E, Product, Corner, Depth, Arguments);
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
