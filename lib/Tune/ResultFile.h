//===- ResultFile.h - The tuner's file --------------------------*- C++ -*-===//
//
// docs/tuning.md defines the format. Every release must read every earlier version of it.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_TUNE_RESULTFILE_H
#define CLANG_TILE_TUNE_RESULTFILE_H

#include "Tune/Result.h"

#include <filesystem>

namespace tilec {

// Both throw `tile::error` for a file that they cannot use, and leave it as it is.

/// A missing or empty file has no results.
TuningResults readResults(const std::filesystem::path &File);

/// Keeps all else that the file holds by then. Readers see either the old file or the new.
void addResult(const std::filesystem::path &File, const TuningKey &Key, const Trials &Result);

} // namespace tilec

#endif // CLANG_TILE_TUNE_RESULTFILE_H
