tile_add_stage(TileHost Host.cpp)
