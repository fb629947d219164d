// Finds the fastest tile size and hint for a kernel, by timing each.
// TARGETS: cpu gpu
#include "example.h"

#include <tile/tuner.h>

template <int N, int Warps>
[[tile::kernel, tile::warps(Warps)]] void twice(tile::view<float, 1> x) {
  const int i = tile::bid(0);
  tile::store(x, {i}, tile::load<N>(x, {i}) * 2);
}

int main(int count, char **arguments) try {
  const int n = 100000;
  tile::tensor<float, 1> x({n}, std::vector(n, 1.0f));
  const std::vector candidates{
      tile::candidate("256 in 2 warps", twice<256, 2>, {tile::cdiv(n, 256)}),
      tile::candidate("4096 in 8 warps", twice<4096, 8>, {tile::cdiv(n, 4096)})};

  // Given a file, it keeps its results there for the next run.
  tile::tuner tuner(count > 1 ? arguments[1] : "");
  // The trials run on copies, so `x` is doubled once.
  check(tile::launch_fastest(tuner, "twice", candidates, {}, x));
  expect("the first launch", x, 0, [](int) { return 2; });
  check(tile::launch_fastest(tuner, "twice", candidates, {}, x));
  expect("the second launch", x, 0, [](int) { return 4; });
} catch (const tile::error &error) {
  // Such as for a damaged file.
  std::puts(error.what());
  return 1;
}
