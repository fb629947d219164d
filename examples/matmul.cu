// Matrix products on tensor cores. The kernels are in matmul.h.
#include "example.h"
#include "matmul.h"

using tile::bf16;

int main() {
  const int batches = 2, m = 200, n = 136, k = 104;
  const auto x = random_values<bf16>(batches * m * k), y = random_values<bf16>(batches * k * n);
  const std::vector<float> left(x.begin(), x.end()), right(y.begin(), y.end());
  const auto product = [&](int i) {
    const int row = i / n, batch = row / m;
    double sum = 0;
    for (int z = 0; z < k; ++z)
      sum += left[row * k + z] * right[(batch * k + z) * n + i % n];
    return sum;
  };
  const tile::tensor<bf16, 3> a({batches, m, k}, x), b({batches, k, n}, y);

  tile::tensor<bf16, 2> c({m, n});
  check(tile::launch(matmul<bf16, 128, 128>, {}, a.view()[0], b.view()[0], c));
  expect("matmul", c, 0.01, product);

  tile::tensor<bf16, 2> d({m, n});
  const int tiles = tile::cdiv(m, 64) * tile::cdiv(n, 64);
  check(tile::launch(matmul_grouped<bf16, 64, 64>, {.grid = {tiles}}, a.view()[0], b.view()[0], d));
  expect("matmul_grouped", d, 0.01, product);

  tile::tensor<bf16, 3> e({batches, m, n});
  check(tile::launch(batched_matmul<bf16, 64, 64>, {}, a, b, e));
  expect("batched_matmul", e, 0.01, product);
}
