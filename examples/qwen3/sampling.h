// Choosing the next token: at random among the k likeliest. A k of 1 is greedy.
#pragma once

#include <tile/tile.h>

#include <cmath>

namespace qwen3 {

/// Each block looks at `logits_a_block`, and the last one at what all of them put forward.
constexpr int most_top_k = 64, most_sampling_blocks = 64;
constexpr int logits_a_block = most_top_k * most_sampling_blocks;

struct sampling {
  int top_k;
  float temperature;
  uint64_t seed;
};

/// Blocks x k: the largest logits of each block, and their tokens.
struct shortlist {
  tile::view<float, 2> logits;
  tile::view<int, 2> tokens;
  tile::hand_off_view arrivals;
};

/// Calls `visit(rank, value, position)` for the `k` largest values, from the largest down.
template <int N, class F>
[[tile::function]] void for_largest(tile::of<float, N> values, int k, F visit) {
  for (int rank = 0; rank < k; ++rank) {
    const int position = tile::argmax(values);
    visit(rank, tile::max(values), position);
    values = tile::where(tile::arange<N>() == position, -INFINITY, values);
  }
}

/// The seed and the position of the logits, `start + offset`, decide the draw.
[[tile::kernel]] inline void sample(tile::view<const float, 1> logits, sampling how,
                                    tile::view<const int, 1> start, int offset, shortlist best,
                                    tile::view<int, 1> token) {
  tile::require(how.top_k <= most_top_k && tile::num_blocks(0) <= most_sampling_blocks);
  const int block = tile::bid(0);
  for_largest(tile::load<logits_a_block>(logits, {block}, -INFINITY), how.top_k,
              [&](int rank, float logit, int position) {
                tile::store_scalar(best.logits, {block, rank}, logit);
                tile::store_scalar(best.tokens, {block, rank}, block * logits_a_block + position);
              });
  if (!best.arrivals.is_last<0>())
    return;

  // With Gumbel noise added to each logit, the largest is a draw from their softmax.
  const auto all = tile::load<most_sampling_blocks, most_top_k>(best.logits, {0, 0}, -INFINITY);
  const int draw = tile::load_scalar(start, {0}) + offset;
  float highest = -INFINITY;
  int chosen = 0;
  for_largest(tile::reshape<logits_a_block>(all), how.top_k, [&](int rank, float logit, int place) {
    const float noise = -tile::log(-tile::log(tile::random_uniform(how.seed, rank, draw)));
    if (const float score = logit + how.temperature * noise; rank == 0 || score > highest) {
      highest = score;
      chosen = place;
    }
  });
  tile::store_scalar(token, {0},
                     tile::load_scalar(best.tokens, {chosen / most_top_k, chosen % most_top_k}));
}

} // namespace qwen3
