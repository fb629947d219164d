// Fused attention: softmax(q * transpose(k) * scale) * v, without storing the scores. The scale is
// positive. There may be fewer heads of keys and values than of queries; each then serves a group.
#pragma once

#include <tile/tile.h>

#include <cmath>

/// The result for tile `i` of one head's queries. Each view is tokens x D. With `Causal`, a query
/// sees only the keys up to its own position, and `earlier` keys come before the first query.
template <int D, bool Causal, int BM, int BN, class T>
[[tile::function]] auto attend(tile::view<const T, 2> q, tile::view<const T, 2> k,
                               tile::view<const T, 2> v, int i, float scale, int earlier = 0) {
  const auto query = tile::load<BM, D>(q, {i, 0});
  const int keys = k.extent(0), first = earlier + i * BM;
  // Every query of the tile sees the first `seen_by_all` keys, and none sees more than `seen`.
  const int seen_by_all = Causal ? tile::minimum(keys, first + 1) : keys;
  const int seen = Causal ? tile::minimum(keys, first + BM) : keys;
  // exp(x) is exp2(x * log2(e)), and exp2 is one instruction.
  const float scale2 = scale * 1.44269504f;
  constexpr auto fast = tile::mode::approximate;

  // The softmax is online: `total` and `acc` are relative to the largest score so far.
  auto peak = tile::full<BM, 1>(-INFINITY);
  auto total = tile::zeros<float, BM, 1>();
  auto acc = tile::zeros<float, BM, D>();
  for (int j = 0; j < tile::cdiv(seen, BN); ++j) {
    auto score = tile::matmul(query, tile::transpose(tile::load<BN, D>(k, {j, 0})));
    if ((j + 1) * BN > seen_by_all) {
      const auto row = tile::reshape<BM, 1>(tile::arange<BM>() + first);
      const auto last = Causal ? tile::minimum(row, keys - 1) : tile::full<BM, 1>(keys - 1);
      score = tile::where(tile::arange<BN>() <= last - j * BN, score, -INFINITY);
    }
    const auto new_peak = tile::maximum(peak, tile::max<1>(score) * scale2);
    const auto weight = tile::exp2<fast>(score * scale2 - new_peak);
    const auto decay = tile::exp2<fast>(peak - new_peak);
    total = total * decay + tile::sum<1>(weight);
    acc = tile::mma(tile::cast<T>(weight), tile::load<BN, D>(v, {j, 0}), acc * decay);
    peak = new_peak;
  }
  return tile::cast<T>(acc * (1 / total));
}

/// The views are batch x heads x tokens x D, and the grid is (tiles of queries, heads, batch).
template <class T, int D, bool Causal, int BM = 128, int BN = 128, int Warps = 0, int Occupancy = 0>
[[tile::kernel, tile::warps(Warps), tile::occupancy(Occupancy)]] void
attention(tile::view<const T, 4> q, tile::view<const T, 4> k, tile::view<const T, 4> v,
          tile::view<T, 4> o, float scale) {
  tile::require(q.extent(3) == D && k.extent(3) == D && v.extent(3) == D && o.extent(3) == D);
  tile::require(k.extent(1) > 0 && q.extent(1) > 0 && q.extent(1) % k.extent(1) == 0);
  // Late causal tiles have the most work, so they start first.
  const int i = tile::num_blocks(0) - 1 - tile::bid(0), head = tile::bid(1), b = tile::bid(2);
  const int shared = head / int(q.extent(1) / k.extent(1));
  tile::store(o[b][head], {i, 0},
              attend<D, Causal, BM, BN>(q[b][head], k[b][shared], v[b][shared], i, scale));
}

/// Sequences of any lengths, packed: the views are tokens x heads x D. The grid is (tiles of the
/// longest sequence, heads, sequences). The type `segments` vouches that sequences do not overlap,
/// which the compiler could not know of plain offsets.
template <class T, int D, bool Causal, int BM = 128, int BN = 128>
[[tile::kernel]] void packed_attention(tile::view<const T, 3> q, tile::view<const T, 3> k,
                                       tile::view<const T, 3> v, tile::view<T, 3> o,
                                       tile::segments_view sequences, float scale) {
  tile::require(q.extent(2) == D && k.extent(2) == D && v.extent(2) == D && o.extent(2) == D);
  tile::require(k.extent(1) > 0 && q.extent(1) > 0 && q.extent(1) % k.extent(1) == 0);
  const int i = tile::bid(0), head = tile::bid(1), shared = head / int(q.extent(1) / k.extent(1));
  const auto tokens = [&](auto all, int of_head) {
    return sequences.slice(tile::permute<1, 0, 2>(all)[of_head], 0, tile::bid(2));
  };
  if (i < tile::cdiv(tokens(q, head).extent(0), BM))
    tile::store(
        tokens(o, head), {i, 0},
        attend<D, Causal, BM, BN>(tokens(q, head), tokens(k, shared), tokens(v, shared), i, scale));
}
