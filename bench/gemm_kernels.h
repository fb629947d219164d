// The products that the benchmarks time. A test holds ptxas's report on them clean.
#pragma once

#include <tile/tile.h>

template <class T, int BM = 128, int BN = 256, int BK = 64, class Out = T>
[[tile::kernel]] void matmul(tile::view<const T, 2> a, tile::view<const T, 2> b,
                             tile::view<Out, 2> c) {
  tile::require(a.extent(1) == b.extent(1));
  for (auto out : tile::partition<BM, BN>(c)) {
    auto acc = tile::zeros<float, BM, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(1), BK); ++k)
      acc = tile::mma(tile::load<BM, BK>(a, {out.index(0), k}),
                      tile::transpose(tile::load<BN, BK>(b, {out.index(1), k})), acc);
    out.store(tile::cast<Out>(acc));
  }
}

template <class T, int BM = 128, int BN = 256, int BK = 64>
[[tile::kernel]] void matmul_bias_relu(tile::view<const T, 2> a, tile::view<const T, 2> b,
                                       tile::view<const T, 1> bias, tile::view<T, 2> c) {
  tile::require(a.extent(1) == b.extent(1));
  for (auto out : tile::partition<BM, BN>(c)) {
    auto acc = tile::zeros<float, BM, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(1), BK); ++k)
      acc = tile::mma(tile::load<BM, BK>(a, {out.index(0), k}),
                      tile::transpose(tile::load<BN, BK>(b, {out.index(1), k})), acc);
    out.store(tile::cast<T>(tile::maximum(acc + tile::load<BN>(bias, {out.index(1)}), 0.0f)));
  }
}

/// `a` is K x M if `TA`, and `b` is N x K if `TB`.
template <class T, bool TA, bool TB, int BM = 128, int BN = 256, int BK = 64>
[[tile::kernel]] void matmul_in_order(tile::view<const T, 2> a, tile::view<const T, 2> b,
                                      tile::view<T, 2> c) {
  for (auto out : tile::partition<BM, BN>(c)) {
    const auto i = out.index(0), j = out.index(1);
    auto acc = tile::zeros<float, BM, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(TA ? 0 : 1), BK); ++k)
      acc = tile::mma(
          TA ? tile::transpose(tile::load<BK, BM>(a, {k, i})) : tile::load<BM, BK>(a, {i, k}),
          TB ? tile::transpose(tile::load<BN, BK>(b, {j, k})) : tile::load<BK, BN>(b, {k, j}), acc);
    out.store(tile::cast<T>(acc));
  }
}
