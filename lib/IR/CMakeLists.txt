tile_add_stage(TileIR
  Diagnostics.cpp
  Kernel.cpp
  MachineOps.cpp
  Ops.cpp
  TensorOps.cpp
)
