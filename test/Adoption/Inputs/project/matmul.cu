#include <matmul.h>
#include <scale.h>
#include <tile/tile.h>

template <class T>
[[tile::kernel]] void matmul(tile::view<const T, 2> a, tile::view<const T, 2> b,
                             tile::view<T, 2> c) {
  tile::require(a.extent(1) == b.extent(0));
  for (auto out : tile::partition<64, 64>(c)) {
    auto sum = tile::zeros<float, 64, 64>();
    for (int k = 0; k < tile::cdiv(a.extent(1), 32); ++k)
      sum = tile::mma(tile::load<64, 32>(a, {out.index(0), k}),
                      tile::load<32, 64>(b, {k, out.index(1)}), sum);
    out.store(tile::cast<T>(sum * scale));
  }
}

TILE_INSTANTIATE(matmul<tile::f16>);

const char *greeting() { return GREETING; }
