//===- Ops.h - Operations that go no further than ownership -------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_OPS_H
#define CLANG_TILE_OWNERSHIP_OPS_H

#include "IR/Ops.h"

namespace tilec {

/// void (scalar...): what locates a partition's view, and so must be the same in every block.
struct UniformOp : OpBase<UniformOp, Effect::Writes> {
  static constexpr llvm::StringLiteral Name = "uniform";
};

} // namespace tilec

#endif // CLANG_TILE_OWNERSHIP_OPS_H
