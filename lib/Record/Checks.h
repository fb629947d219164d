//===- Checks.h - What a launch must satisfy ----------------------*- C++ -*-===//

#ifndef CLANG_TILE_RECORD_CHECKS_H
#define CLANG_TILE_RECORD_CHECKS_H

namespace tilec {

/// The facts that a kernel's proof assumed, and that only a launch can confirm.
struct LaunchChecks {
  /// Whether the kernel reads `bid` or `num_blocks`, so that its caller must name a grid.
  bool NeedsGrid = false;
};

} // namespace tilec

#endif // CLANG_TILE_RECORD_CHECKS_H
