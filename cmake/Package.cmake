# What is installed. The build folder has the same layout, so it serves as a prefix too.
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include ${PROJECT_BINARY_DIR}/include SYMBOLIC)
install(DIRECTORY include/tile DESTINATION include)

# Writes and installs one pkg-config file, and installs the library of the same name.
function(tile_add_package name library description cflags libs)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME ${name})
  string(REPLACE " " "\\ " cuda "${TILE_CUDA_ROOT}")
  configure_file(cmake/clang-tile.pc.in lib/pkgconfig/${name}.pc @ONLY)
  install(TARGETS ${library} DESTINATION lib)
  install(FILES ${PROJECT_BINARY_DIR}/lib/pkgconfig/${name}.pc DESTINATION lib/pkgconfig)
endfunction()

if(TARGET ClangTile)
  install(TARGETS ClangTile DESTINATION lib)
endif()

tile_add_package(clang-tile-cpu TileCPU "on the CPU, as plain C++" "" "-lclang-tile-cpu")
if(TILE_CUDA_ROOT)
  set(cuda_flags "--cuda-path=\${cuda} -isystem \${cuda}/include/cccl -Wno-unknown-cuda-version")
  tile_add_package(clang-tile TileGPU "on the GPU" "${cuda_flags}"
    "-lclang-tile -L\${cuda}/lib64 -lcudart_static -ldl -lrt")
endif()
if(TARGET TileSim)
  tile_add_package(clang-tile-sim TileSim "in the PTX simulator"
    "${cuda_flags} --cuda-include-ptx=all" "-lclang-tile -lclang-tile-sim")
endif()
