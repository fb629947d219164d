// ptxas 13.0 mishandles constants among wgmma's sums, so the first product overwrites its sums, and
// the constants are added afterwards. A loop of one trip, in either form, hides none.
// REQUIRES: cuda
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s | FileCheck %s
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DTEST_FIRST | FileCheck %s
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DTEST_LAST | FileCheck %s

#include <tile/tile.h>

using input = tile::view<const tile::f16, 2>;

// CHECK-LABEL: define {{.*}}$fast"(
// CHECK: wgmma.mma_async{{.*}}, i1 false, float undef,
// CHECK: fadd {{.*}}3.000000e+00
// CHECK-LABEL: define {{.*}}$general"(
// CHECK: wgmma.mma_async{{.*}}, i1 false, float undef,
// CHECK: fadd {{.*}}3.000000e+00
[[tile::kernel]] void half_used(input a, input b, tile::view<float, 2> c) {
  auto sums = tile::full<64, 16>(3.0f);
  const auto step = [&](int k) {
    sums = tile::mma(tile::load<64, 16>(a, {tile::bid(0), k}),
                     tile::transpose(tile::load<16, 16>(b, {0, k})), sums);
  };
#if defined(TEST_FIRST)
  for (int k = 0; k < 1; ++k)
    step(k);
#elif defined(TEST_LAST)
  int k = 0;
  do
    step(k);
  while (++k < 1);
#else
  step(0);
#endif
  tile::store(c, {tile::bid(0), 0}, tile::extract<64, 8>(sums, {0, 0}));
}
