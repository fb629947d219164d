// Products whose shapes leave large tiles too few, or too uneven, to fill the GPU.
#include "matmul.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(matmul_NT_128x192x64, matmul<bf16, 128, 192, 64, true>);
TILE_EXPORT(matmul_NT_128x128x64, matmul<bf16, 128, 128, 64, true>);
TILE_EXPORT(matmul_NT_128x64x128, matmul<bf16, 128, 64, 128, true>);
TILE_EXPORT(matmul_NT_64x128x128, matmul<bf16, 64, 128, 128, true>);
