//===- Indices.h - Gathers that walk along memory ---------------*- C++ -*-===//

#ifndef CLANG_TILE_ANALYSIS_INDICES_H
#define CLANG_TILE_ANALYSIS_INDICES_H

#include "IR/Ops.h"

#include <optional>

namespace tilec {

/// For a gather or a scatter of `base + arange`: the tile's axis along which it walks through the
/// view's last. This only chooses layouts. The code that moves vectors checks each run for itself.
std::optional<unsigned> consecutiveAxis(const AccessOp &Access);

/// How many neighbours along that axis may move at once, were the view aligned as its variant
/// allows.
unsigned consecutiveRun(const AccessOp &Access, unsigned Axis);

} // namespace tilec

#endif // CLANG_TILE_ANALYSIS_INDICES_H
