// The one file that Clang compiles.
#include "bias_relu.h"

#include <tile/tile.h>

[[tile::kernel]] void biasRelu(tile::view<float, 2> x, tile::view<const float, 2> bias) {
  tile::require(bias.extent(1) == x.extent(1));
  for (auto piece : tile::partition<16, 128>(x))
    piece.store(tile::maximum(piece.load() + tile::load<1, 128>(bias, {0, piece.index(1)}), 0.0f));
}
