// A tile prints once and in order, and a failed assertion says where it is.
// REQUIRES: sim
// RUN: %cpu "%s" %cpu_libs -o %t.cpu
// RUN: %t.cpu | FileCheck --match-full-lines --implicit-check-not=print.cu %s
// RUN: not --crash %t.cpu fail | FileCheck --check-prefix=FAILS %s
// RUN: %sim -O1 --cuda-gpu-arch=sm_90a "%s" %sim_libs -o %t.sim
// RUN: %t.sim | FileCheck --match-full-lines --implicit-check-not=print.cu %s
// RUN: not %t.sim fail | FileCheck --check-prefix=FAILS %s
#include <tile/tile.h>

#include <cmath>

[[tile::kernel]] void show(tile::view<int, 2> x, int limit) {
  for (auto piece : tile::partition<2, 18>(x)) {
    const auto t = piece.load() + tile::reshape<2, 18>(tile::arange<36>());
    // CHECK: print.cu:[[@LINE+1]]: block (0, 0, 0): 100%s sure -3 18446744073709551615 0.5 1
    tile::print("100%s sure", int8_t(-3), ~uint64_t(0), tile::f16(0.5f), limit > 0);
    // CHECK-NEXT: print.cu:[[@LINE+4]]: block (0, 0, 0): t [0, 0] 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15
    // CHECK-NEXT: print.cu:[[@LINE+3]]: block (0, 0, 0): t [0, 16] 16 17
    // CHECK-NEXT: print.cu:[[@LINE+2]]: block (0, 0, 0): t [1, 0] 18 19 {{.*}} 33
    // CHECK-NEXT: print.cu:[[@LINE+1]]: block (0, 0, 0): t [1, 16] 34 35
    tile::print("t", t);
    // CHECK-NEXT: print.cu:[[@LINE+1]]: block (0, 0, 0): narrow [0] 1.5 -inf
    tile::print("narrow", tile::cast<tile::float8_e5m2>(tile::astile(1.5f, -INFINITY)));
    tile::assert_that(limit > 0, "the limit is positive");
    // FAILS: print.cu:[[@LINE+1]]: block (0, 0, 0): too large: assertion failed at [1, 2]
    tile::assert_that(t < limit, "too large");
    piece.store(t);
  }
}

int main(int argc, char **) {
  tile::tensor<int, 2> x({2, 18});
  try {
    // Printing its block does not make a kernel need a grid.
    return !tile::launch(show, {}, x, argc > 1 ? 20 : 36).ok() || x.to_host()[35] != 35;
  } catch (const tile::error &) {
    return 1;
  }
}
