// Softmax. An export's name ends in its tile shape and its hint for warps.
#include "softmax.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(bf16_2x1024_w4, softmax<bf16, 1024, 2, 4>);
TILE_EXPORT(bf16_4x1024_w8, softmax<bf16, 1024, 4, 8>);
TILE_EXPORT(bf16_4x1024_w4, softmax<bf16, 1024, 4, 4>);
TILE_EXPORT(bf16_1x4096_w4, softmax<bf16, 4096, 1, 4>);
TILE_EXPORT(bf16_1x4096_w8, softmax<bf16, 4096, 1, 8>);
TILE_EXPORT(bf16_1x32768_w16, softmax<bf16, 32768, 1, 16>);
TILE_EXPORT(bf16_1x32768_w32, softmax<bf16, 32768, 1, 32>);
TILE_EXPORT(f32_1x3072, softmax<float, 3072>);
