// The kernels that `mixture_of_experts<bf16, 64, 8>` launches.
#include "moe.h"

#include <tile/export.h>

using tile::bf16;

TILE_EXPORT(clear_counts, clear_counts<64>);
TILE_EXPORT(choose_experts, choose_experts<bf16, 64, 8, 16>);
TILE_EXPORT(assign_slots, assign_slots<64, 8, 128, 16>);
TILE_EXPORT(dispatch, dispatch<bf16, 8, 256>);
TILE_EXPORT(gated_layer, expert_layer<bf16, true, 128, 128, 64>);
TILE_EXPORT(plain_layer, expert_layer<bf16, false, 128, 256, 64>);
TILE_EXPORT(combine, combine<bf16, 8, 4, 256>);
