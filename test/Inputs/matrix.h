// Matrices for the tests of products: small integers, so that every sum is exact in any order.
#pragma once

#include <tile/tile.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

inline void launched(const char *name, const tile::status &status) {
  if (status.ok())
    return;
  std::printf("%s: %s\n", name, std::string(status.message()).c_str());
  std::exit(1);
}

/// A number from -2 to 2 that depends on all three arguments, with no short period.
inline int small(int seed, int row, int column) {
  unsigned x = seed * 0x9E3779B1U + row * 0x85EBCA77U + column * 0xC2B2AE3DU;
  x = (x ^ x >> 15) * 0x2C1B3C6DU;
  return static_cast<int>((x >> 20) % 5) - 2;
}

template <class T, class F> tile::tensor<T, 2> matrix(int rows, int columns, F at) {
  std::vector<T> values;
  for (int i = 0; i < rows * columns; ++i)
    values.push_back(static_cast<T>(static_cast<float>(at(i / columns, i % columns))));
  return {{rows, columns}, values};
}

template <class T> tile::tensor<T, 2> small_matrix(int seed, int rows, int columns) {
  return matrix<T>(rows, columns, [=](int i, int j) { return small(seed, i, j); });
}

/// An output in which an element that is never written shows.
template <class T> tile::tensor<T, 2> unwritten(int rows, int columns) {
  return matrix<T>(rows, columns, [](int, int) { return -12345; });
}

/// An element of `small_matrix(a, m, k) * transpose(small_matrix(b, n, k))`.
inline int small_product(int a, int b, int row, int column, int k) {
  int sum = 0;
  for (int x = 0; x < k; ++x)
    sum += small(a, row, x) * small(b, column, x);
  return sum;
}

/// Compares with `want(row, column)` as `T` would round it.
template <class T, class F>
void expect_matrix(const char *name, const tile::tensor<T, 2> &result, F want,
                   double tolerance = 0) {
  const std::vector<T> values = result.to_host();
  const int columns = static_cast<int>(result.extent(1));
  for (int i = 0; i < static_cast<int>(values.size()); ++i) {
    const double got = static_cast<float>(values[i]);
    const double wanted =
        static_cast<float>(static_cast<T>(static_cast<float>(want(i / columns, i % columns))));
    if (!(std::abs(got - wanted) <= tolerance)) {
      std::printf("%s: (%d, %d) is %g, not %g\n", name, i / columns, i % columns, got, wanted);
      std::exit(1);
    }
  }
}
