// ptxas 13.0 mishandles constants among wgmma's sums, so the first product overwrites its sums, and
// the constants are added afterwards. A loop of one trip, in either form, hides none.
// Constants that LLVM finds only after lowering are disguised.
// REQUIRES: cuda
// DEFINE: %{late} = FileCheck %s --check-prefix=LATE --implicit-check-not='asm{{.*}}float 3.0'
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s | FileCheck %s
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DTEST_FIRST | FileCheck %s
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DTEST_LAST | FileCheck %s
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DLATE_TRIPS | %{late}
// RUN: %device -O2 --cuda-gpu-arch=sm_90a -emit-llvm %s -DLATE_START | %{late}

#include <tile/tile.h>

using input = tile::view<const tile::f16, 2>;

// CHECK-LABEL: define {{.*}}$fast"(
// CHECK: wgmma.mma_async{{.*}}, i1 false, float undef,
// CHECK: fadd {{.*}}3.000000e+00
// CHECK-LABEL: define {{.*}}$general"(
// CHECK: wgmma.mma_async{{.*}}, i1 false, float undef,
// CHECK: fadd {{.*}}3.000000e+00

// LATE-LABEL: define {{.*}}$fast"(
// LATE: xor i32 {{.*}}, 1077936128
// LATE: wgmma.mma_async
// LATE-LABEL: define {{.*}}$general"(
// LATE: xor i32 {{.*}}, 1077936128
// LATE: wgmma.mma_async
[[tile::kernel]] void half_used(input a, input b, tile::view<float, 2> c, int n) {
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
#elif defined(LATE_TRIPS)
  if (n != 1)
    return;
  for (int k = 0; k < n; ++k)
    step(k);
#elif defined(LATE_START)
  if (n != 3)
    return;
  sums = tile::full<64, 16>(float(n));
  step(0);
#else
  step(0);
#endif
  tile::store(c, {tile::bid(0), 0}, tile::extract<64, 8>(sums, {0, 0}));
}
