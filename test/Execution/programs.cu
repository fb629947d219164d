// Whole programs in which tile kernels often go wrong.
#include "matrix.h"

using tile::f16, tile::view, tile::bid;

/// Attention over the last `window` keys, so a query's first tile of keys may be wholly masked.
template <int D>
[[tile::kernel]] void attention(view<const f16, 2> q, view<const f16, 2> k, view<const f16, 2> v,
                                view<f16, 2> o, int window) {
  const int i = bid(0);
  const auto query = tile::load<64, D>(q, {i, 0});
  const auto row = tile::reshape<64, 1>(tile::arange<64>() + i * 64);
  auto peak = tile::full<64, 1>(-INFINITY);
  auto total = tile::zeros<float, 64, 1>();
  auto acc = tile::zeros<float, 64, D>();
  for (int j = 0; j < 2 * (i + 1); ++j) {
    const auto age = row - (tile::arange<32>() + j * 32);
    auto score = tile::matmul(query, tile::transpose(tile::load<32, D>(k, {j, 0}))) / 16;
    score = tile::where(age >= 0 && age < window, score, -INFINITY);
    const auto newPeak = tile::maximum(peak, tile::max<1>(score));
    const auto base = tile::where(tile::isinf(newPeak), 0, newPeak);
    const auto weight = tile::exp(score - base);
    const auto decay = tile::exp(peak - base);
    total = total * decay + tile::sum<1>(weight);
    acc = tile::mma(tile::cast<f16>(weight), tile::load<32, D>(v, {j, 0}), acc * decay);
    peak = newPeak;
  }
  tile::store(o, {i, 0}, tile::cast<f16>(acc / total));
}

template <int D> void attend(int length, int window) {
  auto o = unwritten<f16>(length, D);
  launched("attention",
           tile::launch(attention<D>, {.grid = {tile::cdiv(length, 64)}},
                        small_matrix<f16>(1, length, D), small_matrix<f16>(2, length, D),
                        small_matrix<f16>(3, length, D), o, window));
  std::vector<double> weights;
  const auto expected = [&](int i, int j) {
    const int first = std::max(0, i + 1 - window);
    if (j == 0) {
      weights.clear();
      for (int key = first; key <= i; ++key)
        weights.push_back(std::exp(small_product(1, 2, i, key, D) / 16.0));
    }
    double sum = 0, total = 0;
    for (int key = first; key <= i; ++key) {
      sum += weights[key - first] * small(3, key, j);
      total += weights[key - first];
    }
    return sum / total;
  };
  expect_matrix("attention", o, expected, 4e-3);
}

/// Each row's length comes from memory, and NaNs lie past it.
[[tile::kernel]] void variance(view<const float, 2> x, view<const int, 2> lengths,
                               view<float, 2> result) {
  const int i = bid(0), length = tile::load_scalar(lengths, {i, 0});
  const auto valid = x.slice(1, 0, length);
  const auto row = tile::load<1, 90>(valid, {i, 0});
  const auto offset = row - tile::sum<1>(row) / length;
  const auto centred = tile::where(tile::in_range<1, 90>(valid, {i, 0}), offset, 0);
  tile::store(result, {i, 0}, tile::sum<1>(centred * centred) / length);
}

void raggedVariance() {
  const auto length = [](int i, int = 0) { return 3 + 29 * i; };
  const auto x = matrix<float>(4, 90, [&](int i, int j) { return j < length(i) ? j + 1.0f : NAN; });
  auto result = unwritten<float>(4, 1);
  launched("variance", tile::launch(variance, {.grid = {4}}, x, matrix<int>(4, 1, length), result));
  expect_matrix(
      "variance", result, [&](int i, int) { return (length(i) * length(i) - 1) / 12.0; }, 1e-3);
}

/// Blocks go down groups of four rows of tiles, and the last group is lower.
[[tile::kernel]] void visit(view<int, 2> c) {
  const int rows = tile::cdiv(c.extent(0), 8), columns = tile::cdiv(c.extent(1), 12);
  tile::require(tile::num_blocks(0) <= rows * columns);
  const int top = bid(0) / (4 * columns) * 4, height = std::min(rows - top, 4);
  const int i = top + bid(0) % height, j = bid(0) % (4 * columns) / height;
  tile::store(c, {i, j}, tile::load<8, 12>(c, {i, j}) + 1);
}

void groupedOrder() {
  tile::tensor<int, 2> c({51, 40});
  launched("order", tile::launch(visit, {.grid = {7 * 4}}, c));
  expect_matrix("order", c, [](int, int) { return 1; });
}

/// Multiplies the two halves of an accumulator, in a loop that may leave early.
[[tile::kernel]] void gated(view<const f16, 3> a, view<const f16, 2> b, view<float, 3> c,
                            int stop) {
  for (auto out : tile::partition<1, 64, 32>(c)) {
    auto acc = tile::zeros<float, 64, 64>();
    for (int k = 0; k < tile::cdiv(b.extent(1), 32); ++k) {
      if (k == stop)
        break;
      acc = tile::mma(tile::load<64, 32>(a[out.index(0)], {out.index(1), k}),
                      tile::transpose(tile::load<64, 32>(b, {0, k})), acc);
    }
    out.store(tile::expand_dims<0>(tile::extract<64, 32>(acc, {0, 0}) *
                                   tile::extract<64, 32>(acc, {0, 1})));
  }
}

void halvesAndEmptySizes() {
  struct Sizes {
    int batch, m, n, k, stop;
  };
  for (const Sizes s : {Sizes{2, 70, 32, 320, 99},
                        {1, 70, 32, 320, 3},
                        {1, 70, 32, 320, 0},
                        {1, 9, 32, 0, 9},
                        {0, 9, 32, 8, 9},
                        {1, 0, 32, 8, 9},
                        {1, 9, 0, 8, 9}}) {
    const auto a = small_matrix<f16>(1, s.batch * s.m, s.k);
    auto c = unwritten<float>(s.batch * s.m, s.n);
    launched("halves", tile::launch(gated, {}, view<const f16, 3>(a.data(), {s.batch, s.m, s.k}),
                                    small_matrix<f16>(2, 64, s.k),
                                    view<float, 3>(c.data(), {s.batch, s.m, s.n}), s.stop));
    const int k = std::min(s.k, 32 * s.stop);
    expect_matrix("halves", c, [&](int i, int j) {
      return small_product(1, 2, i, j, k) * small_product(1, 2, i, j + 32, k);
    });
  }
}

int main() {
  attend<72>(100, 20);
  attend<80>(150, 150);
  attend<96>(70, 5);
  attend<160>(70, 40);
  raggedVariance();
  groupedOrder();
  halvesAndEmptySizes();
}
