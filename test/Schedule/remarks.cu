// REQUIRES: cuda
// RUN: %device -O0 --cuda-gpu-arch=sm_90a -Rpass=tile -emit-llvm -Xclang -verify %s > /dev/null

#include <tile/tile.h>

using input = tile::view<const tile::f16, 2>;

[[tile::kernel]] void product(input a, input b, tile::view<float, 2> c, int rows, int shift) {
  const input top = a.slice(0, 0, rows);
  auto acc = tile::zeros<float, 64, 64>();
  for (int k = 0; k < tile::cdiv(a.extent(1), 64); ++k) {
    // expected-remark@+2 {{this load does not use TMA}}
    // expected-remark@+1 {{cp.async fills 4 stages of 8192 bytes}}
    const auto left = tile::load<64, 64>(top, {tile::bid(0), k});
    // expected-remark@+1 {{this load is not started ahead: its offset}}
    const auto right = tile::load_at<64, 64>(b, {64 * k, shift});
    acc = tile::mma(left, right, acc); // expected-remark {{the product uses wgmma on 4 warps}}
  }
  tile::store(c, {tile::bid(0), 0}, acc);
}
