// Runs the fuzzer's programs, and prints a hash of what each one wrote.
#pragma once

#include <tile/tile.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

using tile::bf16, tile::f16, tile::tf32;
using e4m3 = tile::float8_e4m3fn;
using e8m0 = tile::float8_e8m0fnu;

// These three are defined only for small positive numbers.
[[tile::function]] inline int collatzSteps(int x) {
  int steps = 0;
  for (; x != 1; ++steps)
    x = x % 2 ? (3 * x) + 1 : x / 2;
  return steps;
}
[[tile::function]] inline int commonDivisor(int x, int y) {
  while (x != y)
    x > y ? x -= y : y -= x;
  return x;
}
[[tile::function]] inline int lookUp(int x) {
  static constexpr int table[] = {3, 1, 4, 1};
  return table[x - 1] + (12 / x);
}

/// An input of numbers from -3 to 3, and an output with several slots.
template <class T> struct Pair {
  tile::view<const T, 2> in;
  tile::view<T, 3> out;
};

template <class A, class B, class C, class D> struct Arrays {
  Pair<A> p0;
  Pair<B> p1;
  Pair<C> p2;
  Pair<D> p3;
  /// For atomic additions.
  tile::view<int, 2> sums;
  /// Twelve indices, most of which overflow when they are multiplied or added to.
  tile::view<const int64_t, 1> far;
  /// From 0 to 5.
  int n;
};

template <class All> struct Program {
  int seed;
  void (*kernel)(All);
  /// The most slots that it uses of any output.
  int slots;
  tile::grid_size grid;
  /// The CPU target's hash, or 0.
  uint64_t expected;
};

inline uint64_t mix(uint64_t x) {
  x = (x + 1) * 0x9E3779B97F4A7C15;
  return x ^ x >> 29;
}

template <class T, int Rank> void absorb(uint64_t &hash, const tile::tensor<T, Rank> &t) {
  // By value, since the sign of a product's zero depends on the order of its sum.
  for (const T value : t.to_host())
    hash = mix(hash ^ int64_t(+value));
}

struct Size {
  int rows, columns, pitch, n;
};

template <class T> struct Storage {
  explicit Storage(Size size) : size(size) {
    std::vector<T> values;
    for (int p = 0; p < size.rows * size.pitch; ++p)
      values.push_back(T(int(mix(mix(p) + sizeof(T)) % 7) - (std::is_unsigned_v<T> ? 0 : 3)));
    in = {{size.rows, size.pitch}, values};
  }
  Pair<T> fresh(int slots) {
    out = tile::tensor<T, 3>({slots, size.rows, size.pitch});
    return {in.view().slice(1, 0, size.columns), out.view().slice(2, 0, size.columns)};
  }

  Size size;
  tile::tensor<T, 2> in;
  tile::tensor<T, 3> out;
};

template <class A, class B, class C, class D> struct Setting {
  void run(const Program<Arrays<A, B, C, D>> &program, uint64_t &hash) {
    tile::tensor<int, 2> sums({20, 40});
    const int slots = program.slots;
    const tile::status status =
        tile::launch(program.kernel, {.grid = program.grid},
                     Arrays<A, B, C, D>{a.fresh(slots), b.fresh(slots), c.fresh(slots),
                                        d.fresh(slots), sums, far, size.n});
    if (!status.ok()) {
      std::printf("%s\n", status.message().c_str());
      std::exit(2);
    }
    absorb(hash, a.out), absorb(hash, b.out), absorb(hash, c.out), absorb(hash, d.out);
    absorb(hash, sums);
  }

  Size size;
  tile::tensor<int64_t, 1> far{{12},
                               {INT64_MIN, 0, INT64_MAX, 1LL << 58, -1, INT64_MAX - 9, 1,
                                INT32_MAX - 5, 1LL << 32, INT32_MIN, (1LL << 62) + 1, 20}};
  Storage<A> a{size};
  Storage<B> b{size};
  Storage<C> c{size};
  Storage<D> d{size};
};

/// The first argument is how many programs to skip. Fails if a hash is not the expected one.
template <class A, class B, class C, class D>
int runAll(int argc, char **argv, const std::vector<Program<Arrays<A, B, C, D>>> &programs) {
  // Aligned rows take the fast variant, and odd ones the general variant.
  Setting<A, B, C, D> aligned{{136, 80, 80, 5}}, odd{{67, 51, 51, 2}};
  // Odd rows at each step of alignment, hardly any elements, and none.
  Setting<A, B, C, D> others[] = {{{70, 45, 48, 3}}, {{41, 70, 80, 1}}, {{1, 3, 3, 0}},
                                  {{0, 16, 16, 1}},  {{37, 51, 52, 2}}, {{66, 41, 42, 4}}};
  int wrong = 0;
  for (size_t next = argc > 1 ? std::atoi(argv[1]) : 0; next < programs.size(); ++next) {
    const auto &program = programs[next];
    uint64_t hash = 0;
    aligned.run(program, hash);
    odd.run(program, hash);
    others[program.seed % std::size(others)].run(program, hash);
    if (hash != program.expected) {
      std::printf("program %d gives %llu\n", program.seed, static_cast<unsigned long long>(hash));
      std::fflush(stdout);
      wrong += program.expected != 0;
    }
  }
  std::printf("%zu programs, %d wrong\n", programs.size(), wrong);
  return wrong != 0;
}
