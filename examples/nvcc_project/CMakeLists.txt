# A project that nvcc builds. Its last two lines are all that the tile kernel adds.
cmake_minimum_required(VERSION 3.25)
project(Layer LANGUAGES CXX CUDA)

find_package(CUDAToolkit REQUIRED)
add_executable(layer main.cu)
target_link_libraries(layer PRIVATE CUDA::cublas)

find_package(ClangTile REQUIRED)
clang_tile_sources(layer bias_relu.cu)
