// Attention: causal, with grouped queries, and over packed sequences. The kernels are in
// attention.h.
#include "attention.h"
#include "example.h"

using tile::bf16;

constexpr int heads = 4, key_heads = 2, tokens = 200, d = 64;
constexpr float scale = 0.5f;

/// Appends one query's result, over `count` keys and values that lie `stride` elements apart.
void attend_on_host(std::vector<double> &out, const bf16 *query, const bf16 *keys,
                    const bf16 *values, int count, int stride) {
  double sum[d] = {}, total = 0;
  for (int at = 0; at < count * stride; at += stride) {
    double score = 0;
    for (int x = 0; x < d; ++x)
      score += query[x] * keys[at + x];
    const double weight = std::exp(score * scale);
    total += weight;
    for (int x = 0; x < d; ++x)
      sum[x] += weight * values[at + x];
  }
  for (const double part : sum)
    out.push_back(part / total);
}

int main() {
  const auto qs = random_values<bf16>(heads * tokens * d);
  const auto ks = random_values<bf16>(key_heads * tokens * d);
  const auto vs = random_values<bf16>(key_heads * tokens * d);
  {
    tile::tensor<bf16, 4> q({1, heads, tokens, d}, qs), o({1, heads, tokens, d});
    tile::tensor<bf16, 4> k({1, key_heads, tokens, d}, ks), v({1, key_heads, tokens, d}, vs);
    check(tile::launch(attention<bf16, d, true, 128, 64>,
                       {.grid = {tile::cdiv(tokens, 128), heads}}, q, k, v, o, scale));
    std::vector<double> want;
    for (int row = 0; row < heads * tokens; ++row) {
      const int first = row / tokens / (heads / key_heads) * tokens * d;
      attend_on_host(want, &qs[row * d], &ks[first], &vs[first], row % tokens + 1, d);
    }
    expect("attention", o, 0.01, [&](int i) { return want[i]; });
  }
  {
    const std::vector<int> offsets = {0, 70, 70, tokens};
    tile::segments sequences(3);
    check(sequences.assign(tile::tensor<int, 1>({4}, offsets)));
    tile::tensor<bf16, 3> q({tokens, heads, d}, qs), o({tokens, heads, d});
    tile::tensor<bf16, 3> k({tokens, key_heads, d}, ks), v({tokens, key_heads, d}, vs);
    check(tile::launch(packed_attention<bf16, d, false, 64, 64>,
                       {.grid = {tile::cdiv(130, 64), heads, 3}}, q, k, v, o, sequences, scale));
    std::vector<double> want;
    for (int s = 0; s < 3; ++s)
      for (int row = offsets[s] * heads; row < offsets[s + 1] * heads; ++row) {
        const int first = (offsets[s] * key_heads + row % heads / (heads / key_heads)) * d;
        attend_on_host(want, &qs[row * d], &ks[first], &vs[first], offsets[s + 1] - offsets[s],
                       key_heads * d);
      }
    expect("packed_attention", o, 0.01, [&](int i) { return want[i]; });
  }
}
