// Products that share K among blocks.
#include "split_k.h"

#include <tile/export.h>

TILE_EXPORT(split_k_128x128x64, split_k_matmul<tile::bf16, 128, 128, 64>);
