// Products fused with GELU and with SwiGLU. The kernels are in fused_matmul.h.
#include "example.h"
#include "fused_matmul.h"

using tile::bf16;

int main() {
  const int m = 70, n = 72, k = 104;
  const auto xs = random_values<bf16>(m * k), biases = random_values<bf16>(n);
  const auto ws = random_values<bf16>(n * k), gates = random_values<bf16>(n * k);
  const auto product = [&](const std::vector<bf16> &weights, int i) {
    double sum = 0;
    for (int z = 0; z < k; ++z)
      sum += float(xs[i / n * k + z]) * float(weights[i % n * k + z]);
    return sum;
  };
  const tile::tensor<bf16, 2> x({m, k}, xs), w({n, k}, ws), gate({n, k}, gates);
  const tile::tensor<bf16, 1> bias({n}, biases);
  tile::tensor<bf16, 2> y({m, n});

  check(tile::launch(linear_gelu<bf16, 64, 64>, {}, x, w, bias, y));
  expect("linear_gelu", y, 0.01, [&](int i) {
    const double z = product(ws, i) + float(biases[i % n]);
    return z / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (z + 0.044715 * z * z * z)));
  });

  check(tile::launch(swiglu<bf16, 64, 64>, {}, x, gate, w, y));
  expect("swiglu", y, 0.01, [&](int i) {
    const double g = product(gates, i);
    return g / (1 + std::exp(-g)) * product(ws, i);
  });
}
