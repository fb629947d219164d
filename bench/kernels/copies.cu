// Sums of vectors, and transposes.
#include "transpose.h"
#include "vector_add.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(add_f32_1024, vector_add<float, 1024>);
TILE_EXPORT(add_bf16_2048, vector_add<bf16, 2048>);
TILE_EXPORT(transpose_f32_64x64, transpose_matrix<float, 64, 64>);
TILE_EXPORT(transpose_bf16_64x64, transpose_matrix<bf16, 64, 64>);
TILE_EXPORT(transpose_bf16_128x128, transpose_matrix<bf16, 128, 128>);
