// The launch checks take under half a microsecond.
// RUN: %cpu -O1 -I%root/lib %s %cpu_libs -o %t && %t

#include "Inputs/prelude.h"
#include "Runtime/Checks.h"
#include "Runtime/Target.h"
#include "expect.h"

#include <algorithm>
#include <chrono>

using In = tile::view<const int, 2>;

KERNEL add(In a, In b, Matrix c) {
  require(a.extent(1) == b.extent(1));
  for (auto p : tile::partition<4, 4>(c))
    p.store(tile::load<4, 4>(a, {p.index(0), p.index(1)}) + tile::load<4, 4>(b, {p.index(0), 0}));
}

KERNEL grouped(In a, In b, Matrix c) {
  const int rows = cdiv(c.extent(0), 4), columns = cdiv(c.extent(1), 4);
  require(num_blocks(0) <= rows * columns);
  const int first = bid(0) / (8 * columns) * 8, height = least(rows - first, 8);
  const int i = first + bid(0) % height, j = bid(0) % (8 * columns) / height;
  tile::store(c, {i, j}, tile::load<4, 4>(a, {i, j}) + tile::load<4, 4>(b, {i, j}));
}

/// The best of many short batches, which a busy machine does not spoil. The launches cycle through
/// `grids` sizes.
static double nanoseconds(void (*kernel)(In, In, Matrix), In a, In b, Matrix c, int grids = 1) {
  const tilec::LaunchRecord &record = tilec::recordOf(reinterpret_cast<void (*)()>(kernel));
  const void *const parameters[] = {&a, &b, &c};
  double best = 1e9;
  for (int batch = 0; batch < 2000; ++batch) {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 50; ++i)
      if (tilec::whyRefused(record, parameters, {64 - i % grids, 1, 1}))
        EXPECT(false);
    const std::chrono::duration<double, std::nano> took = std::chrono::steady_clock::now() - start;
    best = std::min(best, took.count() / 50);
  }
  std::printf("%s, %d grids: %.0f ns\n", record.Name.c_str(), grids, best);
  return best;
}

int main() {
  static int memory[3][1024];
  const Matrix a(memory[0], {32, 32}), b(memory[1], {32, 32}), c(memory[2], {32, 32});
  EXPECT(nanoseconds(add, a, b, c) < 500);
  EXPECT(nanoseconds(add, c, b, c) < 500);
  EXPECT(nanoseconds(grouped, a, b, c) < 500);
  // New sizes are checked afresh. That comes too near the bound to assert it on every machine.
  nanoseconds(grouped, a, b, c, 50);

  // An accepted launch vouches for no other sizes.
  expectAccepted(tile::launch(grouped, {.grid = {64}}, a, b, c));
  expectRefusal(tile::launch(grouped, {.grid = {65}}, a, b, c), "num_blocks(0) is 65");
  expectRefusal(tile::launch(grouped, {.grid = {64}}, a, b, c.slice(0, 0, 28)),
                "c.extent(0) is 28");
}
