// RMS norm. An export's name ends in its tile shape and its hint for warps.
#include "rms_norm.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(bf16_2x1024_w4, rms_norm<bf16, 1024, 2, 4>);
TILE_EXPORT(bf16_4x1024_w8, rms_norm<bf16, 1024, 4, 8>);
TILE_EXPORT(bf16_4x1024_w4, rms_norm<bf16, 1024, 4, 4>);
TILE_EXPORT(bf16_1x4096_w4, rms_norm<bf16, 4096, 1, 4>);
TILE_EXPORT(bf16_1x4096_w8, rms_norm<bf16, 4096, 1, 8>);
TILE_EXPORT(bf16_1x32768_w16, rms_norm<bf16, 32768, 1, 16>);
TILE_EXPORT(bf16_1x32768_w32, rms_norm<bf16, 32768, 1, 32>);
TILE_EXPORT(bf16_1x5120, rms_norm<bf16, 5120>);
