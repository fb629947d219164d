// y = transpose(x).
#pragma once

#include <tile/tile.h>

/// Block (i, j) writes tile (j, i). The compiler moves the tile through shared memory, so that
/// both the loads and the stores run along rows.
template <class T, int BM = 64, int BN = 64>
[[tile::kernel]] void transpose_matrix(tile::view<const T, 2> x, tile::view<T, 2> y) {
  const int i = tile::bid(0), j = tile::bid(1);
  tile::store(y, {j, i}, tile::transpose(tile::load<BM, BN>(x, {i, j})));
}
