// Operators, mathematical functions, roundings, random numbers and `map`.
#include "cases.h"

#include <cfenv>

using tile::mode;
using Wide = __int128;

Wide floorOf(Wide x, Wide y) { return y == 0 ? 0 : (x - (x % y + y) % y) / y; }

template <class T> void integers() {
  constexpr unsigned width = 8 * sizeof(T);
  run<3, 67>(
      extremes<T>(1), extremes<T>(2), //
      EACH(a + b, T(Wide(x) + y)), EACH(a - b, T(Wide(x) - y)),
      EACH(a * b, T(uint64_t(x) * uint64_t(y))), EACH(a / b, T(y ? Wide(x) / y : 0)),
      EACH(a % b, T(y ? Wide(x) % y : x)), EACH((a & b) ^ (~a | T(5)), T((x & y) ^ (~x | 5))),
      EACH(a << b, T(uint64_t(y) < width ? uint64_t(x) << y : 0)),
      EACH(tile::map([](T v, T n) { return T(uint64_t(n) < 64 ? uint64_t(v) << n : 0); }, a, b),
           T(uint64_t(y) < width ? uint64_t(x) << y : 0)),
      EACH(a >> b, T(Wide(x) >> (uint64_t(y) < width ? y : 100))),
      EACH((a < b) || (a == b && !a), x < y || (x == y && !x)),
      EACH((a >= b) != (a > 1), (x >= y) != (x > 1)), EACH(tile::abs(a), T(x < 0 ? -Wide(x) : x)),
      EACH(tile::clamp(a, T(2), b), std::min(std::max(x, T(2)), y)),
      EACH(tile::floordiv(a, b), T(floorOf(x, y))),
      EACH(tile::cdiv(a, b), T(-floorOf(-Wide(x), y))),
      EACH(tile::mod(a, b), T(x - floorOf(x, y) * y)));
}

#define LIKE_LIBM(name, scale)                                                                     \
  EACH_NEAR(tolerance, tile::name(a *scale), T(std::name(double(T(x * scale)))))

template <class T> void commonFunctions(double tolerance) {
  run<2, 45>(reals<T>(1, 0.01, 1), reals<T>(2, -8, 8), //
             EACH_NEAR(tolerance, -a / b + a * b, T(T(-x / y) + T(x * y))), LIKE_LIBM(exp, 3),
             LIKE_LIBM(log, 9), LIKE_LIBM(sqrt, 9), LIKE_LIBM(tanh, -3),
             EACH_NEAR(tolerance, tile::rsqrt(a), T(1 / std::sqrt(double(x)))),
             EACH_NEAR(tolerance, tile::sigmoid(b), T(1 / (1 + std::exp(-double(y))))),
             EACH(tile::floor(b), T(std::floor(double(y)))),
             EACH(tile::fma(a, b, 2), T(std::fma(+x, +y, decltype(+x)(2)))));
}

#define APPROXIMATE(name) EACH_NEAR(2e-3, tile::name<mode::approximate>(a), std::name(x))

void floatFunctions() {
  using T = float;
  const double tolerance = 1e-6;
  run<1, 77>(reals<T>(1, 0.01, 0.99), reals<T>(2, -8, 8), //
             LIKE_LIBM(exp2, 9), LIKE_LIBM(expm1, 1), LIKE_LIBM(log2, 9), LIKE_LIBM(log10, 9),
             LIKE_LIBM(log1p, 1), LIKE_LIBM(erf, 2), LIKE_LIBM(erfc, 2), LIKE_LIBM(sin, 9),
             LIKE_LIBM(cos, 9), LIKE_LIBM(tan, 1), LIKE_LIBM(asin, 1), LIKE_LIBM(acos, 1),
             LIKE_LIBM(atan, 9), LIKE_LIBM(sinh, 3), LIKE_LIBM(cosh, 3), LIKE_LIBM(asinh, 3),
             LIKE_LIBM(atanh, 1), LIKE_LIBM(ceil, -9), LIKE_LIBM(trunc, -9), LIKE_LIBM(rint, 9),
             EACH_NEAR(tolerance, tile::acosh(a + 1), std::acosh(x + 1)),
             EACH_NEAR(tolerance, tile::exp<mode::precise>(b), std::exp(y)),
             EACH_NEAR(tolerance, tile::pow(a, b), std::pow(x, y)),
             EACH_NEAR(tolerance, tile::atan2(a, b), std::atan2(x, y)),
             EACH_NEAR(tolerance, tile::mod(b, a), float(y - std::floor(double(y) / x) * x)),
             APPROXIMATE(exp2), APPROXIMATE(log), APPROXIMATE(log2), APPROXIMATE(sin),
             APPROXIMATE(cos), APPROXIMATE(tanh), APPROXIMATE(sqrt),
             EACH_NEAR(tolerance, tile::truediv<mode::approximate>(b, a), y / x));
}

/// What this processor computes in a rounding mode.
template <class T, class F> auto rounded(int rounding, T x, T y, F f) {
  std::fesetround(rounding);
  const volatile T first = x, second = y;
  const volatile auto result = f(first, second);
  std::fesetround(FE_TONEAREST);
  return result;
}
#define ROUNDED(rounding, ...) rounded(rounding, x, y, [](auto x, auto y) { return __VA_ARGS__; })

template <class T> T flushed(T x) { return std::isnormal(x) || !std::isfinite(x) ? x : x * 0; }

template <class T> void roundings(auto... more) {
  // Neighbouring exponents, for half of the pairs, make the roundings matter.
  const auto mixed = [](int seed) {
    return [=](int p) { return p % 4 == 1 ? reals<T>(seed, -4, 4)(p) : extremes<T>(seed)(p); };
  };
  run<3, 170>(
      mixed(1), mixed(2), //
      EACH(tile::add<mode::downward>(a, b), ROUNDED(FE_DOWNWARD, x + y)),
      EACH(tile::sub<mode::upward>(a, b), ROUNDED(FE_UPWARD, x - y)),
      EACH(tile::mul<mode::downward>(a, b), ROUNDED(FE_DOWNWARD, x * y)),
      EACH(tile::truediv<mode::toward_zero>(a, b), ROUNDED(FE_TOWARDZERO, x / y)),
      EACH(tile::sqrt<mode::upward>(a), ROUNDED(FE_UPWARD, std::sqrt(x))),
      EACH(tile::fma<mode::toward_zero>(a, b, a), ROUNDED(FE_TOWARDZERO, std::fma(x, y, x))),
      more...);
}

void specialValues() {
  roundings<double>(EACH((tile::cast<float, mode::upward>(a)), ROUNDED(FE_UPWARD, float(x))));
  roundings<float>(
      EACH(tile::add<mode::flush_to_zero>(a, b), flushed(flushed(x) + flushed(y))),
      EACH(tile::log2<mode::flush_to_zero>(a) == -INFINITY, flushed(x) == 0),
      EACH((tile::cast<bf16, mode::toward_zero>(a)),
           x != x ? bf16(x)
                  : bf16(__builtin_bit_cast(float, __builtin_bit_cast(int, x) & ~0xffff))),
      EACH((tile::cast<int8_t, mode::precise>(a)),
           int8_t(x != x ? 0 : std::rint(std::clamp(x, -128.f, 127.f)))),
      EACH(tile::isnan(a) + 2 * tile::isinf(a) + 4 * tile::isfinite(a),
           std::isnan(x) + 2 * std::isinf(x) + 4 * std::isfinite(x)),
      EACH(tile::copysign(tile::abs(a), b), std::copysign(x, y)),
      EACH(tile::maximum(a, b), x != x || y != y ? NAN
                                : x == y         ? (std::signbit(x) ? y : x)
                                                 : std::max(x, y)),
      EACH(a <= b, x <= y));
}

__device__ int collatzSteps(int n) {
  int steps = 0;
  for (; n > 1; ++steps)
    n = n % 2 ? 3 * n + 1 : n / 2;
  return steps;
}

[[tile::function]] int bitsSet(int n) {
#ifdef __CUDA_ARCH__
  asm("popc.b32 %0, %0;" : "+r"(n));
  return n;
#else
  return __builtin_popcount(n);
#endif
}

void mapsAndRandomNumbers() {
  const auto counter = [](int p) { return p; };
  run<4, 1000>(counter, numbers<int>(1, -36, -36), //
               CASE(tile::map([](int n) { return collatzSteps(n); }, a % 4 + 5),
                    std::array{5, 8, 16, 3}[j % 4]),
               EACH(tile::map(bitsSet, a), __builtin_popcount(x)),
               // Division rounds alike as a constant, a scalar and a tile.
               CASE(tile::astile(tile::cdiv(-36, 5), tile::cdiv(tile::item(b, {0, 0}), 5), -5 % 3,
                                 (tile::item(b, {0, 0}) + 31) % 3),
                    i < 2 ? -7 : -2),
               CASE(tile::cdiv(b, 5) * 10 + (b + 31) % 3, -72),
               // The published values of Philox4x32-10.
               CASE(tile::random_bits(0, a * 0), 0x6627e8d5U),
               CASE(tile::random_bits(0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e),
                    0xd16cfe09U),
               EACH(tile::random_uniform(7, a), float(tile::random_bits(7, x) >> 8) / (1 << 24)),
               NEAR(0.1, tile::sum<1>(tile::random_normal(7, a)) / 1000, 0.0f),
               NEAR(0.15, tile::sum<1>(tile::pow(tile::random_normal(7, a), 2)) / 1000, 1.0f));
}

int main() {
  integers<int8_t>();
  integers<uint16_t>();
  integers<int64_t>();
  commonFunctions<bf16>(0.01);
  commonFunctions<float>(1e-6);
  commonFunctions<double>(1e-14);
  floatFunctions();
  specialValues();
  mapsAndRandomNumbers();
}
