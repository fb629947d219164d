//===- Target.h - What each target's runtime provides -------------*- C++ -*-===//
//
// Beside `tile::detail::launch`, `release` and `copy_to_host`, which the public headers declare.
// These functions throw `tile::error`.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RUNTIME_TARGET_H
#define CLANG_TILE_RUNTIME_TARGET_H

#include "Record/LaunchRecord.h"

namespace tilec {

/// The record of a kernel, which on the GPU is that of the current device's code.
const LaunchRecord &recordOf(void (*Kernel)());

/// Memory for a tensor, that starts as a copy of `Values`, or as zeros if that is null.
void *allocateBytes(size_t Bytes, const void *Values);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_TARGET_H
