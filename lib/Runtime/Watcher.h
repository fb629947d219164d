//===- Watcher.h - The checked mode's race detector ---------------*- C++ -*-===//
//
// It is told of each element that a launch touches, in an order that agrees with the launch's
// releases and acquires. The CPU target tells it as blocks run. The GPU keeps a log for afterwards.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RUNTIME_WATCHER_H
#define CLANG_TILE_RUNTIME_WATCHER_H

#include "Record/Range.h"
#include "Runtime/Admission.h"

#include <functional>
#include <map>
#include <unordered_map>

namespace tilec {

/// One run of one access.
struct Event {
  /// Counted along x first.
  int64_t Block = 0;
  /// Tells it from the block's other events.
  uint32_t Number = 0;
  Effects Kind = Effects::Read;
  /// The file and line, if they are known.
  const char *Place = nullptr;
};

class Watcher {
public:
  Watcher(const LaunchRecord &Record, const void *const *Parameters, const GridSize &Grid);

  void see(const Event &E, uintptr_t Address);
  /// The first race; or else, if asked for, the elements that were never written.
  tile::status verdict() const;

private:
  /// For each block, how many of its releases are known to have happened.
  using Clock = std::map<int64_t, uint32_t>;
  struct Mark : Event {
    /// The releases that its block had made before.
    uint32_t Releases;
  };

  std::string describe(const Event &E) const;
  std::string elementAt(uintptr_t Address) const;
  std::string unwritten(const KernelArgument &Argument) const;

  const LaunchRecord &Record;
  const void *const *Parameters;
  GridSize Grid;
  std::vector<Range> Written;
  std::unordered_map<uintptr_t, std::vector<Mark>> Marks;
  std::unordered_map<int64_t, Clock> OfBlock;
  std::unordered_map<uintptr_t, Clock> OfFlag;
  std::string Race;
};

/// Runs a GPU kernel that keeps a log, waits for it, and reads the log. `Launch` gets the
/// parameters with the log among them, and sets the grid that it used.
tile::status
launchWithLog(const LaunchRecord &Record, const void *const *Parameters, tile::stream_t Stream,
              const std::function<tile::status(const void *const *, GridSize &)> &Launch);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_WATCHER_H
