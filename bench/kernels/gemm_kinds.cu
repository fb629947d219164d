// Products of fp8, and batches of products.
#include "matmul.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(fp8_128x256x128, matmul<tile::float8_e4m3fn, 128, 256, 128, true, false, bf16>);
TILE_EXPORT(batched_128x256x64, batched_matmul<bf16, 128, 256, 64, true>);
