// Addresses past 2^31 elements, reached by `int` indices. This takes 8 GiB.
// TARGETS: gpu
#include "matrix.h"

using tile::bf16, tile::view;

constexpr int rows = (1 << 23) + 16;

[[tile::kernel]] void fill(view<bf16, 2> x) {
  const auto row = tile::reshape<16, 1>(tile::arange<16>() + tile::bid(0) * 16);
  tile::store(x, {tile::bid(0), 0}, tile::cast<bf16>((row + tile::arange<256>()) % 251));
}

[[tile::kernel]] void copy(view<const bf16, 2> from, view<bf16, 2> to) {
  for (auto out : tile::partition<32, 256>(to))
    out.store(tile::load<32, 256>(from, {out.index(0), 0}));
}

[[tile::kernel]] void choose(view<const bf16, 2> x, view<const int, 1> table, view<bf16, 2> out) {
  tile::store(out, {0, 0}, tile::gather_rows<256>(x, tile::load<3>(table, {0}), 0));
  tile::store(out, {3, 0}, tile::load<1, 256>(x, {tile::load_scalar(table, {3}), 0}));
}

int main() {
  const std::vector<int> table = {rows - 1, 1 << 23, 5, rows - 1};
  tile::tensor<bf16, 2> x({rows, 256}), y({rows, 256});
  auto out = unwritten<bf16>(4, 256);
  launched("fill", tile::launch(fill, {.grid = {rows / 16}}, x));
  launched("copy", tile::launch(copy, {}, x, y));
  launched("choose", tile::launch(choose, {}, y, tile::tensor<int, 1>({4}, table), out));
  expect_matrix("rows", out, [&](int i, int j) { return (table[i] + j) % 251; });
}
