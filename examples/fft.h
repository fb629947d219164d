// Batches of fast Fourier transforms, by Stockham's algorithm. A pass cuts each signal into up to
// 16 parts, and transforms across the parts, which is arithmetic on whole tiles. Elements change
// places only between passes.
#pragma once

#include <tile/tile.h>

/// Any small plain struct can be a tile's element. `tile::map` gives it its arithmetic.
struct alignas(8) complex {
  float re, im;
};

inline constexpr auto plus = [](complex a, complex b) { return complex{a.re + b.re, a.im + b.im}; };
inline constexpr auto minus = [](complex a, complex b) {
  return complex{a.re - b.re, a.im - b.im};
};
inline constexpr auto times = [](complex a, complex b) {
  return complex{a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
};

/// `x`, turned clockwise by `steps` sixteenths of a circle, from 0 to 7.
[[tile::function]] inline complex turned(complex x, int steps) {
  const complex y = steps < 4 ? x : complex{x.im, -x.re};
  return steps % 4 == 0   ? y
         : steps % 4 == 1 ? times(y, {0.92387953f, -0.38268343f})
         : steps % 4 == 2 ? times(y, {0.70710678f, -0.70710678f})
                          : times(y, {0.38268343f, -0.92387953f});
}

/// Transforms across the tiles of an array, in place.
template <int R, class Tile> [[tile::function]] void transform_across(Tile (&x)[R]) {
  if constexpr (R > 1) {
    Tile even[R / 2], odd[R / 2];
    for (int r = 0; r < R / 2; ++r) {
      even[r] = x[2 * r];
      odd[r] = x[2 * r + 1];
    }
    transform_across(even);
    transform_across(odd);
    for (int r = 0; r < R / 2; ++r) {
      const Tile twiddled = tile::map(turned, odd[r], r * 16 / R);
      x[r] = tile::map(plus, even[r], twiddled);
      x[r + R / 2] = tile::map(minus, even[r], twiddled);
    }
  }
}

/// Weaves `Count` tiles into one, by taking `Run` elements from each in turn.
template <int Count, int Run, int Batch, int M>
[[tile::function]] auto woven(const tile::of<complex, Batch, M> *x) {
  if constexpr (Count == 1)
    return tile::reshape<Batch, M / Run, 1, Run>(*x);
  else
    return tile::cat<2>(woven<Count / 2, Run>(x), woven<Count / 2, Run>(x + Count / 2));
}

/// The passes that remain once transforms of `Done` points are complete. `source` is the input's
/// view in the first pass, and a tile after that.
template <int N, int Batch, int Done, class Source>
[[tile::function]] void passes(const Source &source, tile::view<complex, 2> out) {
  constexpr int R = N / Done < 16 ? N / Done : 16, M = N / R;
  const auto twiddle = [](complex x, int position, int part) {
    constexpr auto fast = tile::mode::approximate;
    const float angle = float(position % Done) * (float(part) * (-6.2831853f / (Done * R)));
    return part == 0 ? x : times(x, {tile::cos<fast>(angle), tile::sin<fast>(angle)});
  };

  tile::of<complex, Batch, M> x[R];
  for (int r = 0; r < R; ++r) {
    if constexpr (Done == 1)
      x[r] = tile::load<Batch, M>(source, {tile::bid(0), r});
    else
      x[r] = tile::map(twiddle, tile::extract<Batch, M>(source, {0, r}), tile::arange<M>(), r);
  }
  transform_across(x);
  if constexpr (Done * R < N)
    passes<N, Batch, Done * R>(tile::reshape<Batch, N>(woven<R, Done>(x)), out);
  else
    for (int r = 0; r < R; ++r)
      tile::store(out, {tile::bid(0), r}, x[r]);
}

/// The forward transform of each row of `N` points, a power of two. A block takes `Batch` rows,
/// and each of its threads one element of each of the 16 parts.
template <int N, int Batch = (N < 2048 ? 2048 / N : 1)>
[[ tile::kernel, tile::warps(Batch *N < 16384 ? Batch * N / 16 / 32 : 32) ]] void
fft(tile::view<const complex, 2> in, tile::view<complex, 2> out) {
  static_assert(N >= 2 && (N & (N - 1)) == 0);
  tile::require(in.extent(1) == N && out.extent(1) == N);
  passes<N, Batch, 1>(in, out);
}
