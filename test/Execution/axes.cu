// Operations along axes: shapes, reductions, scans and sorts.
#include "cases.h"

#include <functional>
#include <numeric>

using tile::direction, tile::sort_order;

#define ALONG(T, count, combine, ...) fold<T>(count, [&](int z) { return __VA_ARGS__; }, combine)
constexpr auto larger = [](auto x, auto y) { return x != x || x > y ? x : y; };
constexpr auto smaller = [](auto x, auto y) { return x != x || x < y ? x : y; };

void shapes() {
  run<6, 20>(numbers<int16_t>(1, -999, 999), numbers<int16_t>(2, -3, 22), //
             CASE((tile::permute<2, 0, 1>(tile::reshape<4, 10, 3>(a))), a(0, j * 30 + k * 3 + i)),
             CASE((tile::broadcast_to<6, 3, 20>(tile::expand_dims<1>(a))), a(i, k)),
             CASE(tile::cat<1>(a, b, a), j / 20 == 1 ? b(i, j % 20) : a(i, j % 20)),
             CASE(tile::cat<1>(a), a(i, j)),
             CASE(tile::cat<0>(a, tile::ones<int16_t, 1, 20>()), i < 6 ? a(i, j) : int16_t(1)),
             CASE((tile::extract<3, 5>(a, {1, 2})), a(3 + i, 10 + j)),
             // Offsets from memory are clamped.
             CASE((tile::extract_at<2, 7>(a, {tile::item(b, {0, 0}), tile::item(b, {5, 19})})),
                  a(std::clamp<int>(b(0, 0), 0, 4) + i, std::clamp<int>(b(5, 19), 0, 13) + j)),
             CASE(tile::insert(a, {1, 3}, tile::extract<2, 5>(b, {0, 0})),
                  i / 2 == 1 && j / 5 == 3 ? b(i - 2, j - 15) : a(i, j)),
             CASE(tile::take_along_axis<1>(a, b, 7),
                  b(i, j) >= 0 && b(i, j) < 20 ? a(i, b(i, j)) : int16_t(7)),
             CASE(tile::shift<0>(a, -2, 5), i < 4 ? a(i + 2, j) : int16_t(5)),
             CASE(tile::roll<1>(a, -43), a(i, (j + 43) % 20)), CASE(tile::flip<1>(a), a(i, 19 - j)),
             CASE(tile::interleave<0>(a, b), i % 2 ? b(i / 2, j) : a(i / 2, j)),
             CASE(std::get<1>(tile::deinterleave<1>(a)), a(i, 2 * j + 1)));
}

/// The positions of `at(0)` to `at(count - 1)` in ascending or descending order, NaN the largest.
std::vector<int> ranking(int count, bool descending, const std::function<long double(int)> &at) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](int p, int q) {
    const long double x = at(descending ? q : p), y = at(descending ? p : q);
    return x == y || (x != x && y != y) ? p < q : x < y || y != y;
  });
  return order;
}
#define RANKING(count, descending, ...)                                                            \
  ranking(count, descending, [&](int z) { return +(__VA_ARGS__); })

/// Small whole numbers, so that there are ties, and now and then NaN.
template <class T> auto withNaNs(int seed) {
  return [=](int p) { return scramble(p) % 61 == 0 ? T(NAN) : numbers<T>(seed)(p); };
}

template <class T, int M, int N> void reductions() {
  using Sum = std::conditional_t<std::is_integral_v<T>, int, decltype(+T())>;
  run<M, N>(
      numbers<T>(1, 1, 2),
      [](int p) { return std::is_integral_v<T> ? numbers<T>(2)(p) : withNaNs<T>(2)(p); },
      CASE(tile::sum<1>(a), ALONG(Sum, N, std::plus(), a(i, z))),
      CASE(tile::prod<0>(a), ALONG(Sum, M, std::multiplies(), a(z, j))),
      CASE(tile::max<0>(b), ALONG(T, M, larger, b(z, j))),
      CASE(tile::min<1>(b), ALONG(T, N, smaller, b(i, z))),
      CASE(tile::argmax<1>(b), RANKING(N, true, b(i, z))[0]),
      CASE(tile::argmin<0>(b), RANKING(M, true, -b(z, j))[0]),
      CASE(tile::any<1>(b == 9) + 2 * tile::all<0>(b),
           ALONG(bool, N, std::logical_or(), b(i, z) == 9) +
               2 * ALONG(bool, M, std::logical_and(), b(z, j) != 0)),
      CASE(tile::sum(a), ALONG(Sum, M * N, std::plus(), a(0, z))));
}

/// x -> scale * x + offset, one after the other. Their order matters.
constexpr auto compose = [](int scale, int64_t offset, int nextScale, int64_t nextOffset) {
  return std::tuple(scale * nextScale, offset * nextScale + nextOffset);
};
constexpr auto extent = [](int low, int64_t high, int otherLow, int64_t otherHigh) {
  return std::pair(std::min(low, otherLow), std::max(high, otherHigh));
};

template <int M, int N> void scans() {
  run<M, N>(numbers<int>(1, -1, 1), numbers<int64_t>(2), //
            CASE(tile::cumsum<1>(a), ALONG(int, j + 1, std::plus(), a(i, z))),
            CASE((tile::cumprod<0, direction::reverse>(a)),
                 ALONG(int, M - i, std::multiplies(), a(i + z, j))),
            CASE((std::get<1>(tile::scan<1, direction::reverse>(std::tuple(a | 1, b), compose))),
                 [&] {
                   int64_t x = 0;
                   for (int z = N - 1; z >= j; --z)
                     x = (a(i, z) | 1) * x + b(i, z);
                   return x;
                 }()),
            CASE(tile::reduce<1>(b, std::bit_xor(), 0), ALONG(int64_t, N, std::bit_xor(), b(i, z))),
            CASE(std::get<1>(tile::reduce<0>(std::tuple(a, b), extent, std::tuple(99, -99))),
                 ALONG(int64_t, M, larger, b(z, j))));
}

void sorts() {
  run<3, 27>(withNaNs<f16>(1), extremes<int64_t>(2), //
             CASE(tile::sort<1>(a), a(i, RANKING(27, false, a(i, z))[j])),
             CASE((tile::sort<0, sort_order::descending>(b)), b(RANKING(3, true, b(z, j))[i], j)),
             CASE(tile::argsort<0>(b), RANKING(3, false, b(z, j))[i]),
             CASE((std::get<0>(tile::topk<1, 5>(a))), a(i, RANKING(27, true, a(i, z))[j])),
             CASE((std::get<1>(tile::topk<1, 5>(a))), RANKING(27, true, a(i, z))[j]));
}

/// 257 ones do not add up in bf16, and tiles smaller than a warp count each element once.
void exactSums() {
  run<1, 257>(numbers<bf16>(1, 1, 1), numbers<int>(2), CASE(tile::sum<1>(a), 257.0f),
              CASE(tile::sum<1>(tile::extract<1, 3>(a, {0, 0})), 3.0f));
}

int main() {
  shapes();
  reductions<bf16, 5, 70>();
  reductions<int8_t, 24, 3>();
  scans<2, 64>();
  scans<5, 13>();
  sorts();
  exactSums();
}
