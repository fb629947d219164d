// The hardware stops at 65535 blocks on y and z, and a tile kernel does not.
// TARGETS: cpu gpu
#include "expect.h"

#include <tile/tile.h>

[[tile::kernel]] void number(tile::view<int, 3> out) {
  const int x = tile::bid(0), y = tile::bid(1), z = tile::bid(2);
  const int linear = (x * tile::num_blocks(1) + y) * tile::num_blocks(2) + z;
  tile::store(out, {x, y, z}, tile::full<1, 1, 1>(linear + 1));
}

int main() {
  for (const tile::grid_size grid : {tile::grid_size(2, 65538), {1, 2, 2 * 65535 + 1}}) {
    tile::tensor<int, 3> out({grid.blocks[0], grid.blocks[1], grid.blocks[2]});
    expectAccepted(tile::launch(number, {.grid = grid}, out));
    int next = 1;
    for (const int value : out.to_host())
      EXPECT(value == next++);
  }
}
