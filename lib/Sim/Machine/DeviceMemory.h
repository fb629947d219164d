// Global memory. A device address is a host address that lies in a known allocation.
#pragma once

#include "Support.h"

#include <map>

namespace tilec::sim {

struct Allocation {
  enum Origin : u8 { DeviceOnly, Managed, PinnedHost };
  /// The bytes that one launch touched, as an interval.
  struct Span {
    u64 Launch = 0, Begin = 0, End = 0;
  };

  u64 Begin = 0, Size = 0;
  int Device = 0;
  Origin Kind = DeviceOnly;
  /// By the parity of the launch's number, so that the launch before is still known.
  Span Read[2] = {}, Written[2] = {};

  bool contains(u64 Address, u64 Bytes) const {
    return Address - Begin <= Size && Bytes <= Size - (Address - Begin);
  }
};

class DeviceMemory {
public:
  static constexpr u64 Capacity = u64{80} << 30; ///< Of each device.

  /// Returns null if there is no room. The contents are junk, as on a device.
  u8 *allocate(u64 Size, int Device, u64 Alignment = 256,
               Allocation::Origin Kind = Allocation::DeviceOnly);
  bool release(void *Pointer);
  u64 bytesInUse(int Device) { return InUse[Device]; }

  /// The allocation that holds all of these bytes, or null.
  Allocation *find(u64 Address, u64 Bytes) {
    return Recent && Recent->contains(Address, Bytes) ? Recent : search(Address, Bytes);
  }
  /// Says where an address lies that `find` refused.
  std::string describe(u64 Address) const;

private:
  Allocation *search(u64 Address, u64 Bytes);

  std::map<u64, Allocation> Allocations;
  std::map<int, u64> InUse;
  Allocation *Recent = nullptr;
};

DeviceMemory &deviceMemory();

} // namespace tilec::sim
