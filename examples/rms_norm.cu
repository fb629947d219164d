// RMS normalisation. The kernel is in rms_norm.h.
#include "example.h"
#include "rms_norm.h"

using tile::bf16;

int main() {
  const int rows = 7, n = 1000;
  const auto values = random_values<bf16>(rows * n), weights = random_values<bf16>(n);
  tile::tensor<bf16, 2> x({rows, n}, values), y({rows, n});
  const tile::tensor<bf16, 1> weight({n}, weights);
  check(tile::launch(rms_norm<bf16, 1024>, {.grid = {rows}}, x, weight, y, 1e-5f));

  std::vector<double> squares(rows);
  for (int i = 0; i < rows * n; ++i)
    squares[i / n] += values[i] * values[i];
  expect("rms_norm", y, 0.005,
         [&](int i) { return values[i] * weights[i % n] / std::sqrt(squares[i / n] / n + 1e-5); });
}
