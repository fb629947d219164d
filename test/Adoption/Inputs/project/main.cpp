// g++ compiles this.
#include <matmul.h>
#include <tile/tensor.h>

#include <cstdio>

using tile::f16;

static tile::tensor<f16, 2> matrix(int rows, int columns, std::vector<float> values) {
  return {{rows, columns}, std::vector<f16>(values.begin(), values.end())};
}

int main() {
  const auto a = matrix(2, 3, {1, 2, 3, 4, 5, 6}), b = matrix(3, 2, {7, 8, 9, 10, 11, 12});
  tile::tensor<f16, 2> c({2, 2});
  const tile::status status = tile::launch(matmul<f16>, {}, a, b, c);
  std::printf("%s:%s", greeting(), status.message().c_str());
  for (const f16 value : c.to_host())
    std::printf(" %g", static_cast<float>(value));
}
