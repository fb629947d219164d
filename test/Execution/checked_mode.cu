// What the checked mode reports, and what it lets pass.
// FLAGS: -DTILE_CHECKED_COVERAGE
#include "expect.h"

#include <tile/tile.h>

using Ints = tile::tensor<int, 1>;
using Vector = tile::view<int, 1>;

[[tile::kernel]] void permute(tile::view<const int, 1> to, Vector y) {
  tile::scatter(tile::unchecked(y), tile::load<4>(to, {tile::bid(0)}, -1), tile::full<4>(1));
}

[[tile::kernel]] void shift(tile::view<int, 2> x, int by) {
  const auto row = tile::load<1, 8>(tile::unchecked(x), {tile::bid(1) + by, 0});
  tile::store(x, {tile::bid(1), 0}, row);
}

[[tile::kernel]] void increment(Vector lock, Vector count) {
  while (tile::atomic_xchg<tile::memory_order::acquire>(lock, {0}, 1) != 0) {
  }
  const Vector guarded = tile::unchecked(count);
  tile::store(guarded, {0}, tile::load<4>(guarded, {0}) + 1);
  tile::atomic_xchg<tile::memory_order::release>(lock, {0}, 0);
}

static tile::status scatterTo(const std::vector<int> &places) {
  const Ints to({8}, places);
  Ints y({8});
  return tile::launch(permute, {.grid = {2}}, to, y);
}

int main() {
  expectAccepted(scatterTo({7, 6, 5, 4, 0, 1, 2, 3}));
  expectRefusal(scatterTo({0, 1, 1, 3, 4, 5, 6, 7}),
                "permute: data race on y[1]: block 0 writes it at checked_mode.cu:11, twice");
  const tile::status across = scatterTo({0, 1, 2, 3, 4, 5, 2, 7});
  for (const char *text : {"data race on y[2]", "block 0 writes it", "block 1 writes it"})
    expectRefusal(across, text);
  expectRefusal(scatterTo({0, -1, 2, 3, 4, 5, 99, 7}),
                "never written: 2 of the elements of 'y', at [1] [6]");

  tile::tensor<int, 2> x({2, 6});
  expectAccepted(tile::launch(shift, {.grid = {1, 2}}, x, 0));
  const tile::status shifted = tile::launch(shift, {.grid = {1, 2}}, x, 1);
  expectRefusal(shifted, "block (0, 0, 0) reads it at checked_mode.cu:15");
  expectRefusal(shifted, "block (0, 1, 0) writes it at checked_mode.cu:16");

  Ints lock({1}), count({4});
  expectAccepted(tile::launch(increment, {.grid = {3}}, lock, count));
  EXPECT(count.to_host() == std::vector(4, 3));
}
