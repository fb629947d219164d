//===- Memory.h - How long a tensor's memory lives ----------------*- C++ -*-===//

#ifndef CLANG_TILE_RUNTIME_GPU_MEMORY_H
#define CLANG_TILE_RUNTIME_GPU_MEMORY_H

#include "Record/LaunchRecord.h"
#include "Runtime/GPU/Driver.h"

namespace tilec {

bool isCapturing(cudaStream_t Stream);

/// If the stream is being captured, makes its graph an owner of each tensor that a view lies in.
void keepTensorsForCapture(cudaStream_t Stream, const LaunchRecord &Record,
                           const void *const *Parameters);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_GPU_MEMORY_H
