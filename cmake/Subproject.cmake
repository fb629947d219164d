# What FetchContent and add_subdirectory do. The plugin is built as a project of its own, so that it
# gets Clang and its own flags, whatever compilers the outer project uses. The outer project then
# sees the same package as if it were installed.
set(prefix ${CMAKE_CURRENT_BINARY_DIR}/prefix)
set(options -G ${CMAKE_GENERATOR})
if(CMAKE_GENERATOR MATCHES "^Ninja")
  set(options -G Ninja)
endif()
if(CLANG_TILE_TARGET STREQUAL "cpu")
  list(APPEND options -DTILE_CUDA=OFF)
else()
  list(APPEND options -DTILE_CUDA=ON
    "-DCUDAToolkit_ROOT=${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}\;${CUDAToolkit_ROOT}")
endif()
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env --unset=CC --unset=CXX --unset=CFLAGS --unset=CXXFLAGS
    ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_SOURCE_DIR} -B ${prefix} ${options} --log-level=WARNING
    "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
  COMMAND_ERROR_IS_FATAL ANY)

include(${prefix}/lib/cmake/ClangTile/ClangTileConfig.cmake)

cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
set(products ClangTile.so libclang-tile.a libclang-tile-cpu.a libclang-tile-sim.a)
list(TRANSFORM products PREPEND ${prefix}/lib/)
add_custom_target(clang_tile_build
  COMMAND ${CMAKE_COMMAND} --build ${prefix} --parallel ${cores} --target toolchain
  BYPRODUCTS ${products}
  COMMENT "Building clang-tile"
  USES_TERMINAL VERBATIM)
add_dependencies(ClangTile::headers clang_tile_build)
