// c = a + b.
#pragma once

#include <tile/tile.h>

/// Block `i` adds tile `i`. No two blocks have the same index, so no two write the same element.
/// The last tile may reach past the end: there it loads zeros and stores nothing.
template <class T, int N = 1024>
[[tile::kernel]] void vector_add(tile::view<const T, 1> a, tile::view<const T, 1> b,
                                 tile::view<T, 1> c) {
  const int i = tile::bid(0);
  tile::store(c, {i}, tile::load<N>(a, {i}) + tile::load<N>(b, {i}));
}
