// Products of every operand order, with ragged edges, odd tiles, and more steps than stages.
#include "matrix.h"

using tile::bf16, tile::f16;

template <bool Transposed, int Rows, int Columns, class T>
[[tile::function]] auto factor(tile::view<const T, 2> v, int64_t i, int64_t j) {
  if constexpr (Transposed)
    return tile::transpose(tile::load<Columns, Rows>(v, {j, i}));
  else
    return tile::load<Rows, Columns>(v, {i, j});
}

template <class T, class Sum, class Out, int BM, int BN, int BK, bool TA, bool TB>
[[tile::kernel]] void product(tile::view<const T, 2> a, tile::view<const T, 2> b,
                              tile::view<Out, 2> c) {
  for (auto out : tile::partition<BM, BN>(c)) {
    auto acc = tile::zeros<Sum, BM, BN>();
    for (int k = 0; k < tile::cdiv(a.extent(TA ? 0 : 1), BK); ++k)
      acc = tile::mma(factor<TA, BM, BK>(a, out.index(0), k),
                      factor<TB, BK, BN>(b, k, out.index(1)), acc);
    out.store(tile::cast<Out>(acc));
  }
}

template <class T, class Out, int BM, int BN, int BK, bool TA, bool TB, class Sum = float>
void check(const char *name, int m, int n, std::initializer_list<int> depths) {
  for (const int k : depths) {
    const auto a = TA ? matrix<T>(k, m, [](int x, int i) { return small(1, i, x); })
                      : small_matrix<T>(1, m, k);
    const auto b = TB ? small_matrix<T>(2, n, k)
                      : matrix<T>(k, n, [](int x, int j) { return small(2, j, x); });
    auto c = unwritten<Out>(m, n);
    // Two blocks, so that each has several pieces.
    launched(name, tile::launch(product<T, Sum, Out, BM, BN, BK, TA, TB>, {.grid = {2}}, a, b, c));
    expect_matrix(name, c, [&](int i, int j) { return small_product(1, 2, i, j, k); });
  }
}

int main() {
  check<f16, f16, 128, 64, 64, false, true>("a * b^T", 264, 72, {0, 1, 8, 63, 64, 65, 640});
  check<bf16, float, 64, 128, 32, true, false>("a^T * b", 136, 136, {100, 33});
  check<f16, bf16, 96, 80, 48, false, false>("odd tiles", 200, 88, {200});
  check<f16, float, 5, 24, 72, true, true>("padded tiles", 16, 56, {152});
  check<int8_t, int, 64, 32, 64, false, false, int>("int8", 80, 48, {144});
  check<f16, float, 4096, 3, 3, false, false>("thin", 700, 3, {5});
  check<int8_t, int, 2, 1024, 8, false, true, int>("thin int8", 3, 300, {8});
  check<tile::float8_e4m3fn, float, 512, 1, 4, false, true>("thin fp8", 100, 1, {6});
  check<float, float, 24, 20, 7, false, true>("float", 50, 44, {20});
}
