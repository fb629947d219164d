// Products of bf16 in each order. An export's name ends in its tile shape and its hint
// for clusters.
#include "matmul.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(matmul_NT_128x256x64, matmul<bf16, 128, 256, 64, true>);
TILE_EXPORT(matmul_NN_128x256x64, matmul<bf16, 128, 256, 64, false>);
TILE_EXPORT(matmul_TN_128x256x64, matmul<bf16, 128, 256, 64, false, true>);
TILE_EXPORT(matmul_TT_128x256x64, matmul<bf16, 128, 256, 64, true, true>);
TILE_EXPORT(matmul_NT_128x256x64_c2, matmul<bf16, 128, 256, 64, true, false, bf16, 2>);
TILE_EXPORT(matmul_NN_128x256x64_c2, matmul<bf16, 128, 256, 64, false, false, bf16, 2>);
TILE_EXPORT(matmul_TN_128x256x64_c2, matmul<bf16, 128, 256, 64, false, true, bf16, 2>);
TILE_EXPORT(matmul_TT_128x256x64_c2, matmul<bf16, 128, 256, 64, true, true, bf16, 2>);
