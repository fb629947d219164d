// Products with the activation that follows them.
#include "fused_matmul.h"

#include <tile/export.h>

TILE_EXPORT(gelu_128x256x64, linear_gelu<tile::bf16, 128, 256, 64>);
TILE_EXPORT(swiglu_128x128x64, swiglu<tile::bf16, 128, 128, 64>);
