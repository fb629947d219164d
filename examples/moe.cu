// A mixture of experts, with routing. The kernels are in moe.h.
#include "example.h"
#include "moe.h"

#include <algorithm>
#include <numeric>

using tile::bf16;

constexpr int experts = 4, chosen = 2, tokens = 150, hidden = 72, inner = 40;

std::vector<double> multiplied(const bf16 *matrix, int rows, const std::vector<double> &x) {
  std::vector<double> y(rows);
  for (double &sum : y)
    for (const double value : x)
      sum += *matrix++ * value;
  return y;
}

int main() {
  const auto xs = random_values<bf16>(tokens * hidden), ls = random_values<bf16>(tokens * experts);
  const auto ups = random_values<bf16>(experts * inner * hidden);
  const auto gates = random_values<bf16>(experts * inner * hidden);
  auto downs = random_values<bf16>(experts * hidden * inner);
  for (bf16 &weight : downs)
    weight /= 16;
  tile::tensor<bf16, 2> x({tokens, hidden}, xs), logits({tokens, experts}, ls), y({tokens, hidden});
  const tile::tensor<bf16, 3> up({experts, inner, hidden}, ups),
      gate({experts, inner, hidden}, gates), down({experts, hidden, inner}, downs);
  mixture_of_experts<bf16, experts, chosen, 64, 64, 32> layer(tokens, hidden, inner);
  check(layer(x, logits, up, gate, down, y));

  std::vector<double> want(tokens * hidden);
  for (int t = 0; t < tokens; ++t) {
    const auto weight = [&](int e) { return std::exp(float(ls[t * experts + e])); };
    std::vector<int> best(experts);
    std::iota(best.begin(), best.end(), 0);
    std::sort(best.begin(), best.end(),
              [&](int a, int b) { return std::pair(-weight(a), a) < std::pair(-weight(b), b); });
    best.resize(chosen);
    double total = 0;
    for (const int e : best)
      total += weight(e);
    const std::vector<double> token(&xs[t * hidden], &xs[t * hidden] + hidden);
    for (const int e : best) {
      auto middle = multiplied(&ups[e * inner * hidden], inner, token);
      const auto gating = multiplied(&gates[e * inner * hidden], inner, token);
      for (int i = 0; i < inner; ++i)
        middle[i] *= gating[i] / (1 + std::exp(-gating[i]));
      const auto result = multiplied(&downs[e * hidden * inner], hidden, middle);
      for (int i = 0; i < hidden; ++i)
        want[t * hidden + i] += result[i] * weight(e) / total;
    }
  }
  expect("moe", y, 0.03, [&](int i) { return want[i]; });
}
