//===- Scalar.cpp - Exact products, without tensor cores ------------------===//

#include "Lower/Operations.h"

using namespace llvm;

namespace tilec {

namespace {
/// Multiplies factors that have the type of their sums, as a sum of outer products: one
/// multiply-add an element.
class ScalarEngine final : public Engine {
  StringRef name() const override { return "fma"; }

  bool accepts(const MmaOp &Product, const Target &, unsigned) const override {
    return is_contained({Format::F32, Format::F64}, Product.format(0));
  }

  std::array<unsigned, 3> granule(const MmaOp &) const override { return {1, 1, 1}; }

  Layout accumulator(const MmaOp &Product, unsigned Warps, bool) const override {
    return Layout::coalesced(shapeOf(&Product), 1,
                             VectorBytes / bytesOf(tileType(&Product)->element()), Warps);
  }

  std::optional<Layout> registerFactor(const MmaOp &, const Layout &) const override {
    return std::nullopt;
  }

  SharedType *sharedFactor(const TileType *Factor, unsigned, unsigned) const override {
    return SharedType::plain(Factor);
  }

  Fragment multiply(Emitter &E, const MmaOp &Product) const override {
    Fragment Sum = E.fragment(Product.accumulator());
    const unsigned Depth = shapeOf(Product.a())[1];
    E.repeat(Depth, Sum.Values, [&](Value *K) {
      // A column of a, and a row of b.
      Fragment Lines[2];
      for (const unsigned Side : {0, 1}) {
        const unsigned Along = 1 - Side;
        SharedTile Factor = E.SharedTiles.at(Product.operand(Side));
        Shape Line = Sum.Extents;
        Line[Along] = 1;
        Point Step(2);
        Step[Along] = 1;
        const unsigned Stride =
            Side == 0 ? bytesOf(Factor.Type->element()) : Factor.Type->offset(Step);
        Factor.Offset = E.plus(Factor.Offset, E.CreateMul(K, E.getInt32(Stride)));
        Lines[Side] = Fragment(Sum.Held.without(Along), Line);
        readShared(E, Factor, Lines[Side]);
      }
      for (auto [At, Element] : zip(Sum.Points, Sum.Values)) {
        Value *A = Lines[0].at({At[0], 0}), *B = Lines[1].at({0, At[1]});
        Element = Element->getType()->isIntegerTy() ? E.CreateAdd(E.CreateMul(A, B), Element)
                                                    : E.CreateFMA(A, B, Element);
      }
    });
    return Sum;
  }
};
} // namespace

const Engine &scalarEngine() {
  static const ScalarEngine Instance;
  return Instance;
}

} // namespace tilec
