// A product of joined matrices and a vector loads whole vectors, each of them once, and changes no
// layout in its loop. The upper bf16 of a word is widened where it lies.
// REQUIRES: cuda
// RUN: %device -O2 --cuda-gpu-arch=sm_90a %s | FileCheck %s

#include <tile/tile.h>

using matrix = tile::view<const tile::bf16, 2>;

// CHECK-LABEL: .entry {{.*}}$fast(
// CHECK-NOT: .shared
// CHECK-COUNT-5: ld.global.v4.b32
// CHECK-NOT: {{ld\.global|st\.shared}}
// CHECK: and.b32 {{.*}}, -65536;
// CHECK-NOT: ld.global
// CHECK: shfl.sync
[[tile::kernel, tile::warps(4)]] void product(matrix a, matrix b, tile::view<const tile::bf16, 1> x,
                                              tile::view<float, 2> y) {
  const int i = tile::bid(0);
  tile::of<float, 4, 1024> sums;
#pragma nounroll
  for (int k = 0; k < tile::cdiv(x.extent(0), 1024); ++k)
    sums += tile::cast<float>(
                tile::cat<0>(tile::load<2, 1024>(a, {i, k}), tile::load<2, 1024>(b, {i, k}))) *
            tile::load<1024>(x, {k});
  tile::store(y, {i, 0}, tile::sum<1>(sums));
}
