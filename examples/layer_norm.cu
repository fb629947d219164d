// Layer normalisation and its gradients. The kernels are in layer_norm.h.
#include "example.h"
#include "layer_norm.h"

using tile::bf16;

int main() {
  const int rows = 21, n = 200;
  const auto xs = random_values<bf16>(rows * n), dys = random_values<bf16>(rows * n);
  const auto ws = random_values<bf16>(n), bs = random_values<bf16>(n);
  tile::tensor<bf16, 2> x({rows, n}, xs), dy({rows, n}, dys), y({rows, n}), dx({rows, n});
  const tile::tensor<bf16, 1> weight({n}, ws), bias({n}, bs);
  tile::tensor<float, 2> stats({rows, 2});
  tile::tensor<float, 1> dweight({n}), dbias({n});
  check(tile::launch(layer_norm<bf16, 256, 4>, {.grid = {tile::cdiv(rows, 4)}}, x, weight, bias, y,
                     stats, 1e-5f));
  check(tile::launch(layer_norm_backward<bf16, 256, 2>, {}, x, weight, stats, dy, dx, dweight,
                     dbias));

  std::vector<double> want_y(rows * n), want_dx(rows * n), want_dweight(n), want_dbias(n);
  for (int first = 0; first < rows * n; first += n) {
    const auto average = [&](auto of) {
      double sum = 0;
      for (int i = first; i < first + n; ++i)
        sum += of(i);
      return sum / n;
    };
    const double mean = average([&](int i) { return xs[i]; });
    const double deviation =
        std::sqrt(average([&](int i) { return std::pow(xs[i] - mean, 2); }) + 1e-5);
    const auto normal = [&](int i) { return (xs[i] - mean) / deviation; };
    const auto scaled = [&](int i) { return dys[i] * ws[i % n]; };
    const double slope = average([&](int i) { return scaled(i) * normal(i); });
    const double offset = average(scaled);
    for (int i = first; i < first + n; ++i) {
      want_y[i] = normal(i) * ws[i % n] + bs[i % n];
      want_dx[i] = (scaled(i) - normal(i) * slope - offset) / deviation;
      want_dweight[i % n] += dys[i] * normal(i);
      want_dbias[i % n] += dys[i];
    }
  }
  expect("y", y, 0.005, [&](int i) { return want_y[i]; });
  expect("dx", dx, 0.005, [&](int i) { return want_dx[i]; });
  expect("dweight", dweight, 1e-4, [&](int i) { return want_dweight[i]; });
  expect("dbias", dbias, 1e-4, [&](int i) { return want_dbias[i]; });
}
