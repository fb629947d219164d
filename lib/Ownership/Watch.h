//===- Watch.h - The checked mode ---------------------------------*- C++ -*-===//

#ifndef CLANG_TILE_OWNERSHIP_WATCH_H
#define CLANG_TILE_OWNERSHIP_WATCH_H

namespace llvm {
class Module;
} // namespace llvm

namespace tilec {

/// In a module built with `TILE_CHECKED`, makes the kernels tell the runtime what they touch. On
/// the GPU they get one more argument, in which they log each access. On the CPU target the headers
/// report the elements, and this adds the source lines.
void watchAccesses(llvm::Module &M);

} // namespace tilec

#endif // CLANG_TILE_OWNERSHIP_WATCH_H
