//===- Copies.h - Arguments that a trial may overwrite ----------*- C++ -*-===//

#ifndef CLANG_TILE_TUNE_COPIES_H
#define CLANG_TILE_TUNE_COPIES_H

#include "Record/LaunchRecord.h"
#include "tile/tuner.h"

namespace tilec {

/// A launch's parameters, with each writable view moved to a copy of its memory. Views that share
/// memory with it move along, and all keep their strides and alignment, so a launch on the copies
/// gets the same verdict and the same variant.
class Copies {
public:
  /// Throws `tile::error` if they do not fit.
  Copies(const LaunchRecord &Record, const tile::detail::tuning_request &Request);

  /// Queues the copying of the originals' values.
  void refresh(tile::stream_t Stream) const;

  const void *const *parameters() const { return Parameters.data(); }

private:
  struct Region {
    const char *Original;
    char *Copy;
    size_t Bytes;
  };

  std::vector<Region> Regions;
  std::vector<void *> Parameters;
  /// What those two point into.
  std::vector<std::shared_ptr<void>> Memory;
};

} // namespace tilec

#endif // CLANG_TILE_TUNE_COPIES_H
