// Products whose shapes leave large tiles too few, or too uneven, to fill the GPU.
#include "matmul.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(matmul_NT_128x192x64, matmul<bf16, 128, 192, 64, true>);
TILE_EXPORT(matmul_NT_128x128x64, matmul<bf16, 128, 128, 64, true>);
TILE_EXPORT(matmul_NT_128x64x128, matmul<bf16, 128, 64, 128, true>);
TILE_EXPORT(matmul_NT_64x128x128, matmul<bf16, 64, 128, 128, true>);
TILE_EXPORT(matmul_NT_128x256x64_c2, matmul<bf16, 128, 256, 64, true, false, bf16, 2>);
TILE_EXPORT(matmul_NT_128x240x64, matmul<bf16, 128, 240, 64, true>);
TILE_EXPORT(matmul_NT_256x160x64, matmul<bf16, 256, 160, 64, true>);
TILE_EXPORT(matmul_NT_256x128x64_c2, matmul<bf16, 256, 128, 64, true, false, bf16, 2>);
