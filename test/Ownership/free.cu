// Safety is free: a proved kernel has the same code as with the opt-out.
// REQUIRES: cuda
// RUN: %device --cuda-gpu-arch=sm_90a -O2 %s -DOUT= > %t.proved
// RUN: %device --cuda-gpu-arch=sm_90a -O2 %s -DOUT=tile::unchecked > %t.unchecked
// RUN: grep -v tile_record %t.proved > %t.1 && grep -v tile_record %t.unchecked > %t.2
// RUN: diff %t.1 %t.2 && grep -q wgmma %t.1

#include <tile/tile.h>

using tile::f16;

[[tile::kernel]] void add(tile::view<const float, 1> a, tile::view<const float, 1> b,
                          tile::view<float, 1> c) {
  const int i = tile::bid(0);
  tile::store(OUT(c), {i}, tile::load<1024>(a, {i}) + tile::load<1024>(b, {i}));
}

[[tile::kernel]] void matmul(tile::view<const f16, 2> a, tile::view<const f16, 2> b,
                             tile::view<f16, 2> c) {
  for (auto out : tile::partition<64, 64>(OUT(c))) {
    auto acc = tile::zeros<float, 64, 64>();
    for (int k = 0; k < tile::cdiv(a.extent(1), 64); ++k)
      acc = tile::mma(tile::load<64, 64>(a, {out.index(0), k}),
                      tile::transpose(tile::load<64, 64>(b, {out.index(1), k})), acc);
    out.store(tile::cast<f16>(acc));
  }
}
