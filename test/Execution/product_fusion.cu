// What users add around a product goes through the same stages as the product alone.
#include "matrix.h"

using tile::f16;
using input = tile::view<const f16, 2>;

// Two accumulators, a bias, a residual that may be the output itself, and a mask. Blocks work in
// pairs where they can, and three rows of pieces leave one block with none.
[[tile::kernel, tile::cluster(2)]] void gated(input a, input b1, input b2,
                                              tile::view<const float, 1> bias, input residual,
                                              tile::view<f16, 2> c) {
  for (auto out : tile::partition<128, 64>(c)) {
    const auto i = out.index(0), j = out.index(1);
    auto gate = tile::zeros<float, 128, 64>(), value = gate;
    for (int k = 0; k < tile::cdiv(a.extent(1), 32); ++k) {
      const auto left = tile::load<128, 32>(a, {i, k});
      gate = tile::mma(left, tile::transpose(tile::load<64, 32>(b1, {j, k})), gate);
      value = tile::mma(left, tile::transpose(tile::load<64, 32>(b2, {j, k})), value);
    }
    value = value + tile::reshape<1, 64>(tile::load<64>(bias, {j}));
    out.store(tile::cast<f16>(tile::where(gate > 0.0f, value, 0.0f)) +
              tile::load<128, 64>(residual, {i, j}));
  }
}

// Computed factors, a step that is skipped, a loop that is left early, and a transposed store.
[[tile::kernel]] void scaled(input a, input b, tile::view<const int, 1> last,
                             tile::view<float, 2> transposed) {
  const int i = tile::bid(0);
  auto acc = tile::zeros<float, 64, 64>();
  for (int k = 0; k < tile::cdiv(a.extent(1), 32); ++k) {
    if (k > tile::load_scalar(last, {i}))
      break;
    const auto left = tile::load<64, 32>(a, {i, k}) * 2;
    if (k == 1)
      continue;
    acc = tile::mma(left, tile::transpose(-tile::load<64, 32>(b, {0, k})), acc);
  }
  tile::store(transposed, {0, i}, tile::transpose(acc));
}

// Each step multiplies by what the step before stored, so nothing may be fetched early.
[[tile::kernel]] void powers(input shift, tile::view<f16, 2> x, int steps) {
  const int i = tile::bid(0);
  for (int step = 0; step < steps; ++step)
    tile::store(
        x, {i, 0},
        tile::cast<f16>(tile::mma(tile::load<64, 64>(x, {i, 0}), tile::load<64, 64>(shift, {0, 0}),
                                  tile::zeros<float, 64, 64>())));
}

// One column of sums, so that most of what the tensor cores compute is padding; and sums that start
// at a constant, of which half are dropped.
[[tile::kernel]] void partly_used(input a, input b, tile::view<float, 2> c) {
  auto column = tile::zeros<float, 64, 1>();
  auto half = tile::zeros<float, 64, 8>();
  for (int k = 0; k < tile::cdiv(a.extent(1), 16); ++k) {
    const auto left = tile::load<64, 16>(a, {tile::bid(0), k});
    column = tile::mma(left, tile::transpose(tile::load<1, 16>(b, {0, k})), column);
    const auto right = tile::transpose(tile::load<16, 16>(b, {0, k}));
    half = half + tile::extract<64, 8>(tile::mma(left, right, tile::full<64, 16>(3.0f)), {0, 0});
  }
  tile::store(c, {tile::bid(0), 0}, tile::where(column > 0.0f, half, 0.0f));
}

// A loop of one trip, which may be left before its product.
[[tile::kernel]] void one_trip(input a, input b, tile::view<float, 2> c) {
  auto sums = tile::full<64, 16>(3.0f);
  for (int k = 0; k < 1; ++k) {
    if (tile::bid(0) == 2)
      break;
    sums = tile::mma(tile::load<64, 16>(a, {tile::bid(0), k}),
                     tile::transpose(tile::load<16, 16>(b, {0, k})), sums);
  }
  tile::store(c, {tile::bid(0), 0}, tile::extract<64, 8>(sums, {0, 0}));
}

// The same, where only a guard says that there is one trip.
[[tile::kernel]] void guarded_trip(input a, input b, tile::view<float, 2> c, int trips) {
  if (trips != 1)
    return;
  auto sums = tile::full<64, 16>(5.0f);
  for (int k = 0; k < trips; ++k)
    sums = tile::mma(tile::load<64, 16>(a, {tile::bid(0), k}),
                     tile::transpose(tile::load<16, 16>(b, {0, k})), sums);
  tile::store(c, {tile::bid(0), 0}, tile::extract<64, 8>(sums, {0, 0}));
}

int main() {
  const int m = 260, n = 72, k = 200;
  const auto a = small_matrix<f16>(1, m, k), b1 = small_matrix<f16>(2, n, k),
             b2 = small_matrix<f16>(3, n, k);

  const auto bias = small_matrix<float>(4, 1, n + 1);
  auto c = small_matrix<f16>(5, m, n);
  launched("gated", tile::launch(gated, {.grid = {2}}, a, b1, b2,
                                 tile::view<const float, 1>(bias.data() + 1, {n}), c, c));
  expect_matrix("gated", c, [&](int i, int j) {
    const int value = small_product(1, 3, i, j, k) + small(4, 0, j + 1);
    return (small_product(1, 2, i, j, k) > 0 ? value : 0) + small(5, i, j);
  });

  const std::vector<int> last = {9, -1, 0, 3, 5};
  const tile::tensor<int, 1> lasts({5}, last);
  auto transposed = unwritten<float>(64, m);
  launched("scaled", tile::launch(scaled, {.grid = {5}}, a, b1, lasts, transposed));
  expect_matrix("scaled", transposed, [&](int j, int i) {
    int sum = 0;
    for (int x = 0; x < k && x / 32 <= last[i / 64]; ++x)
      sum -= x / 32 == 1 ? 0 : 2 * small(1, i, x) * small(2, j, x);
    return sum;
  });

  auto part = unwritten<float>(m, 8);
  launched("partly_used", tile::launch(partly_used, {.grid = {5}}, a, b1, part));
  expect_matrix("partly_used", part, [&](int i, int j) {
    return small_product(1, 2, i, 0, k) > 0 ? small_product(1, 2, i, j, k) + 3 * tile::cdiv(k, 16)
                                            : 0;
  });

  launched("one_trip", tile::launch(one_trip, {.grid = {5}}, a, b1, part));
  expect_matrix("one_trip", part,
                [](int i, int j) { return 3 + (i / 64 == 2 ? 0 : small_product(1, 2, i, j, 16)); });

  launched("guarded_trip", tile::launch(guarded_trip, {.grid = {5}}, a, b1, part, 1));
  expect_matrix("guarded_trip", part,
                [](int i, int j) { return 5 + small_product(1, 2, i, j, 16); });

  const auto shift = matrix<f16>(64, 64, [](int i, int j) { return i == (j + 9) % 64; });
  auto x = small_matrix<f16>(6, 100, 64);
  launched("powers", tile::launch(powers, {.grid = {2}}, shift, x, 3));
  expect_matrix("powers", x, [](int i, int j) { return small(6, i, (j + 27) % 64); });
}
