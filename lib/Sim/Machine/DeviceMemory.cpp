#include "Machine/DeviceMemory.h"

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <cstring>

namespace tilec::sim {

/// Unowned bytes after each allocation, so that a small overrun never lands in the next.
constexpr u64 Gap = 256;
/// Larger allocations are left untouched, so that they cost only the pages that are used.
constexpr u64 LargestJunkFill = u64{64} << 20;

u8 *DeviceMemory::allocate(u64 Size, int Device, u64 Alignment, Allocation::Origin Kind) {
  if (Size > Capacity)
    return nullptr;
  Alignment = std::max<u64>(Alignment, 256);
  auto *Data = static_cast<u8 *>(std::aligned_alloc(Alignment, alignTo(Size + Gap, Alignment)));
  if (!Data)
    return nullptr;
  if (Size <= LargestJunkFill)
    std::memset(Data, 0xff, Size);
  const auto Begin = reinterpret_cast<u64>(Data);
  Allocations[Begin] = {.Begin = Begin, .Size = Size, .Device = Device, .Kind = Kind};
  InUse[Device] += Size;
  return Data;
}

bool DeviceMemory::release(void *Pointer) {
  Recent = nullptr;
  const auto Entry = Allocations.extract(reinterpret_cast<u64>(Pointer));
  if (!Entry)
    return false;
  InUse[Entry.mapped().Device] -= Entry.mapped().Size;
  std::free(Pointer);
  return true;
}

Allocation *DeviceMemory::search(u64 Address, u64 Bytes) {
  auto After = Allocations.upper_bound(Address);
  if (After == Allocations.begin() || !(--After)->second.contains(Address, Bytes))
    return nullptr;
  return Recent = &After->second;
}

std::string DeviceMemory::describe(u64 Address) const {
  constexpr u64 Near = 1 << 20;
  const Allocation *Nearest = nullptr;
  u64 Least = Near;
  for (const auto &[Begin, A] : Allocations) {
    const u64 Distance =
        Address < Begin ? Begin - Address : std::max(Address - Begin, A.Size) - A.Size;
    if (Distance < Least) {
      Least = Distance;
      Nearest = &A;
    }
  }
  if (!Nearest)
    return format("global address %#" PRIx64 ", which is near no allocation", Address);
  return format("offset %" PRId64 " of a global allocation of %" PRIu64 " bytes",
                static_cast<i64>(Address - Nearest->Begin), Nearest->Size);
}

DeviceMemory &deviceMemory() {
  // Never destroyed: the program's own static destructors may still free memory.
  static auto &Memory = *new DeviceMemory;
  return Memory;
}

} // namespace tilec::sim
