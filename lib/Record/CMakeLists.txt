# Shared by the compiler and the runtime, so free of LLVM.
find_package(nlohmann_json 3.11 REQUIRED)
add_library(TileRecord OBJECT Checks.cpp LaunchRecord.cpp Range.cpp)
target_include_directories(TileRecord PUBLIC ${PROJECT_SOURCE_DIR}/lib)
target_include_directories(TileRecord SYSTEM PRIVATE
  $<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>)
