tile_add_stage(TileDriver Passes.cpp Pipeline.cpp)
get_property(stages GLOBAL PROPERTY TILE_STAGES)

# Every stage, free of Clang, for `opt -load-pass-plugin`. The Clang plugin links the same objects.
add_library(TilePasses MODULE)
target_link_libraries(TilePasses PRIVATE ${stages} TileRecord)
set_target_properties(TilePasses PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
