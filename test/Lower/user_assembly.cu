// A user's assembly reaches ptxas as written, even where it looks like the compiler's own.
// REQUIRES: cuda
// RUN: %device -O2 --cuda-gpu-arch=sm_90a %s | FileCheck %s

#include <tile/tile.h>

// CHECK: wgmma.mma_async %r{{[0-9]+}}, %r{{[0-9]+}};
[[tile::kernel]] void mistyped(tile::view<float, 1> c) {
  const auto product = [](float x) {
    float result;
    asm("wgmma.mma_async %0, %1;" : "=f"(result) : "f"(x));
    return result;
  };
  tile::store(c, {tile::bid(0)}, tile::map(product, tile::load<64>(c, {tile::bid(0)})));
}
