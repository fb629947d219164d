// What the examples share: random inputs, and a comparison with plain C++.
#pragma once

#include <tile/tile.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

/// Numbers from -1 to 1, which differ from call to call.
template <class T> std::vector<T> random_values(int count) {
  static unsigned state = 1;
  std::vector<T> values;
  for (int i = 0; i < count; ++i) {
    state = state * 1664525 + 1013904223;
    values.push_back(T(float(state >> 8) / (1 << 23) - 1));
  }
  return values;
}

inline void check(const tile::status &status) {
  if (!status.ok()) {
    std::printf("launch failed: %s\n", status.message().c_str());
    std::exit(1);
  }
}

/// Exits unless each element `i`, in row-major order, is near `expected(i)`. The tolerance is
/// relative above 1, and absolute below.
template <class T, int Rank, class F>
void expect(const char *name, const tile::tensor<T, Rank> &result, double tolerance, F expected) {
  const std::vector<T> values = result.to_host();
  for (int i = 0; i < int(values.size()); ++i) {
    const double got = float(values[i]), wanted = expected(i);
    if (!(std::abs(got - wanted) <= tolerance * std::fmax(1, std::abs(wanted)))) {
      std::printf("%s: element %d is %g, not %g\n", name, i, got, wanted);
      std::exit(1);
    }
  }
  std::printf("%s: %zu elements are right\n", name, values.size());
}
