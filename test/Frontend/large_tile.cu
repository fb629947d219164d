// A very large tile compiles within seconds.
// REQUIRES: cuda
// RUN: timeout 60 %device -O2 --cuda-gpu-arch=sm_90a %s | FileCheck %s
#include <tile/tile.h>

// CHECK: .entry {{.*}}twice
[[tile::kernel]] void twice(tile::view<float, 2> x) {
  tile::store(x, {0, 0}, tile::load<4, 65536>(x, {0, 0}) * 2);
}
