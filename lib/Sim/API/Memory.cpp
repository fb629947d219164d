// The runtime's calls that allocate, copy and fill memory.
#include "API/Host.h"
#include "Machine/DeviceMemory.h"

#include <cstring>

namespace tilec::sim {

static Allocation *allocationAt(const void *Pointer, size_t Bytes) {
  return deviceMemory().find(reinterpret_cast<u64>(Pointer), Bytes);
}

static cudaError_t allocate(void **Result, size_t Bytes, Allocation::Origin Kind) {
  const auto Lock = lockDevice();
  const bool Fits = Bytes <= DeviceMemory::Capacity - deviceMemory().bytesInUse(currentDevice());
  *Result = Bytes && Fits ? deviceMemory().allocate(Bytes, currentDevice(), 256, Kind) : nullptr;
  return record(Bytes && !*Result ? cudaErrorMemoryAllocation : cudaSuccess);
}

static cudaError_t allocateNow(void **Result, size_t Bytes, Allocation::Origin Kind) {
  const cudaError_t Error = checkUnsafeCall();
  return Error ? record(Error) : allocate(Result, Bytes, Kind);
}

static bool isCapturing(cudaStream_t Stream) {
  cudaStreamCaptureStatus Status = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(Stream, &Status);
  return Status != cudaStreamCaptureStatusNone;
}

/// A range that starts in an allocation must end in it, and a device's range must start in one.
static bool isValid(const void *Pointer, size_t Bytes, bool OnDevice) {
  return allocationAt(Pointer, Bytes) || (Pointer && !OnDevice && !allocationAt(Pointer, 1));
}

static cudaError_t symbolAddress(void **Result, const void *Shadow, size_t Offset, size_t Bytes) {
  const Variable *V = registeredVariable(Shadow);
  if (!V || Offset + Bytes > V->Size)
    return record(V ? cudaErrorInvalidValue : cudaErrorInvalidSymbol);
  *Result = std::bit_cast<void *>(V->Address + Offset);
  return cudaSuccess;
}

extern "C" {

cudaError_t cudaMalloc(void **Result, size_t Bytes) {
  return allocateNow(Result, Bytes, Allocation::DeviceOnly);
}
cudaError_t cudaMallocManaged(void **Result, size_t Bytes, unsigned /*Flags*/) {
  return allocateNow(Result, Bytes, Allocation::Managed);
}
cudaError_t cudaMallocHost(void **Result, size_t Bytes) {
  return allocateNow(Result, Bytes, Allocation::PinnedHost);
}
cudaError_t cudaHostAlloc(void **Result, size_t Bytes, unsigned /*Flags*/) {
  return cudaMallocHost(Result, Bytes);
}
cudaError_t cudaMallocAsync(void **Result, size_t Bytes, cudaStream_t /*Stream*/) {
  return allocate(Result, Bytes, Allocation::DeviceOnly);
}

cudaError_t cudaFree(void *Pointer) {
  const auto Lock = lockDevice();
  if (const cudaError_t Error = Pointer ? checkUnsafeCall() : cudaSuccess)
    return record(Error);
  return record(!Pointer || deviceMemory().release(Pointer) ? stickyError()
                                                            : cudaErrorInvalidValue);
}
cudaError_t cudaFreeHost(void *Pointer) { return cudaFree(Pointer); }

cudaError_t cudaFreeAsync(void *Pointer, cudaStream_t Stream) {
  const auto Lock = lockDevice();
  if (Pointer && !allocationAt(Pointer, 0))
    return record(cudaErrorInvalidValue);
  // A graph's allocation keeps its address from launch to launch, so it stays.
  if (isCapturing(Stream))
    return cudaSuccess;
  return record(submit(Stream, [=] { deviceMemory().release(Pointer); }));
}

cudaError_t cudaMemcpyAsync(void *To, const void *From, size_t Bytes, cudaMemcpyKind Kind,
                            cudaStream_t Stream) {
  const auto Lock = lockDevice();
  const bool Between = Kind == cudaMemcpyDeviceToDevice;
  if (!Bytes)
    return cudaSuccess;
  if (!isValid(To, Bytes, Between || Kind == cudaMemcpyHostToDevice) ||
      !isValid(From, Bytes, Between || Kind == cudaMemcpyDeviceToHost))
    return record(cudaErrorInvalidValue);
  return record(submit(Stream, [=] {
    orderLaunches();
    std::memmove(To, From, Bytes);
  }));
}
cudaError_t cudaMemcpy(void *To, const void *From, size_t Bytes, cudaMemcpyKind Kind) {
  return cudaMemcpyAsync(To, From, Bytes, Kind, nullptr);
}

cudaError_t cudaMemsetAsync(void *To, int Value, size_t Bytes, cudaStream_t Stream) {
  const auto Lock = lockDevice();
  if (!Bytes)
    return cudaSuccess;
  if (!isValid(To, Bytes, true))
    return record(cudaErrorInvalidValue);
  return record(submit(Stream, [=] {
    orderLaunches();
    std::memset(To, Value, Bytes);
  }));
}
cudaError_t cudaMemset(void *To, int Value, size_t Bytes) {
  return cudaMemsetAsync(To, Value, Bytes, nullptr);
}

cudaError_t cudaGetSymbolAddress(void **Result, const void *Shadow) {
  return symbolAddress(Result, Shadow, 0, 0);
}

cudaError_t cudaMemcpyToSymbol(const void *Shadow, const void *From, size_t Bytes, size_t Offset,
                               cudaMemcpyKind Kind) {
  void *To = nullptr;
  const cudaError_t Error = symbolAddress(&To, Shadow, Offset, Bytes);
  return Error ? Error : cudaMemcpy(To, From, Bytes, Kind);
}

cudaError_t cudaMemcpyFromSymbol(void *To, const void *Shadow, size_t Bytes, size_t Offset,
                                 cudaMemcpyKind Kind) {
  void *From = nullptr;
  const cudaError_t Error = symbolAddress(&From, Shadow, Offset, Bytes);
  return Error ? Error : cudaMemcpy(To, From, Bytes, Kind);
}

cudaError_t cudaMemGetInfo(size_t *Free, size_t *Total) {
  const auto Lock = lockDevice();
  *Total = DeviceMemory::Capacity;
  *Free = *Total - deviceMemory().bytesInUse(currentDevice());
  return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes *Result, const void *Pointer) {
  static constexpr cudaMemoryType Types[] = {cudaMemoryTypeDevice, cudaMemoryTypeManaged,
                                             cudaMemoryTypeHost};
  const auto Lock = lockDevice();
  const Allocation *A = allocationAt(Pointer, 1);
  void *Address = const_cast<void *>(Pointer);
  *Result = {A ? Types[A->Kind] : cudaMemoryTypeUnregistered, A ? A->Device : cudaInvalidDeviceId,
             A ? Address : nullptr, A && A->Kind == Allocation::DeviceOnly ? nullptr : Address};
  return cudaSuccess;
}

} // extern "C"

} // namespace tilec::sim
