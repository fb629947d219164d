# How the parts that users' programs link are built. They are free of LLVM.

# Declares a static library, or an OBJECT library if that word follows the name. It is optimised
# in every kind of build, because the tests' time and the cost of a launch depend on it.
function(tile_add_library name)
  if(NOT ARGV1 STREQUAL "OBJECT")
    list(PREPEND ARGN STATIC)
  endif()
  add_library(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/include)
  target_compile_options(${name} PRIVATE -O2 -Wall -Wextra -Wno-missing-field-initializers)
  set_target_properties(${name} PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()
