// A kernel waits for the one before it, unless all that it has touched so far is frozen.
// REQUIRES: cuda
// RUN: %device -O1 --cuda-gpu-arch=sm_90a %s | FileCheck %s

#include <tile/tile.h>

// CHECK-LABEL: .entry {{.*}}scale{{.*}}$general(
// CHECK-NOT: griddepcontrol
// CHECK: ld.global
// CHECK: griddepcontrol.wait
// CHECK: ld.global
// CHECK-NOT: griddepcontrol.wait
// CHECK: st.global
[[tile::kernel]] void scale(tile::frozen_view<float, 1> weights, tile::view<float, 1> x) {
  const auto weight = tile::load<32>(weights, {0});
  tile::store(x, {tile::bid(0)}, tile::load<32>(x, {tile::bid(0)}) * weight);
}

// CHECK-LABEL: .entry {{.*}}clear{{.*}}$general(
// CHECK: griddepcontrol.wait
// CHECK: st.global
[[tile::kernel]] void clear(tile::view<float, 1> x) {
  tile::store(x, {tile::bid(0)}, tile::zeros<float, 32>());
}
