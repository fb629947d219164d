tile_add_stage(TileIR
  Diagnostics.cpp
  Kernel.cpp
  Ops.cpp
)
