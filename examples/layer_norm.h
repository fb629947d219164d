// Layer normalisation of rows of up to N elements, forward and backward.
#pragma once

#include <tile/tile.h>

/// y = (x - mean) / deviation * weight + bias. Each row of `stats` gets the mean and the reciprocal
/// of the deviation, for the backward pass; it may be empty.
template <class T, int N, int Rows = 1, int Warps = 0>
[[tile::kernel, tile::warps(Warps)]] void
layer_norm(tile::view<const T, 2> x, tile::view<const T, 1> weight, tile::view<const T, 1> bias,
           tile::view<T, 2> y, tile::view<float, 2> stats, float epsilon) {
  tile::require(x.extent(1) <= N);
  const int i = tile::bid(0), n = x.extent(1);
  const auto row = tile::cast<float>(tile::load<Rows, N>(x, {i, 0}));
  const auto mean = tile::sum<1>(row) / n;
  // The padding is zero, but zero less the mean is not.
  auto centred = row - mean;
  if (n < N)
    centred = tile::where(tile::arange<N>() < n, centred, 0);
  const auto scale = tile::rsqrt(tile::sum<1>(centred * centred) / n + epsilon);
  const auto result = centred * scale * tile::load<N>(weight, {0}) + tile::load<N>(bias, {0});
  tile::store(y, {i, 0}, tile::cast<T>(result));
  tile::store(stats, {i, 0}, mean);
  tile::store(stats, {i, 1}, scale);
}

/// Writes `dx`, and adds to `dweight` and `dbias`. Every row adds to those two, so a block first
/// sums over all the rows that it is dealt, and then adds atomically.
template <class T, int N, int Rows = 1, int Warps = 0>
[[tile::kernel, tile::warps(Warps)]] void
layer_norm_backward(tile::view<const T, 2> x, tile::view<const T, 1> weight,
                    tile::view<const float, 2> stats, tile::view<const T, 2> dy,
                    tile::view<T, 2> dx, tile::view<float, 1> dweight, tile::view<float, 1> dbias) {
  tile::require(x.extent(1) <= N && dx.extent(1) == x.extent(1) && dy.extent(1) == x.extent(1));
  const auto w = tile::load<N>(weight, {0});
  tile::of<float, Rows, N> weight_sum, bias_sum;
  for (auto out : tile::partition<Rows, N>(dx)) {
    const int64_t i = out.index(0);
    const auto mean = tile::load<Rows, 1>(stats, {i, 0}),
               scale = tile::load<Rows, 1>(stats, {i, 1});
    const auto normal = (tile::load<Rows, N>(x, {i, 0}) - mean) * scale;
    const auto gradient = tile::cast<float>(tile::load<Rows, N>(dy, {i, 0}));
    const auto scaled = gradient * w;
    const auto slope = tile::sum<1>(scaled * normal) / x.extent(1);
    const auto offset = tile::sum<1>(scaled) / x.extent(1);
    out.store(tile::cast<T>((scaled - normal * slope - offset) * scale));
    weight_sum += gradient * normal;
    bias_sum += gradient;
  }
  tile::atomic_add(dweight, {0}, tile::squeeze<0>(tile::sum<0>(weight_sum)));
  tile::atomic_add(dbias, {0}, tile::squeeze<0>(tile::sum<0>(bias_sum)));
}
