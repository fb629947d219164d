// The little that the host does differently for a GPU and for the CPU target.
#pragma once

#include <tile/tile.h>

#include <cstring>
#include <memory>
#include <unistd.h>

namespace qwen3 {

#ifdef __CUDA__

inline void check(cudaError_t result) {
  if (result != cudaSuccess)
    throw tile::error(cudaGetErrorString(result));
}

inline int64_t available_bytes() {
  size_t available = 0, total = 0;
  check(cudaMemGetInfo(&available, &total));
  return int64_t(available);
}

inline int multiprocessors() {
  int device = 0, count = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

inline void upload(void *to, const void *from, size_t bytes, tile::stream_t stream) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream));
}

/// Launches that are the same each time: captured once, and then replayed as a graph.
class repeated_launches {
public:
  /// `queue` puts the launches on the stream that it is given.
  template <class F> void run(tile::stream_t stream, F queue) {
    if (!instance_)
      capture(queue);
    check(cudaGraphLaunch(instance_.get(), stream));
  }

private:
  template <class T> using owned = std::unique_ptr<T, cudaError_t (*)(T *)>;

  template <class F> void capture(F queue) {
    // The caller's stream may be the default one, which cannot be captured.
    cudaStream_t side = nullptr;
    check(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
    const owned<CUstream_st> side_owner(side, cudaStreamDestroy);
    check(cudaStreamBeginCapture(side, cudaStreamCaptureModeRelaxed));
    queue(side);
    cudaGraph_t graph = nullptr;
    check(cudaStreamEndCapture(side, &graph));
    const owned<CUgraph_st> graph_owner(graph, cudaGraphDestroy);
    cudaGraphExec_t instance = nullptr;
    check(cudaGraphInstantiate(&instance, graph, 0));
    instance_.reset(instance);
  }

  owned<CUgraphExec_st> instance_{nullptr, cudaGraphExecDestroy};
};

#else

inline int64_t available_bytes() { return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE); }

inline int multiprocessors() { return int(sysconf(_SC_NPROCESSORS_ONLN)); }

inline void upload(void *to, const void *from, size_t bytes, tile::stream_t /*stream*/) {
  std::memcpy(to, from, bytes);
}

struct repeated_launches {
  template <class F> void run(tile::stream_t stream, F queue) { queue(stream); }
};

#endif

} // namespace qwen3
