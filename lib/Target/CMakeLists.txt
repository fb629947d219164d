tile_add_stage(TileTarget
  Ampere/WarpEngine.cpp
  Fragments.cpp
  Hopper/WarpgroupEngine.cpp
  Scalar.cpp
  Target.cpp
)
