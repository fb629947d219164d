// Two operands of 64 KiB do not fit in this card's shared memory together.
// TARGETS: sm_120a
#include "matrix.h"

using input = tile::view<const tile::bf16, 2>;

[[tile::kernel]] void scores(input a, input b, tile::view<float, 2> c) {
  const auto query = tile::load<64, 512>(a, {0, 0});
  for (auto out : tile::partition<64, 64>(c))
    out.store(tile::matmul(query, tile::transpose(tile::load<64, 512>(b, {out.index(1), 0}))));
}

int main() {
  for (const int k : {512, 499}) {
    auto c = unwritten<float>(60, 70);
    launched("scores", tile::launch(scores, {.grid = {1}}, small_matrix<tile::bf16>(1, 60, k),
                                    small_matrix<tile::bf16>(2, 70, k), c));
    expect_matrix("scores", c, [=](int i, int j) { return small_product(1, 2, i, j, k); });
  }
}
