// c = a * transpose(b), for a `c` with too few tiles to fill the GPU: several blocks share each
// tile's sum. They add in a fixed order, so every run gives the same bits.
#pragma once

#include <tile/tile.h>

/// The grid is (rows of tiles, columns of tiles, splits), and `partial` is splits x M x N.
template <class T, int BM = 128, int BN = 128, int BK = 64>
[[tile::kernel]] void split_k_matmul(tile::view<const T, 2> a, tile::view<const T, 2> b,
                                     tile::view<float, 3> partial, tile::hand_off_view arrivals,
                                     tile::view<T, 2> c) {
  const int i = tile::bid(0), j = tile::bid(1), split = tile::bid(2), splits = tile::num_blocks(2);
  tile::require(a.extent(1) == b.extent(1) && partial.extent(0) >= splits);
  tile::require(partial.extent(1) == c.extent(0) && partial.extent(2) == c.extent(1));
  const int steps = tile::cdiv(tile::cdiv(a.extent(1), BK), splits);
  auto acc = tile::zeros<float, BM, BN>();
  for (int k = split * steps; k < (split + 1) * steps; ++k)
    acc = tile::mma(tile::load<BM, BK>(a, {i, k}), tile::transpose(tile::load<BN, BK>(b, {j, k})),
                    acc);
  tile::store(partial[split], {i, j}, acc);

  // The block that finishes last may read what the others of its tile wrote.
  if (!arrivals.is_last<2>())
    return;
  auto total = tile::zeros<float, BM, BN>();
  for (int each = 0; each < splits; ++each)
    total += tile::load<BM, BN>(partial[each], {i, j});
  tile::store(c, {i, j}, tile::cast<T>(total));
}
