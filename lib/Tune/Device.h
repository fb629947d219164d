//===- Device.h - What the tuner needs of a target --------------*- C++ -*-===//

#ifndef CLANG_TILE_TUNE_DEVICE_H
#define CLANG_TILE_TUNE_DEVICE_H

#include "tile/launch.h"

#include <functional>
#include <memory>

namespace tilec {

// All of these throw `tile::error`.

/// The model of the current GPU, or "CPU".
std::string deviceName();

/// Whether the stream records its work for later, instead of running it.
bool defersWork(tile::stream_t Stream);

void copyOnStream(void *To, const void *From, size_t Bytes, tile::stream_t Stream);

/// Gives the seconds that the work queued by a function takes.
using Stopwatch = std::function<double(const std::function<void()> &)>;
Stopwatch makeStopwatch(tile::stream_t Stream);

} // namespace tilec

#endif // CLANG_TILE_TUNE_DEVICE_H
