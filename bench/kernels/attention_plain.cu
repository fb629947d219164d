// Causal attention as one would first write it: every tile is masked, and there is no exp2.
#include <tile/export.h>
#include <tile/tile.h>

#include <cmath>

using tile::f16;

template <int D, int BM = 128, int BN = 128>
[[tile::kernel]] void attention(tile::view<const f16, 3> q, tile::view<const f16, 3> k,
                                tile::view<const f16, 3> v, tile::view<f16, 3> o, float scale) {
  tile::require(q.extent(2) == D && o.extent(2) == D);
  const int i = tile::bid(0), head = tile::bid(1);
  const auto query = tile::load<BM, D>(q[head], {i, 0});
  const auto row = tile::reshape<BM, 1>(tile::arange<BM>() + i * BM);
  auto peak = tile::full<BM, 1>(-INFINITY);
  auto total = tile::zeros<float, BM, 1>();
  auto acc = tile::zeros<float, BM, D>();
  for (int j = 0; j < tile::cdiv((i + 1) * BM, BN); ++j) {
    const auto keys = tile::transpose(tile::load<BN, D>(k[head], {j, 0}));
    const auto column = tile::reshape<1, BN>(tile::arange<BN>() + j * BN);
    auto score = tile::mma(query, keys, tile::zeros<float, BM, BN>()) * scale;
    score = tile::where(column <= row, score, -INFINITY);
    const auto new_peak = tile::maximum(peak, tile::max<1>(score));
    const auto weight = tile::exp(score - new_peak);
    const auto decay = tile::exp(peak - new_peak);
    total = total * decay + tile::sum<1>(weight);
    acc = tile::mma(tile::cast<f16>(weight), tile::load<BN, D>(v[head], {j, 0}), acc * decay);
    peak = new_peak;
  }
  tile::store(o[head], {i, 0}, tile::cast<f16>(acc / total));
}

TILE_EXPORT(plain_128x128, attention<128>);
