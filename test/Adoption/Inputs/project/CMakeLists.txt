cmake_minimum_required(VERSION 3.25)
project(User LANGUAGES CXX)

if(URL)
  include(FetchContent)
  FetchContent_Declare(ClangTile GIT_REPOSITORY ${URL} GIT_TAG main)
  FetchContent_MakeAvailable(ClangTile)
else()
  find_package(ClangTile 0.1 REQUIRED)
endif()

add_library(kernels STATIC)
clang_tile_sources(kernels matmul.cu)

# Paths and definitions reach Clang though they are set later. Flags that it lacks do not.
target_include_directories(kernels PUBLIC include)
target_compile_definitions(kernels PRIVATE "GREETING=\"it's a b\"")
target_compile_options(kernels PRIVATE -fconserve-stack --expt-relaxed-constexpr)

add_executable(user main.cpp)
target_link_libraries(user kernels)
