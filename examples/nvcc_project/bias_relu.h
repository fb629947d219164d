#pragma once

#include <tile/launch.h>
#include <tile/view.h>

/// x = max(x + bias, 0), where the bias is one row.
TILE_KERNEL void biasRelu(tile::view<float, 2> x, tile::view<const float, 2> bias);
