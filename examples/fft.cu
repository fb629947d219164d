// Fourier transforms, on tiles of a type of our own. The kernel is in fft.h.
#include "example.h"
#include "fft.h"

int main() {
  constexpr int rows = 5, n = 512;
  // Each point is two floats.
  const auto values = random_values<float>(rows * n * 2);
  tile::tensor<float, 1> x({rows * n * 2}, values), y({rows * n * 2});
  const tile::view<complex, 2> in(reinterpret_cast<complex *>(x.data()), {rows, n});
  const tile::view<complex, 2> out(reinterpret_cast<complex *>(y.data()), {rows, n});
  check(tile::launch(fft<n, 4>, {.grid = {tile::cdiv(rows, 4)}}, in, out));

  expect("fft", y, 2e-4, [&](int i) {
    const int row = i / 2 / n, frequency = i / 2 % n;
    double sum = 0;
    for (int t = 0; t < n; ++t) {
      // A quarter turn brings the imaginary part onto the real axis.
      const double angle = -2 * M_PI * (frequency * t % n) / n - i % 2 * M_PI / 2;
      const float *point = &values[(row * n + t) * 2];
      sum += point[0] * std::cos(angle) - point[1] * std::sin(angle);
    }
    return sum;
  });
}
