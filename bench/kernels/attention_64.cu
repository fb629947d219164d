// Attention with heads of 64.
#include "attention.h"

#include <tile/export.h>

TILE_EXPORT(full_128x128, attention<tile::bf16, 64, false, 128, 128>);
TILE_EXPORT(full_192x128, attention<tile::bf16, 64, false, 192, 128>);
TILE_EXPORT(causal_128x128, attention<tile::bf16, 64, true, 128, 128>);
TILE_EXPORT(causal_192x128, attention<tile::bf16, 64, true, 192, 128>);
