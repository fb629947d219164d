// Rows so long that each is fetched while the one before is computed on.
#include "matrix.h"

// The padding is not zero, and the rows are updated in place.
[[tile::kernel]] void subtract_peak(tile::view<float, 2> x) {
  for (auto out : tile::partition<2, 4096>(x)) {
    const auto rows = tile::load<2, 4096>(x, {out.index(0), out.index(1)}, -INFINITY);
    out.store(rows - tile::max<1>(rows));
  }
}

int main() {
  auto value = [](int i, int j) { return small(1, i, j) - 10 - i + (j == 7 * i ? 5 : 0); };
  for (const int columns : {3000, 999}) {
    auto x = matrix<float>(21, columns, value);
    launched("subtract_peak", tile::launch(subtract_peak, {.grid = {2}}, x));
    expect_matrix("subtract_peak", x, [&](int i, int j) { return value(i, j) - value(i, 7 * i); });
  }
}
