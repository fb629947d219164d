# The autotuner joins each target's runtime library, from which only programs that use it take it.
find_package(nlohmann_json 3.11 REQUIRED)
tile_add_library(TileTune OBJECT
  Copies.cpp
  ResultFile.cpp
  Trials.cpp
  Tuner.cpp
)
target_link_libraries(TileTune PRIVATE nlohmann_json::nlohmann_json)

target_sources(TileCPU PRIVATE CPU.cpp $<TARGET_OBJECTS:TileTune>)
if(TARGET TileGPU)
  target_sources(TileGPU PRIVATE GPU.cpp $<TARGET_OBJECTS:TileTune>)
endif()
