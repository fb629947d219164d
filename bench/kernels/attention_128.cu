// Attention with heads of 128. An export's name ends in its queries and keys a tile.
#include "attention.h"

#include <tile/export.h>

TILE_EXPORT(full_128x128, attention<tile::bf16, 128, false, 128, 128>);
TILE_EXPORT(causal_128x128, attention<tile::bf16, 128, true, 128, 128>);
