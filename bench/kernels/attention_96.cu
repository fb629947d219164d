// Attention with heads of 96, which is no power of two.
#include "attention.h"

#include <tile/export.h>

TILE_EXPORT(causal_128x128, attention<tile::bf16, 96, true>);
