// Compares operations on tiles with plain scalar C++. `run` puts all its cases in one kernel:
//
//   run<5, 37>(numbers<int>(1), numbers<int>(2),
//              CASE(tile::flip<1>(a) + b, a(i, 36 - j) + b(i, j)), EACH(a < b, x < y));
//
// On the left `a` and `b` are tiles of that shape. On the right they are functions of coordinates,
// and the expression is the result's element at (i, j, k), in the very type that the tile must have.
// EACH names the inputs at (i, j) `x` and `y`.
#pragma once

#include "expect.h"

#include <tile/tile.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

using tile::bf16, tile::f16;

template <class OnTiles, class OnScalars> struct Case {
  OnTiles onTiles;
  OnScalars onScalars;
  int line;
  /// Relative above 1, and absolute below. With none, even the signs of zeros must agree.
  double tolerance;
};

#define TILES(...) [](const auto &a, const auto &b) { return __VA_ARGS__; }
#define NEAR(tolerance, tiles, ...)                                                                \
  Case {                                                                                           \
    TILES(tiles), [](const auto &a, const auto &b, int i, int j, int k) { return __VA_ARGS__; },   \
        __LINE__, tolerance                                                                        \
  }
#define EACH_NEAR(tolerance, tiles, ...)                                                           \
  NEAR(tolerance, (tiles), [](auto x, auto y) { return __VA_ARGS__; }(a(i, j), b(i, j)))
#define CASE(tiles, ...) NEAR(0, (tiles), __VA_ARGS__)
#define EACH(tiles, ...) EACH_NEAR(0, (tiles), __VA_ARGS__)

inline uint64_t scramble(uint64_t x) {
  x = (x + 1) * 0x9E3779B97F4A7C15;
  x = (x ^ x >> 29) * 0xBF58476D1CE4E5B9;
  return x ^ x >> 32;
}

/// Inputs are functions of the row-major position. This gives whole numbers from `low` to `high`.
template <class T> auto numbers(int seed, int low = -9, int high = 9) {
  return [=](int p) { return T(low + int(scramble(seed * 100003 + p) % (high - low + 1))); };
}

template <class T> auto reals(int seed, double low, double high) {
  return [=](int p) { return T(low + (high - low) * (scramble(seed * 100003 + p) * 0x1p-64)); };
}

/// Any bits. Every other element is one of the type's edges.
template <class T> auto extremes(int seed) {
  return [=](int p) {
    const uint64_t bits = scramble(seed * 100003 + p);
    T value;
    std::memcpy(static_cast<void *>(&value), &bits, sizeof value);
    if constexpr (std::is_integral_v<T>) {
      using limits = std::numeric_limits<T>;
      const T edges[] = {0, 1, T(-1), 3, 8 * sizeof(T), limits::min(), limits::max()};
      return p % 2 ? value : edges[bits % 7];
    } else {
      const double edges[] = {0, -0.0, 1, -1, INFINITY, -INFINITY, NAN, 1e-40, 2.5};
      return p % 2 ? value : T(edges[bits % 9]);
    }
  };
}

template <class T> struct Input {
  std::vector<T> values;
  int columns;

  T operator()(int i, int j) const { return values.at(i * columns + j); }
};

/// Folds `at(0)` to `at(count - 1)` from the left.
template <class T, class At, class F> T fold(int count, At at, F f) {
  T result = T(at(0));
  for (int x = 1; x < count; ++x)
    result = T(f(result, T(at(x))));
  return result;
}

/// A scalar result as a tile of one element.
template <class X> [[tile::function]] auto asTile(const X &x) {
  if constexpr (requires { X::rank; })
    return x;
  else
    return tile::full<1>(x);
}

/// Results of every type travel as 64 bits, in a tile of three axes.
template <class T, int... Dims> [[tile::function]] auto asBits(const tile::of<T, Dims...> &t) {
  if constexpr (sizeof...(Dims) < 3)
    return asBits(tile::reshape<Dims..., 1>(t));
  else
    return tile::map(
        [](T value) {
          uint64_t bits = 0;
          __builtin_memcpy(&bits, &value, sizeof value);
          return bits;
        },
        t);
}

template <int M, int N, class A, class B, class... OnTiles>
[[tile::kernel]] void applyCases(tile::view<const A, 2> first, tile::view<const B, 2> second,
                                 tile::view<uint64_t, 4> results) {
  const auto a = tile::load<M, N>(first, {0, 0});
  const auto b = tile::load<M, N>(second, {0, 0});
  int slot = 0;
  (tile::store(results[slot++], {0, 0, 0}, asBits(asTile(OnTiles()(a, b)))), ...);
}

template <class T> void expectElement(int line, int position, uint64_t bits, T want, double slack) {
  T got;
  std::memcpy(static_cast<void *>(&got), &bits, sizeof got);
  if (std::memcmp(&got, &want, sizeof got) == 0)
    return;
  double x = double(bits), y = 0;
  if constexpr (std::is_convertible_v<T, double>) {
    x = got, y = want;
    if ((x != x && y != y) ||
        (slack > 0 && std::isfinite(y) && std::abs(x - y) <= slack * std::max(1.0, std::abs(y))))
      return;
  }
  std::printf("line %d: element %d is %.17g, not %.17g\n", line, position, x, y);
  std::exit(1);
}

template <class Tile> constexpr int extentOf(int axis) {
  return axis < Tile::rank ? Tile::extent(axis) : 1;
}

template <int M, int N, class MakeA, class MakeB, class... OnTiles, class... OnScalars>
void run(MakeA makeA, MakeB makeB, Case<OnTiles, OnScalars>... cases) {
  using A = decltype(makeA(0));
  using B = decltype(makeB(0));
  Input<A> a{{}, N};
  Input<B> b{{}, N};
  for (int p = 0; p < M * N; ++p) {
    a.values.push_back(makeA(p));
    b.values.push_back(makeB(p));
  }

#define RESULT(F) decltype(asTile(F()(tile::of<A, M, N>(), tile::of<B, M, N>())))
  constexpr int d0 = std::max({extentOf<RESULT(OnTiles)>(0)...});
  constexpr int d1 = std::max({extentOf<RESULT(OnTiles)>(1)...});
  constexpr int d2 = std::max({extentOf<RESULT(OnTiles)>(2)...});
  tile::tensor<uint64_t, 4> results({sizeof...(cases), d0, d1, d2});
  expectAccepted(tile::launch(applyCases<M, N, A, B, OnTiles...>, {},
                              tile::tensor<A, 2>({M, N}, a.values),
                              tile::tensor<B, 2>({M, N}, b.values), results));

  const std::vector<uint64_t> all = results.to_host();
  const uint64_t *slot = all.data();
  const auto compare = [&]<class F, class G>(const Case<F, G> &c) {
    using Tile = RESULT(F);
    static_assert(std::is_same_v<typename Tile::value_type, decltype(c.onScalars(a, b, 0, 0, 0))>);
    constexpr int columns = extentOf<Tile>(1), depth = extentOf<Tile>(2);
    for (int p = 0; p < Tile::size; ++p) {
      const int i = p / depth / columns, j = p / depth % columns, k = p % depth;
      expectElement(c.line, p, slot[(i * d1 + j) * d2 + k], c.onScalars(a, b, i, j, k),
                    c.tolerance);
    }
    slot += d0 * d1 * d2;
  };
  (compare(cases), ...);
#undef RESULT
}
