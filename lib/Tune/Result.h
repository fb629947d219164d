//===- Result.h - What is tuned, and what comes of it -----------*- C++ -*-===//

#ifndef CLANG_TILE_TUNE_RESULT_H
#define CLANG_TILE_TUNE_RESULT_H

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace tilec {

struct ViewShape {
  std::string Type;
  std::vector<int64_t> Extents, Strides;
  /// Whether its first element lies at a multiple of 16 bytes.
  bool Aligned = true;

  auto operator<=>(const ViewShape &) const = default;
};

/// Launches with equal keys share a result.
struct TuningKey {
  std::string Kernel, Gpu;
  std::vector<ViewShape> Views;
  std::set<std::string> Candidates;

  auto operator<=>(const TuningKey &) const = default;
};

struct Trial {
  /// The median time, unless the candidate was dropped.
  std::optional<double> Microseconds;
  std::string WhyDropped;
};

/// By the candidate's name.
using Trials = std::map<std::string, Trial>;
using TuningResults = std::map<TuningKey, Trials>;

} // namespace tilec

#endif // CLANG_TILE_TUNE_RESULT_H
