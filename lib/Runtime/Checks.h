//===- Checks.h - Whether a launch may run ------------------------*- C++ -*-===//

#ifndef CLANG_TILE_RUNTIME_CHECKS_H
#define CLANG_TILE_RUNTIME_CHECKS_H

#include "Record/LaunchRecord.h"

#include <array>

namespace tilec {

/// Confirms what the kernel's proof assumed. `Parameters` has the address of each C++ parameter,
/// as for `cudaLaunchKernel`, and `Grid` is the grid that will run, with each size in [0, 2^31).
/// Returns nothing if the launch is safe, and otherwise why it is not, without the kernel's name.
std::optional<std::string> whyRefused(const LaunchRecord &Record, const void *const *Parameters,
                                      const std::array<int64_t, 3> &Grid);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_CHECKS_H
