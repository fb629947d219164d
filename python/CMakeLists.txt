# The native half of the Python package. pip builds it, and puts the toolchain beside it.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
find_package(nanobind REQUIRED CONFIG)

nanobind_add_module(_core STABLE_ABI core.cpp)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/include)
install(TARGETS _core DESTINATION .)
