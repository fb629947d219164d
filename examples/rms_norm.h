// Divides each row by its root mean square, and scales each column.
#pragma once

#include <tile/tile.h>

/// A block holds `Rows` whole rows of up to `N` elements.
template <class T, int N, int Rows = 1, int Warps = 0>
[[tile::kernel, tile::warps(Warps)]] void rms_norm(tile::view<const T, 2> x,
                                                   tile::view<const T, 1> weight,
                                                   tile::view<T, 2> y, float epsilon) {
  tile::require(x.extent(1) <= N);
  const int i = tile::bid(0);
  const auto row = tile::cast<float>(tile::load<Rows, N>(x, {i, 0}));
  const auto scale = tile::rsqrt(tile::sum<1>(row * row) / x.extent(1) + epsilon);
  // The weights, a tile of N, broadcast over the rows.
  tile::store(y, {i, 0}, tile::cast<T>(row * scale * tile::load<N>(weight, {0})));
}
