//===- Checks.cpp - Whether a launch may run ------------------------------===//

#include "Runtime/Checks.h"

namespace tilec {

std::optional<std::string> whyRefused(const LaunchRecord &, const void *const *,
                                      const std::array<int64_t, 3> &) {
  // The record holds no checks yet.
  return std::nullopt;
}

} // namespace tilec
