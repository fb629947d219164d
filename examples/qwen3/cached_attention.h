// Attention over the cache, whose views are heads x tokens x head size.
#pragma once

#include "../attention.h"
#include "layers.h"

namespace qwen3 {

/// The queries are the last tokens of the cache. The grid is (heads, tiles of queries).
template <int BM, int BN>
[[tile::kernel]] void prefill_attention(tile::view<const bf16, 3> q, tile::view<const bf16, 3> k,
                                        tile::view<const bf16, 3> v, tile::view<bf16, 3> o,
                                        float scale) {
  tile::require(q.extent(2) <= head_tile && k.extent(0) > 0 && q.extent(0) >= k.extent(0));
  // Late tiles have the most work, so they start first.
  const int head = tile::bid(0), i = tile::num_blocks(1) - 1 - tile::bid(1);
  const int shared = head / int(q.extent(0) / k.extent(0)), earlier = k.extent(1) - q.extent(1);
  tile::store(o[head], {i, 0},
              attend<head_tile, true, BM, BN>(q[head], k[shared], v[shared], i, scale, earlier));
}

/// What each share of the keys came to. The first three axes are heads of keys x shares x queries.
struct attention_shares {
  /// The mean of the share's values, under its softmax.
  tile::view<float, 4> means;
  /// The base-2 logarithm of its softmax's denominator.
  tile::view<float, 3> weights;
  tile::hand_off_view arrivals;
};

/// One token, at `position`. That would keep few blocks busy, so `Shares` of them split the keys.
/// The queries that have a head of keys in common are the rows of a tile: `q` and `o` are heads of
/// keys x queries x head size. The grid is (shares, heads of keys, tiles of queries).
/// A deeper ring would take the shared memory that lets the next kernel start early.
template <int Shares, int BM, int BN>
[[tile::kernel, tile::stages(2)]] void
decode_attention(tile::view<const bf16, 3> q, tile::view<const bf16, 3> k,
                 tile::view<const bf16, 3> v, tile::view<const int, 1> position,
                 attention_shares shares, tile::view<bf16, 3> o, float scale) {
  tile::require(q.extent(2) <= head_tile && tile::num_blocks(0) == Shares);
  const int share = tile::bid(0), head = tile::bid(1), i = tile::bid(2);
  const int count = tile::load_scalar(position, {0}) + 1;
  const auto keys = k[head].slice(0, 0, count), values = v[head].slice(0, 0, count);
  const auto query = tile::load<BM, head_tile>(q[head], {i, 0});

  auto peak = tile::full<BM, 1>(-INFINITY);
  auto total = tile::zeros<float, BM, 1>();
  auto acc = tile::zeros<float, BM, head_tile>();
  for (int j = share; j < tile::cdiv(count, BN); j += Shares) {
    const auto key = tile::load<BN, head_tile>(keys, {j, 0});
    const auto value = tile::load<BN, head_tile>(values, {j, 0});
    const auto product = tile::matmul(query, tile::transpose(key)) * (scale * 1.44269504f);
    const auto score = tile::where(tile::arange<BN>() < count - j * BN, product, -INFINITY);
    const auto new_peak = tile::maximum(peak, tile::max<1>(score));
    const auto weight = tile::exp2(score - new_peak);
    const auto decay = tile::exp2(peak - new_peak);
    total = total * decay + tile::sum<1>(weight);
    acc = tile::mma(tile::cast<bf16>(weight), value, acc * decay);
    peak = new_peak;
  }
  // The peak adds 1 to the total, so only a share with no keys has less.
  tile::store(shares.means[head][share], {i, 0}, acc * (1 / tile::maximum(total, 1)));
  tile::store(shares.weights[head][share], {i}, tile::squeeze<1>(peak + tile::log2(total)));

  if (!shares.arrivals.is_last<0>())
    return;
  const auto means = tile::load<Shares, BM, head_tile>(shares.means[head], {0, i, 0});
  const auto logs = tile::expand_dims<2>(tile::load<Shares, BM>(shares.weights[head], {0, i}));
  const auto weights = tile::exp2(logs - tile::max<0>(logs));
  const auto mean = tile::sum<0>(means * weights) / tile::sum<0>(weights);
  tile::store(o[head], {i, 0}, tile::cast<bf16>(tile::squeeze<0>(mean)));
}

} // namespace qwen3
