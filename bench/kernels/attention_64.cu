// Attention with heads of 64, in small tiles, so that two blocks share each multiprocessor.
#include "attention.h"

#include <tile/export.h>

TILE_EXPORT(full_64x128, attention<tile::bf16, 64, false, 64, 128, 4, 2>);
TILE_EXPORT(causal_64x128, attention<tile::bf16, 64, true, 64, 128, 4, 2>);
