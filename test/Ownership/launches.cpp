// What a launch accepts and refuses.
// RUN: %cpu %s %cpu_libs -o %t && %t

#include "Inputs/prelude.h"
#include "expect.h"

#include <random>
#include <set>

using In = tile::view<const int, 2>;

KERNEL copy(In from, Matrix to) {
  for (auto p : tile::partition<2, 2>(to))
    p.store(tile::load<2, 2>(from, {p.index(0), p.index(1)}));
}
KERNEL mirror(In from, Matrix to) {
  tile::store(to, {to.extent(0) - 1 - bid(0), 0}, tile::load<1, 4>(from, {bid(0), 0}));
}
KERNEL total(Matrix v) { tile::atomic_add(v, {0, 0}, ones<2, 2>()); }
KERNEL halfOptedOut(Input from, Vector to) {
  tile::store(tile::unchecked(to), {0}, tile::load<4>(from, {bid(0)}));
}
KERNEL optedOut(Input from, Vector to) {
  tile::store(tile::unchecked(to), {0}, tile::load<4>(tile::unchecked(from), {0}));
}
KERNEL needs(Vector v, int n, unsigned char flags, float scale) {
  require(v.extent(0) == 2 * n);
  if (flags > 127)
    require((n & (n - 1)) == 0 && scale > 0.5);
}
KERNEL scaled(Vector v, int pitch) {
  require(pitch > 0);
  tile::store_scalar(v, {bid(0) * pitch}, 1);
}
KERNEL divided(Matrix v, int n, bool runs) {
  if (runs)
    tile::store_scalar(v, {bid(0) / n, bid(0) % n}, 1);
}
KERNEL stepped(Matrix v, int end, int step) {
  for (int i = 0; i < end; i += step)
    tile::store_scalar(v, {bid(0), i}, 1);
}
KERNEL shifted(Input by, Vector v) {
  tile::store_scalar(v, {long(tile::load_scalar(by, {0})) + bid(0)}, 1);
}
KERNEL queued(Vector counter, Vector v, int rows, int pitch) {
  require(counter.extent(0) > 0 && pitch > 0);
  const int first = tile::atomic_add(counter, {0}, bid(0) * 1024 + 1);
  if (first >= 0 && first < rows)
    tile::store_scalar(v, {first * pitch}, 1);
}
KERNEL once(Vector v) { tile::store_scalar(v, {0}, 1); }

static int memory[4096];

static void conditions() {
  const Vector v(memory, {12});
  const Matrix m(memory, {4, 4});
  expectAccepted(tile::launch(needs, {}, v, 6, 0, 0.0f));
  expectRefusal(tile::launch(needs, {}, v, 5, 0, 0.0f),
                "needs: the requirement v.extent(0) == n * 2 at launches.cpp:27 does not hold "
                "(v.extent(0) is 12, n is 5)");
  expectRefusal(tile::launch(needs, {}, v, 6, 200, 1.0f), "launches.cpp:29");
  expectAccepted(tile::launch(needs, {}, v.slice(0, 0, 8), 4, 200, 1.0f));
  for (const float scale : {0.5f, __builtin_nanf("")})
    expectRefusal(tile::launch(needs, {}, v.slice(0, 0, 8), 4, 200, scale), "scale is");

  expectAccepted(tile::launch(scaled, {.grid = {2}}, v, INT32_MAX));
  expectRefusal(tile::launch(scaled, {.grid = {3}}, v, 1 << 30), "could overflow");
  const Vector counter(memory + 99, {1});
  expectAccepted(tile::launch(queued, {.grid = {1024}}, counter, v, 1 << 20, 2047));
  expectRefusal(tile::launch(queued, {.grid = {2}}, counter, v, 1 << 20, 4096), "could overflow");
  expectRefusal(tile::launch(queued, {.grid = {1025}}, counter, v, 4, 1), "could overflow");
  expectRefusal(tile::launch(scaled, {.grid = {2, 1, 2}}, v, 1), "never reads bid(2)");
  expectRefusal(tile::launch(once, {.grid = {2}}, v), "never reads bid(0)");
  expectAccepted(tile::launch(once, {}, v));
  expectAccepted(tile::launch(total, {.grid = {2, 2, 2}}, m));
  expectAccepted(tile::launch(copy, {.grid = {2, 2, 2}}, m, m));

  expectRefusal(tile::launch(divided, {.grid = {2}}, m, 0, true), "could be by zero");
  expectAccepted(tile::launch(divided, {.grid = {2}}, m, 0, false));
  expectRefusal(tile::launch(stepped, {.grid = {2}}, m, 4, -1), "might never reach its end");
  expectAccepted(tile::launch(stepped, {.grid = {2}}, m, 0, 0));
}

static void sharing() {
  const Matrix m(memory, {4, 4});
  const Vector v(memory, {12});
  expectRefusal(tile::launch(mirror, {.grid = {4}}, m, m),
                "'from' and 'to' are the same memory, and the kernel writes 'to'");
  expectRefusal(tile::launch(copy, {}, Matrix(memory + 1, {4, 4}), m), "'from' and 'to' overlap");
  expectRefusal(tile::launch(copy, {}, tile::permute<1, 0>(m), m), "overlap");
  expectAccepted(tile::launch(copy, {}, m.slice(1, 0, 2), m.slice(1, 2, 4)));
  expectAccepted(tile::launch(copy, {}, m.slice(1, 1, 1), m));
  expectRefusal(tile::launch(copy, {}, m, Matrix(memory + 99, {4, 4}, {0, 1})),
                "the kernel writes 'to', whose strides");
  expectAccepted(tile::launch(total, {}, Matrix(memory, {2, 2}, {0, 0})));
  expectRefusal(tile::launch(copy, {}, Matrix(memory, {4, 4}, {INT64_MAX, 1}), m), "beyond");
  // The proof took `by` for a constant.
  expectRefusal(tile::launch(shifted, {.grid = {2}}, v, v), "the same memory");
  expectRefusal(tile::launch(halfOptedOut, {.grid = {1}}, v.slice(0, 1, 9), v), "overlap");
  expectAccepted(tile::launch(optedOut, {}, v.slice(0, 1, 9), v));
}

/// Compares the verdicts on random strided views with their sets of addresses.
static void interleaving() {
  std::minstd_rand random;
  const auto between = [&](int low, int high) { return low + int(random() % (high - low + 1)); };
  const auto draw = [&](std::multiset<const int *> &addresses) {
    const Matrix m(memory + between(200, 230), {between(1, 5), between(1, 5)},
                   {between(-12, 12), between(-6, 6)});
    for (int i = 0; i < m.extent(0); ++i)
      for (int j = 0; j < m.extent(1); ++j)
        addresses.insert(m.data() + i * m.stride(0) + j * m.stride(1));
    return m;
  };
  int accepted = 0;
  for (int trial = 0; trial < 4000; ++trial) {
    std::multiset<const int *> read, written;
    const Matrix from = draw(read), to = draw(written);
    bool safe = true;
    for (const int *address : written)
      safe &= written.count(address) == 1 && !read.contains(address);
    EXPECT(tile::launch(mirror, {.grid = {1}}, from, to).ok() == safe);
    accepted += safe;
  }
  EXPECT(accepted > 1000 && accepted < 3000);
}

// The offset fills its type, so no launch could show that adding to it does not wrap.
KERNEL anyOffset(tile::view<const int64_t, 1> offsets, Vector v, Vector pieces) {
  for (auto p : tile::partition<256>(pieces))
    tile::store_at(v.slice(0, p.index(0), p.index(0) + 1), {tile::load_scalar(offsets, {0})},
                   ones<1>());
}

int main() {
  expectAccepted(tile::launch(anyOffset, {}, tile::tensor<int64_t, 1>({1}, {0}),
                              tile::tensor<int, 1>({4}), tile::tensor<int, 1>({1024})));
  conditions();
  sharing();
  interleaving();
}
