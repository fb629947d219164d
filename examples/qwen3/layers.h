// The kernels between the products: embedding, the residual with its norm, and rotary embedding.
#pragma once

#include <tile/tile.h>

namespace qwen3 {

using tile::bf16;

/// The largest head. Smaller ones are padded, as any tile that reaches past its view is.
constexpr int head_tile = 128;

/// hidden[t] = table[tokens[t]].
[[tile::kernel]] inline void embed(tile::view<const int, 1> tokens,
                                   tile::frozen_view<bf16, 2> table, tile::view<bf16, 2> hidden) {
  for (auto out : tile::partition<1, 1024>(hidden))
    out.store(
        tile::load<1, 1024>(table, {tile::load_scalar(tokens, {out.index(0)}), out.index(1)}));
}

/// hidden += update, and normed is the RMS norm of that. There is a block for each token.
template <int Width = 4096>
[[tile::kernel]] void add_rms_norm(tile::view<const bf16, 2> update, tile::view<bf16, 2> hidden,
                                   tile::frozen_view<bf16, 1> weight, tile::view<bf16, 2> normed,
                                   float epsilon) {
  const int token = tile::bid(0), steps = tile::cdiv(hidden.extent(1), Width);
  float squares = 0;
  for (int j = 0; j < steps; ++j) {
    const auto sum = tile::load<Width>(hidden[token], {j}) + tile::load<Width>(update[token], {j});
    tile::store(hidden[token], {j}, sum);
    squares += tile::sum(tile::cast<float>(sum) * sum);
  }
  const float scale = tile::rsqrt(squares / float(hidden.extent(1)) + epsilon);
  for (int j = 0; j < steps; ++j) {
    const auto scaled = tile::cast<float>(tile::load<Width>(hidden[token], {j})) * scale;
    tile::store(normed[token], {j}, tile::cast<bf16>(scaled * tile::load<Width>(weight, {j})));
  }
}

struct rotation {
  /// Halves x elements of a half. They are empty in a model that has no such norms.
  tile::frozen_view<bf16, 2> query_norm, key_norm;
  /// The angle for each position, of each pair of elements.
  tile::frozen_view<float, 1> frequencies;
  float epsilon;
};

/// Norms and rotates the queries and the keys, and appends the keys and values to the cache at
/// `position`. A rotation pairs the two halves of a head, so the views are heads x halves x tokens
/// x elements of a half. The grid is (tiles of tokens, heads of `qkv`).
template <int Tokens>
[[tile::kernel]] void rotate_and_cache(tile::view<const bf16, 4> qkv, rotation rope,
                                       tile::view<const int, 1> position,
                                       tile::view<bf16, 4> queries, tile::view<bf16, 4> keys,
                                       tile::view<bf16, 4> values) {
  constexpr int half = head_tile / 2;
  const int i = tile::bid(0), head = tile::bid(1);
  const int64_t key_head = head - queries.extent(0), value_head = key_head - keys.extent(0);
  const int64_t start = tile::load_scalar(position, {0}), end = start + qkv.extent(2);
  auto x = tile::cast<float>(tile::load<Tokens, half>(qkv[head][0], {i, 0}));
  auto y = tile::cast<float>(tile::load<Tokens, half>(qkv[head][1], {i, 0}));

  const auto rotate = [&](tile::view<const bf16, 2> norm) {
    if (norm.extent(1) > 0) {
      const auto mean = tile::sum<1>(x * x + y * y) / (2 * norm.extent(1));
      x *= tile::rsqrt(mean + rope.epsilon) * tile::load<half>(norm[0], {0});
      y *= tile::rsqrt(mean + rope.epsilon) * tile::load<half>(norm[1], {0});
    }
    const auto at = tile::cast<float>(tile::arange<Tokens>() + (start + i * Tokens));
    const auto angle = tile::expand_dims<1>(at) * tile::load<half>(rope.frequencies, {0});
    const auto cos = tile::cos(angle), sin = tile::sin(angle), first = x;
    x = first * cos - y * sin;
    y = y * cos + first * sin;
  };
  const auto write = [&](tile::view<bf16, 3> out) {
    tile::store(out[0], {i, 0}, tile::cast<bf16>(x));
    tile::store(out[1], {i, 0}, tile::cast<bf16>(y));
  };
  if (key_head < 0) {
    rotate(rope.query_norm);
    write(queries[head]);
  } else if (value_head < 0) {
    rotate(rope.key_norm);
    write(keys[key_head].slice(1, start, end));
  } else {
    write(values[value_head].slice(1, start, end));
  }
}

} // namespace qwen3
