// A product whose sums are shared among blocks. The kernel is in split_k.h.
#include "example.h"
#include "split_k.h"

using tile::bf16;

int main() {
  const int m = 40, n = 72, k = 424, splits = 3;
  const int rows = tile::cdiv(m, 64), columns = tile::cdiv(n, 64);
  const auto x = random_values<bf16>(m * k), y = random_values<bf16>(n * k);
  const tile::tensor<bf16, 2> a({m, k}, x), b({n, k}, y);
  tile::tensor<float, 3> partial({splits, m, n});
  tile::hand_off arrivals(int64_t{rows} * columns);
  tile::tensor<bf16, 2> c({m, n});

  check(tile::launch(split_k_matmul<bf16, 64, 64>, {.grid = {rows, columns, splits}}, a, b, partial,
                     arrivals, c));
  expect("split_k_matmul", c, 0.01, [&](int i) {
    double sum = 0;
    for (int z = 0; z < k; ++z)
      sum += float(x[i / n * k + z]) * float(y[i % n * k + z]);
    return sum;
  });
}
