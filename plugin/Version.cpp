//===- Version.cpp - Refuses to run in another Clang ----------------------===//

#include "llvm/Config/llvm-config.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>

/// Another Clang would crash in the plugin, or never see it. So this runs before anything
/// registers.
[[gnu::constructor(101)]] static void checkClangVersion() {
  // A plain call of `clang::getClangFullVersion` could reach the library that we brought along.
  const auto FullVersion = reinterpret_cast<std::string (*)()>(
      dlsym(RTLD_DEFAULT, "_ZN5clang19getClangFullVersionB5cxx11Ev"));
  const std::string Running = FullVersion ? FullVersion() : "";
  // Patch releases keep the ABI.
  const std::string Series =
      "version " + std::to_string(LLVM_VERSION_MAJOR) + "." + std::to_string(LLVM_VERSION_MINOR);
  if (Running.empty() || Running.find(Series + ".") != std::string::npos)
    return;
  std::fprintf(stderr, "error: the clang-tile plugin was built for Clang %s, but this is %s\n",
               LLVM_VERSION_STRING, Running.c_str());
  std::_Exit(1);
}
