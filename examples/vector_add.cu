// The smallest tile program. The kernel is in vector_add.h.
#include "example.h"
#include "vector_add.h"

int main() {
  const int n = 5000;
  const auto x = random_values<float>(n), y = random_values<float>(n);
  tile::tensor<float, 1> a({n}, x), b({n}, y), c({n});
  check(tile::launch(vector_add<float, 1024>, {.grid = {tile::cdiv(n, 1024)}}, a, b, c));
  expect("vector_add", c, 0, [&](int i) { return x[i] + y[i]; });
}
