//===- Memory.cpp - How long a tensor's memory lives ----------------------===//
//
// An allocation is owned by its tensor and by each graph that captured a launch on it. When the
// last owner goes, a background thread calls `cudaFree`, which first waits for the work that is
// queued on every stream. So no destructor blocks and no launch pays for bookkeeping, yet even a
// reader that we never saw, such as cuBLAS, is safe.
//
// Events would not do. One for each launch costs as much as the launch, one recorded at the end
// needs streams that may be gone, and one for the whole context spoils other threads' captures.
//
//===----------------------------------------------------------------------===//

#include "Runtime/GPU/Memory.h"
#include "Runtime/Arguments.h"
#include "Runtime/Target.h"
#include "tile/tensor.h"

#include <condition_variable>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

using namespace tilec;

namespace {

struct Allocation {
  void *Data = nullptr;
  size_t Bytes = 0;
  int Device = 0;
  unsigned long long Context = 0;
};

/// Frees allocations in the background.
class Reaper {
public:
  /// Call this after CUDA has started, so that the thread stops before CUDA does.
  static Reaper &get() {
    // Never destroyed: graphs and global tensors may let go later.
    static Reaper &Only = *new Reaper;
    return Only;
  }

  /// Makes no CUDA call, which a graph's destructor may not.
  void add(const Allocation &Dead) {
    const std::lock_guard Guard(Lock);
    Queue.push_back(Dead);
    Changed.notify_all();
  }

  void drain() {
    std::unique_lock Guard(Lock);
    Changed.wait(Guard, [&] { return Queue.empty() || Stopped; });
  }

private:
  Reaper() : Thread(&Reaper::run, this) {
    std::atexit([] { get().stop(); });
  }

  void stop() {
    std::unique_lock Guard(Lock);
    Stopped = true;
    Changed.notify_all();
    Guard.unlock();
    Thread.join();
  }

  static void free(const Allocation &Dead) {
    // After `cudaDeviceReset` the address is someone else's.
    unsigned long long Context;
    if (cudaSetDevice(Dead.Device) == cudaSuccess &&
        driver().CtxGetId(nullptr, &Context) == CUDA_SUCCESS && Context == Dead.Context)
      cudaFree(Dead.Data);
  }

  void run() {
    const OutsideCapture Relaxed;
    std::unique_lock Guard(Lock);
    while (Changed.wait(Guard, [&] { return !Queue.empty() || Stopped; }), !Queue.empty()) {
      const Allocation Dead = Queue.front();
      Guard.unlock();
      free(Dead);
      Guard.lock();
      Queue.pop_front();
      Changed.notify_all();
    }
  }

  std::mutex Lock;
  std::condition_variable Changed;
  std::deque<Allocation> Queue;
  bool Stopped = false;
  std::thread Thread;
};

using Owner = std::shared_ptr<const Allocation>;

/// The allocations that a tensor still owns, by address.
class LiveTensors {
public:
  static LiveTensors &get() {
    static LiveTensors &Only = *new LiveTensors;
    return Only;
  }

  void add(const Owner &Memory) {
    const std::lock_guard Guard(Lock);
    ByAddress[reinterpret_cast<uintptr_t>(Memory->Data)] = Memory;
  }

  void remove(void *Data) {
    const std::lock_guard Guard(Lock);
    ByAddress.erase(reinterpret_cast<uintptr_t>(Data));
  }

  /// Null for memory that is no tensor's.
  Owner containing(uintptr_t Address) {
    const std::lock_guard Guard(Lock);
    const auto After = ByAddress.upper_bound(Address);
    if (After == ByAddress.begin())
      return nullptr;
    const auto &[Begin, Memory] = *std::prev(After);
    return Address - Begin < Memory->Bytes ? Memory : nullptr;
  }

private:
  std::mutex Lock;
  std::map<uintptr_t, Owner> ByAddress;
};

} // namespace

void *tilec::allocateBytes(size_t Bytes, const void *Values) {
  const OutsideCapture Relaxed;
  Allocation Fresh{.Bytes = Bytes, .Context = currentContext()};
  check(cudaGetDevice(&Fresh.Device), "query the GPU");
  Reaper &Frees = Reaper::get();
  if (cudaMalloc(&Fresh.Data, Bytes) != cudaSuccess) {
    cudaGetLastError();
    Frees.drain();
    check(cudaMalloc(&Fresh.Data, Bytes),
          ("allocate " + std::to_string(Bytes) + " bytes for a tensor").c_str());
  }
  const Owner Memory(new Allocation(Fresh), [&Frees](const Allocation *Dead) {
    Frees.add(*Dead);
    delete Dead;
  });
  copyAside(Fresh.Data, Values, Bytes, cudaMemcpyHostToDevice);
  LiveTensors::get().add(Memory);
  return Fresh.Data;
}

void tile::detail::release(void *Data) noexcept { LiveTensors::get().remove(Data); }

void tile::detail::copy_to_host(void *Host, const void *Data, size_t Bytes, const stream_t *After) {
  const OutsideCapture Relaxed;
  const OnDevice Selected(LiveTensors::get().containing(reinterpret_cast<uintptr_t>(Data))->Device);
  check(After ? cudaStreamSynchronize(*After) : cudaDeviceSynchronize(), "finish the GPU's work");
  copyAside(Host, Data, Bytes, cudaMemcpyDeviceToHost);
}

bool tilec::isCapturing(cudaStream_t Stream) {
  // The legacy stream cannot be captured.
  CUstreamCaptureStatus Status;
  return Stream && driver().StreamIsCapturing(Stream, &Status) == CUDA_SUCCESS &&
         Status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

void tilec::keepTensorsForCapture(cudaStream_t Stream, const LaunchRecord &Record,
                                  const void *const *Parameters) {
  if (!isCapturing(Stream)) [[likely]]
    return;
  auto Kept = std::make_unique<std::vector<Owner>>();
  for (const KernelArgument &Argument : Record.Arguments)
    if (Argument.Rank)
      if (Owner Memory =
              LiveTensors::get().containing(ViewArgument(Argument, Parameters).address()))
        Kept->push_back(std::move(Memory));
  if (Kept->empty())
    return;

  constexpr const char *Action = "give the captured graph its tensors";
  cudaStreamCaptureStatus Status;
  cudaGraph_t Graph;
  cudaUserObject_t Object;
  check(cudaStreamGetCaptureInfo(Stream, &Status, nullptr, &Graph), Action);
  check(cudaUserObjectCreate(
            &Object, Kept.get(),
            [](void *Owners) { delete static_cast<std::vector<Owner> *>(Owners); }, 1,
            cudaUserObjectNoDestructorSync),
        Action);
  std::ignore = Kept.release();
  const cudaError_t Result = cudaGraphRetainUserObject(Graph, Object, 1, cudaGraphUserObjectMove);
  if (Result != cudaSuccess)
    cudaUserObjectRelease(Object, 1);
  check(Result, Action);
}
