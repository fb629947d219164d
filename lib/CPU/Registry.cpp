//===- Registry.cpp - The records of the program's kernels ----------------===//

#include "Runtime/Target.h"
#include "tile/status.h"

#include <map>
#include <mutex>

using namespace tilec;

namespace {
struct Entry {
  const char *Json;
  /// Parsed at the first launch, so that unused kernels do not slow a program's start.
  std::optional<LaunchRecord> Record;
};

struct Registry {
  std::mutex Lock;
  std::map<void (*)(), Entry> Entries;
};
} // namespace

static Registry &registry() {
  // Never destroyed: destructors of globals may launch kernels.
  static Registry &All = *new Registry;
  return All;
}

/// The host stage calls this for each kernel, from a constructor that runs before the program's.
extern "C" void __tile_register_kernel(void (*Kernel)(), const char *Json) {
  const std::lock_guard Guard(registry().Lock);
  // A library may be loaded where an unloaded one lay.
  registry().Entries[Kernel] = {Json, std::nullopt};
}

const LaunchRecord &tilec::recordOf(void (*Kernel)()) {
  const std::lock_guard Guard(registry().Lock);
  const auto Found = registry().Entries.find(Kernel);
  if (Found == registry().Entries.end())
    throw tile::error("the function given to tile::launch is not a [[tile::kernel]] that "
                      "clang-tile compiled for the CPU target");
  auto &[Json, Record] = Found->second;
  if (!Record)
    Record = LaunchRecord::fromJson(Json);
  if (!Record)
    throw tile::error("the kernel's launch record is not one that this runtime can read");
  return *Record;
}
