# What the runtimes of all targets share.
tile_add_library(TileLaunch OBJECT
  Admission.cpp
  Alignment.cpp
  Checks.cpp
  Export.cpp
  List.cpp
  Overlap.cpp
  Tensor.cpp
  Watcher.cpp
)

if(TILE_CUDA_ROOT)
  tile_add_library(TileGPU
    GPU/CudaCalls.cpp
    GPU/Driver.cpp
    GPU/Kernels.cpp
    GPU/Launch.cpp
    GPU/Memory.cpp
    GPU/Stubs.cpp
    GPU/Variants.cpp
    GPU/Wrappers.cpp
  )
  target_link_libraries(TileGPU PRIVATE TileLaunch TileRecord tile_cuda_headers)
endif()
