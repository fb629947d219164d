tile_add_library(TileCPU
  Launch.cpp
  Memory.cpp
  Registry.cpp
)
target_link_libraries(TileCPU PRIVATE TileLaunch TileRecord)
