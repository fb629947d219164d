// Transposes a matrix. The kernel is in transpose.h.
#include "example.h"
#include "transpose.h"

using tile::bf16;

int main() {
  const int m = 136, n = 200;
  const auto values = random_values<bf16>(m * n);
  tile::tensor<bf16, 2> x({m, n}, values), y({n, m});
  check(tile::launch(transpose_matrix<bf16, 64, 64>,
                     {.grid = {tile::cdiv(m, 64), tile::cdiv(n, 64)}}, x, y));
  expect("transpose", y, 0, [&](int i) { return values[i % m * n + i / m]; });
}
