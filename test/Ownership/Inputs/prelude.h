// Short names for the ownership tests.
#pragma once

#include <tile/tile.h>

#define KERNEL [[tile::kernel]] void

using tile::bid;
using tile::cdiv;
using tile::num_blocks;
using tile::require;

using Input = tile::view<const int, 1>;
using Vector = tile::view<int, 1>;
using Matrix = tile::view<int, 2>;
using Batch = tile::view<int, 3>;

template <int... Dims> [[tile::function]] auto ones() { return tile::full<Dims...>(1); }
constexpr int least(int a, int b) { return a < b ? a : b; }
