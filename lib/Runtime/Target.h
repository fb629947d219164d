//===- Target.h - What each target's runtime provides -------------*- C++ -*-===//
//
// Beside `tile::detail::launch`, `release` and `copy_to_host`, which the public headers declare.
// These functions throw `tile::error`.
//
//===----------------------------------------------------------------------===//

#ifndef CLANG_TILE_RUNTIME_TARGET_H
#define CLANG_TILE_RUNTIME_TARGET_H

#include "Record/LaunchRecord.h"

namespace tilec {

/// DLPack's `DLDeviceType`.
enum class DeviceType : uint8_t { CPU = 1, CUDA = 2, CUDAHost = 3, CUDAManaged = 13 };

/// Where this runtime's kernels run.
DeviceType deviceType();

/// Makes a device current while it lives. A negative number leaves things as they are.
class OnDevice {
public:
  explicit OnDevice(int Device) : Previous(select(Device)) {}
  ~OnDevice() { restore(Previous); }
  OnDevice(const OnDevice &) = delete;

private:
  /// Returns the device to go back to, or a negative number.
  static int select(int Device);
  static void restore(int Device) noexcept;

  int Previous;
};

/// The record of a kernel, which on the GPU is that of the current device's code.
const LaunchRecord &recordOf(void (*Kernel)());

/// Memory for a tensor, that starts as a copy of `Values`, or as zeros if that is null.
void *allocateBytes(size_t Bytes, const void *Values);

} // namespace tilec

#endif // CLANG_TILE_RUNTIME_TARGET_H
