// Matrix products, c = a * b: dealt by a partition, in a hand-written order, and in batches.
#pragma once

#include <tile/tile.h>

/// The tile at (i, j) of a matrix, or of its transpose.
template <int Rows, int Columns, bool Transposed, class T>
[[tile::function]] auto operand(tile::view<const T, 2> x, int64_t i, int64_t j) {
  if constexpr (Transposed)
    return tile::transpose(tile::load<Columns, Rows>(x, {j, i}));
  else
    return tile::load<Rows, Columns>(x, {i, j});
}

/// The tile at (i, j) of the product. Transposed, `b` holds N x K, and `a` holds K x M.
template <int BM, int BN, int BK, bool TransposedB, bool TransposedA = false, class T>
[[tile::function]] auto product_tile(tile::view<const T, 2> a, tile::view<const T, 2> b, int64_t i,
                                     int64_t j) {
  auto acc = tile::zeros<float, BM, BN>();
  // Tiles that reach past an edge are padded with zeros, so no size needs to divide.
  for (int k = 0; k < tile::cdiv(a.extent(TransposedA ? 0 : 1), BK); ++k)
    acc = tile::mma(operand<BM, BK, TransposedA>(a, i, k), operand<BK, BN, TransposedB>(b, k, j),
                    acc);
  return acc;
}

/// The partition deals the tiles of `c` to the blocks, so the launch needs no grid.
template <class T, int BM = 128, int BN = 256, int BK = 64, bool TransposedB = false,
          bool TransposedA = false, class Out = T, int Cluster = 0>
[[tile::kernel, tile::cluster(Cluster)]] void
matmul(tile::view<const T, 2> a, tile::view<const T, 2> b, tile::view<Out, 2> c) {
  tile::require(a.extent(TransposedA ? 0 : 1) == b.extent(TransposedB ? 1 : 0));
  for (auto out : tile::partition<BM, BN>(c))
    out.store(tile::cast<Out>(
        product_tile<BM, BN, BK, TransposedB, TransposedA>(a, b, out.index(0), out.index(1))));
}

/// One block a tile, in a hand-written order: blocks go down groups of eight rows of tiles, which
/// keeps their operands in the cache. The compiler proves that no two blocks get the same tile.
template <class T, int BM = 128, int BN = 256, int BK = 64, bool TransposedB = false>
[[tile::kernel]] void matmul_grouped(tile::view<const T, 2> a, tile::view<const T, 2> b,
                                     tile::view<T, 2> c) {
  const int rows = tile::cdiv(c.extent(0), BM), columns = tile::cdiv(c.extent(1), BN);
  tile::require(a.extent(1) == b.extent(TransposedB ? 1 : 0));
  tile::require(tile::num_blocks(0) <= rows * columns);
  const int block = tile::bid(0), first = block / (8 * columns) * 8;
  const int height = rows - first < 8 ? rows - first : 8;
  const int i = first + block % height, j = block % (8 * columns) / height;
  tile::store(c, {i, j}, tile::cast<T>(product_tile<BM, BN, BK, TransposedB>(a, b, i, j)));
}

/// A product for each index of the first axis.
template <class T, int BM = 128, int BN = 256, int BK = 64, bool TransposedB = false>
[[tile::kernel]] void batched_matmul(tile::view<const T, 3> a, tile::view<const T, 3> b,
                                     tile::view<T, 3> c) {
  tile::require(a.extent(2) == b.extent(TransposedB ? 2 : 1));
  for (auto out : tile::partition<1, BM, BN>(c)) {
    const int64_t batch = out.index(0);
    const auto acc =
        product_tile<BM, BN, BK, TransposedB>(a[batch], b[batch], out.index(1), out.index(2));
    out.store(tile::expand_dims<0>(tile::cast<T>(acc)));
  }
}
