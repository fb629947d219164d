// Reductions along rows. The kernel is in softmax.h.
#include "example.h"
#include "softmax.h"

using tile::bf16;

int main() {
  const int rows = 7, n = 1000;
  auto values = random_values<bf16>(rows * n);
  for (int i = 0; i < rows * n; i += 97)
    values[i] *= 12;
  tile::tensor<bf16, 2> x({rows, n}, values), y({rows, n});
  check(tile::launch(softmax<bf16, 1024, 2>, {.grid = {tile::cdiv(rows, 2)}}, x, y));

  std::vector<double> totals(rows);
  for (int i = 0; i < rows * n; ++i)
    totals[i / n] += std::exp(float(values[i]));
  expect("softmax", y, 0.002, [&](int i) { return std::exp(float(values[i])) / totals[i / n]; });
}
