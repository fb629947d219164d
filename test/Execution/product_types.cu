// Narrow and block-scaled operands. A target that lacks the instruction must give the same values.
#include "matrix.h"

using e4m3 = tile::float8_e4m3fn;
using e5m2 = tile::float8_e5m2;
using e8m0 = tile::float8_e8m0fnu;
using pair = tile::float4_e2m1fn_x2;

template <class A, class B, class Sum, int BN, int BK>
[[tile::kernel]] void product(tile::view<const A, 2> a, tile::view<const B, 2> b,
                              tile::view<Sum, 2> c) {
  for (auto out : tile::partition<128, BN>(c)) {
    auto acc = tile::zeros<Sum, 128, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(1), BK); ++k)
      acc = tile::mma(tile::load<128, BK>(a, {out.index(0), k}),
                      tile::transpose(tile::load<BN, BK>(b, {out.index(1), k})), acc);
    out.store(acc);
  }
}

template <class T, class Scale, int BN, int BK, int Scales>
[[tile::kernel]] void scaled(tile::view<const T, 2> a, tile::view<const Scale, 2> a_scale,
                             tile::view<const T, 2> b, tile::view<const Scale, 2> b_scale,
                             tile::view<float, 2> c) {
  for (auto out : tile::partition<128, BN>(c)) {
    const auto i = out.index(0), j = out.index(1);
    auto acc = tile::zeros<float, 128, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(1), BK); ++k)
      acc =
          tile::mma_scaled(tile::load<128, BK>(a, {i, k}), tile::load<128, Scales>(a_scale, {i, k}),
                           tile::transpose(tile::load<BN, BK>(b, {j, k})),
                           tile::transpose(tile::load<BN, Scales>(b_scale, {j, k})), acc);
    out.store(acc);
  }
}

constexpr int m = 136, n = 72;

template <class A, class B, class Sum, int BN, int BK> void check(const char *name, int k) {
  const auto a = small_matrix<A>(1, m, k);
  const auto b = matrix<B>(n, k, [](int j, int x) { return std::abs(small(2, j, x)); });
  auto c = unwritten<Sum>(m, n);
  launched(name, tile::launch(product<A, B, Sum, BN, BK>, {}, a, b, c));
  expect_matrix(name, c, [&](int i, int j) {
    int sum = 0;
    for (int x = 0; x < k; ++x)
      sum += small(1, i, x) * std::abs(small(2, j, x));
    return sum;
  });
}

template <class T> tile::tensor<T, 2> operand(int seed, int rows, int k) {
  if constexpr (std::is_same_v<T, pair>) {
    std::vector<pair> pairs;
    for (int i = 0; i < rows * k; i += 2)
      pairs.emplace_back(static_cast<float>(small(seed, i / k, i % k)),
                         static_cast<float>(small(seed, i / k, i % k + 1)));
    return {{rows, k / 2}, pairs};
  } else {
    return small_matrix<T>(seed, rows, k);
  }
}

/// Each scale covers `Run` values.
template <class T, class Scale, int BN, int BK, int Run>
void check_scaled(const char *name, int k) {
  auto scale = [](int seed, int row, int block) {
    return std::ldexp(1.0, small(seed, row, block));
  };
  const auto a = operand<T>(1, m, k), b = operand<T>(2, n, k);
  const auto a_scale = matrix<Scale>(m, k / Run, [&](int i, int s) { return scale(3, i, s); }),
             b_scale = matrix<Scale>(n, k / Run, [&](int j, int s) { return scale(4, j, s); });
  auto c = unwritten<float>(m, n);
  constexpr int scales = BK * (std::is_same_v<T, pair> ? 2 : 1) / Run;
  launched(name, tile::launch(scaled<T, Scale, BN, BK, scales>, {}, a, a_scale, b, b_scale, c));
  expect_matrix(name, c, [&](int i, int j) {
    double sum = 0;
    for (int x = 0; x < k; ++x)
      sum += small(1, i, x) * scale(3, i, x / Run) * small(2, j, x) * scale(4, j, x / Run);
    return sum;
  });
}

int main() {
  check<tile::tf32, tile::tf32, float, 32, 16>("tf32", 100);
  check<e4m3, e5m2, float, 32, 64>("fp8", 208);
  check<int8_t, uint8_t, int, 48, 32>("signed by unsigned", 112);
  check_scaled<e5m2, e8m0, 64, 64, 32>("MXFP8", 192);
  check_scaled<pair, e8m0, 32, 64, 32>("MXFP4", 256);
  check_scaled<pair, e4m3, 48, 64, 16>("NVFP4", 256);
}
