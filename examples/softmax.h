// The softmax of each row.
#pragma once

#include <tile/tile.h>

#include <cmath>

/// A block holds `Rows` whole rows of up to `N` elements, so each is read once.
template <class T, int N, int Rows = 1, int Warps = 0>
[[tile::kernel, tile::warps(Warps)]] void softmax(tile::view<const T, 2> x, tile::view<T, 2> y) {
  tile::require(x.extent(1) <= N);
  const int i = tile::bid(0);
  // The padding changes neither the maximum nor, as exp(-inf) is 0, the sum.
  const auto row = tile::cast<float>(tile::load<Rows, N>(x, {i, 0}, -INFINITY));
  const auto weight = tile::exp(row - tile::max<1>(row));
  tile::store(y, {i, 0}, tile::cast<T>(weight * (1 / tile::sum<1>(weight))));
}
