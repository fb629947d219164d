//===- Body.h - Per-thread code for a whole kernel --------------*- C++ -*-===//

#ifndef CLANG_TILE_LOWER_BODY_H
#define CLANG_TILE_LOWER_BODY_H

#include "Lower/Emitter.h"
#include "Record/LaunchRecord.h"

namespace tilec {

/// Replaces every tile operation of an entry point, whose parameters are each argument of the
/// kernel and then the `GridParameter`.
void lowerBody(Emitter &E, llvm::Function &Entry, const LaunchRecord &Record);

} // namespace tilec

#endif // CLANG_TILE_LOWER_BODY_H
