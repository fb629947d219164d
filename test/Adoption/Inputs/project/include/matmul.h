#pragma once

#include <tile/launch.h>
#include <tile/view.h>

template <class T>
TILE_KERNEL void matmul(tile::view<const T, 2> a, tile::view<const T, 2> b, tile::view<T, 2> c);

const char *greeting();
