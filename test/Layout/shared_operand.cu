// A tile and its transpose count once against shared memory, so wgmma reads both operands there.
// REQUIRES: cuda
// RUN: %device -O2 --cuda-gpu-arch=sm_90a %s | FileCheck %s

// CHECK-LABEL: .entry {{.*}}$fast(
// CHECK-NOT: {{ld.global|ldmatrix|ld.shared}}
// CHECK: wgmma.mma_async

#include <tile/tile.h>
[[tile::kernel]] void gram(tile::view<const tile::bf16, 2> x, tile::view<float, 2> c) {
  const auto rows = tile::load<128, 512>(x, {tile::bid(0), 0});
  tile::store(c, {tile::bid(0), 0}, tile::matmul(rows, tile::transpose(rows)));
}
