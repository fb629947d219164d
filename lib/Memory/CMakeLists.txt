tile_add_stage(TileMemory
  Barriers.cpp
  LiveRange.cpp
  Placement.cpp
  ProgramOrder.cpp
)
