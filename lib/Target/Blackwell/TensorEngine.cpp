//===- TensorEngine.cpp - Products with tcgen05.mma -----------------------===//

#include "Target/Blackwell/Descriptors.h"
#include "Target/Blackwell/TensorMemory.h"
#include "Target/Fragments.h"

#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/NVVMIntrinsicUtils.h"

using namespace llvm;

namespace tilec {

static constexpr unsigned GroupWarps = TensorLanes / WarpSize, MostColumns = 256;

namespace {
/// One thread multiplies 128 rows by up to 256 columns, from shared memory into tensor memory.
class TensorEngine final : public Engine {
  StringRef name() const override { return "tcgen05.mma"; }

  bool accepts(const MmaOp &Product, const Target &Machine, unsigned Warps) const override {
    const ArrayRef<unsigned> Extents = shapeOf(&Product);
    // Scales need columns too.
    const unsigned Room = Product.isScaled() ? TensorColumns - TensorLanes : TensorColumns;
    if (!Machine.hasTensorMemory() || Warps < GroupWarps || Extents[0] <= TensorLanes / 2 ||
        divideCeil(Extents[0], TensorLanes) * alignTo(Extents[1], granule(Product)[1]) > Room)
      return false;
    return Product.isScaled()
               ? hasNativeScales(Product)
               : !is_contained({Format::F32, Format::F64, Format::E2M1}, Product.format(0));
  }

  std::array<unsigned, 3> granule(const MmaOp &Product) const override {
    return {TensorLanes, Product.isScaled() ? 32U : 16U, stepDepth(Product)};
  }

  /// A thread has a row, as it has a lane of tensor memory.
  Layout accumulator(const MmaOp &Product, unsigned Warps, bool) const override {
    const ArrayRef<unsigned> Extents = shapeOf(&Product);
    Layout Sum;
    for (const unsigned Bit : seq(Log2_32(TensorLanes)))
      Sum.Bits.push_back({0, Bit});
    for (unsigned Groups = Warps / GroupWarps; Groups > 1; Groups /= 2)
      if (!Sum.split(0, Extents[0], TensorLanes) && !Sum.split(1, Extents[1], 8))
        Sum.Bits.emplace_back();
    return Sum;
  }

  std::optional<Layout> registerFactor(const MmaOp &, const Layout &) const override {
    return std::nullopt;
  }

  SharedType *sharedFactor(const TileType *Factor, unsigned Side, unsigned Inner) const override {
    return describableFactor(Factor, Side, Inner);
  }

  /// Every warp holds all the scales, to put them in its own quarter of the lanes.
  Layout scaleLayout(unsigned Side, const Layout &Sum) const override {
    Layout Scales;
    for (const unsigned Bit : seq(LaneBits))
      Scales.Bits.push_back({static_cast<int>(Side), Bit});
    Scales.Bits.resize(Sum.Bits.size());
    return Scales;
  }

  bool isAsynchronous() const override { return true; }

  Fragment multiply(Emitter &, const MmaOp &) const override {
    reportFatalUsageError("a product into tensor memory needs the schedule stage");
  }
};
} // namespace

const Engine &tensorEngine() {
  static const TensorEngine Instance;
  return Instance;
}

static nvvm::Tcgen05MMAKind kindOf(Format Operand) {
  using Kind = nvvm::Tcgen05MMAKind;
  if (Operand == Format::F16 || Operand == Format::BF16)
    return Kind::F16;
  if (Operand == Format::S8 || Operand == Format::U8)
    return Kind::I8;
  return Operand == Format::TF32 ? Kind::TF32 : Kind::F8F6F4;
}

static Intrinsic::ID scaledIntrinsic(const IssueOp &Issue) {
  if (Issue.format(0) != Format::E2M1)
    return Intrinsic::nvvm_tcgen05_mma_shared_mxf8f6f4_block_scale_block32;
  return Issue.scaleFormat() == Format::E8M0
             ? Intrinsic::nvvm_tcgen05_mma_shared_mxf4_block_scale_block32
             : Intrinsic::nvvm_tcgen05_mma_shared_mxf4nvf4_block_scale_block16;
}

void lowerIssue(Emitter &E, const IssueOp &Issue) {
  const TensorType *Sums = tensorType(Issue.accumulator());
  const unsigned Blocks = isPaired(*Issue.getFunction()) ? 2 : 1;
  const unsigned Step = stepDepth(Issue), Depth = shapeOf(Issue.a())[1];
  const SharedTile Factors[] = {E.SharedTiles.at(Issue.a()), E.SharedTiles.at(Issue.b())};
  const FactorDescriptor Fields[] = {{*Factors[0].Type, 0}, {*Factors[1].Type, 1}};
  auto Describe = [&](unsigned Side, const Point &Corner) {
    return describe(E, tensorCoreFields(Fields[Side]), E.sharedAt(Factors[Side].Offset),
                    Factors[Side].Type->offset(Corner));
  };
  auto Address = [&](const Value *Place, unsigned Along, unsigned Across) {
    return tensorAt(E, E.TensorTiles.at(Place), tensorType(Place)->column(Along, Across));
  };

  for (unsigned K = 0; K < Depth; K += Step)
    for (unsigned Row = 0; Row < Sums->shape()[0]; Row += TensorLanes)
      for (unsigned Column = 0; Column < Sums->shape()[1]; Column += MostColumns) {
        InstructionDescriptor Shape = {Blocks * TensorLanes,
                                       std::min(MostColumns, Sums->shape()[1] - Column),
                                       {Issue.format(0), Issue.format(1)},
                                       {Fields[0].Transposed, Fields[1].Transposed}};
        const unsigned Scale =
            Issue.isScaled() ? K * tensorType(Issue.scale(0))->shape()[1] / Depth : 0;
        if (Issue.isScaled()) {
          Shape.Scale = Issue.scaleFormat();
          Shape.ScaleByte = Scale % 4;
        }
        SmallVector<Value *> Arguments = {Address(Issue.accumulator(), Row, Column),
                                          Describe(0, {Row, K}), Describe(1, {K, Column}),
                                          E.getInt32(Shape.encode()),
                                          K == 0 ? Issue.adds() : E.getTrue()};
        if (Issue.isScaled())
          Arguments.append(
              {Address(Issue.scale(0), Row, Scale), Address(Issue.scale(1), Column, Scale)});
        else
          Arguments.push_back(E.getInt32(static_cast<unsigned>(kindOf(Issue.format(0)))));
        Arguments.append({E.getInt32(Blocks), E.getInt32(static_cast<unsigned>(
                                                  nvvm::Tcgen05CollectorUsageOp::DISCARD))});
        E.CreateIntrinsic(Issue.isScaled() ? scaledIntrinsic(Issue)
                                           : Intrinsic::nvvm_tcgen05_mma_shared,
                          Arguments);
      }
}

} // namespace tilec
