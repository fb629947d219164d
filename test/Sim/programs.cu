// Ordinary CUDA C++ gives in the simulator what the same functions give on the host, and the
// runtime's calls behave as a driver's do. The program passes on a GPU too.
//
// REQUIRES: sim
// RUN: %sim -O0 -no-pie --cuda-gpu-arch=sm_80 %s %sim_libs -o %t.0
// RUN: %t.0 2>&1 | FileCheck %s
// RUN: %sim -O2 --cuda-gpu-arch=sm_120a %s %sim_libs -o %t.2
// RUN: env TILE_SIM_SEED=3 TILE_SIM_DEVICES=2 %t.2 2>&1 | FileCheck %s
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#define EXPECT(condition)                                                                          \
  if (!(condition))                                                                                \
  std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)
#define BOTH __host__ __device__

struct Mixed {
  char small;
  double real;
  short list[3];
};

BOTH __noinline__ Mixed shuffled(Mixed m, int by) {
  m.list[by % 3] += m.small;
  m.real /= by + 1;
  return m;
}

BOTH __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
BOTH __noinline__ int twice(int n) { return 2 * n; }

// Every lane takes its own way through calls, loops, a jump table and local memory.
BOTH double control(int i) {
  int (*const choices[])(int) = {fibonacci, twice};
  const Mixed m = shuffled({static_cast<char>(-i), i * 1.5, {1, 2, 3}}, i);
  long steps = 0;
  for (long n = i + 1; n != 1; n = n % 2 ? 3 * n + 1 : n / 2)
    ++steps;
  switch (i % 7) {
  case 0:
    return choices[i % 2](i % 11);
  case 1:
    return m.real + m.list[i % 3];
  case 2:
    return static_cast<long>((static_cast<__int128>(i) << 100) / (steps + 3) % 1000003);
  case 3:
    return __builtin_popcountll(-i * 0x123456789LL) + __builtin_clz(i);
  case 4:
    return static_cast<signed char>(i * 37) >> 2;
  case 5:
    return -i / 5 + -i % 5;
  default:
    return steps;
  }
}

template <class T> BOTH double library(int i) {
  const T x = static_cast<T>(i % 97) / 8 + static_cast<T>(0.3);
  switch (i % 8) {
  case 0:
    return std::exp(-x);
  case 1:
    return std::log(x);
  case 2:
    return std::sin(x * 1048576); // Large enough for the long argument reduction.
  case 3:
    return std::pow(x, static_cast<T>(1.7));
  case 4:
    return std::erf(x / 8);
  case 5:
    return std::tanh(x / 8);
  case 6:
    return std::fmod(x * 64, static_cast<T>(3.3));
  default:
    return std::atan2(std::sqrt(x), std::cbrt(x));
  }
}

__global__ void scalars(double *out) {
  const int i = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * blockIdx.y);
  out[3 * i] = control(i);
  out[3 * i + 1] = library<float>(i);
  out[3 * i + 2] = library<double>(i);
}

void testScalars() {
  constexpr int Count = 2 * 7 * 11;
  double *out;
  EXPECT(!cudaMallocManaged(&out, 3 * Count * sizeof(double)));
  scalars<<<dim3(1, 2), dim3(7, 11)>>>(out);
  EXPECT(!cudaDeviceSynchronize());
  for (int i = 0; i < Count; ++i) {
    EXPECT(out[3 * i] == control(i));
    EXPECT(std::abs(out[3 * i + 1] / library<float>(i) - 1) < 1e-6);
    EXPECT(std::abs(out[3 * i + 2] / library<double>(i) - 1) < 1e-14);
  }
}

__device__ int total, lock, arrived;
__constant__ int weights[2] = {3, 5};

// Blocks wait for each other, and then their threads take turns at a lock.
__global__ void cooperate() {
  if (threadIdx.x == 0)
    for (atomicAdd(&arrived, 1); atomicAdd(&arrived, 0) < gridDim.x;) {
    }
  __syncthreads();
  while (atomicCAS(&lock, 0, 1)) {
  }
  __threadfence();
  total += weights[threadIdx.x % 2];
  __threadfence();
  atomicExch(&lock, 0);
}

__global__ void increment(int *counter) { ++*counter; }

void testLimits(int *counter) {
  auto refused = [] { return cudaGetLastError() != cudaSuccess; };
  increment<<<1, 1025>>>(counter);
  EXPECT(refused());
  increment<<<dim3(1, 65536), 1>>>(counter);
  EXPECT(refused());
  increment<<<0, 1>>>(counter);
  EXPECT(refused());
  increment<<<1, 1, 50000>>>(counter);
  EXPECT(refused());
  EXPECT(cudaFuncSetAttribute(increment, cudaFuncAttributeMaxDynamicSharedMemorySize, 240000));
  EXPECT(cudaMemset(counter, 0, 1 << 30) && refused());
  EXPECT(!cudaFuncSetAttribute(increment, cudaFuncAttributeMaxDynamicSharedMemorySize, 50000));
  increment<<<1, 1, 50000>>>(counter);
  EXPECT(!refused() && !cudaDeviceSynchronize() && *counter == 1);
}

void testGraphs(int *counter) {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  *counter = 0;
  EXPECT(!cudaStreamCreate(&stream) &&
         !cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  increment<<<1, 1, 0, stream>>>(counter);
  EXPECT(!cudaStreamEndCapture(stream, &graph) && *counter == 0);
  EXPECT(!cudaGraphInstantiate(&replay, graph) && !cudaGraphDestroy(graph));
  EXPECT(!cudaGraphLaunch(replay, stream) && !cudaGraphLaunch(replay, stream));
  EXPECT(!cudaStreamSynchronize(stream) && *counter == 2);

  void *memory;
  EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT(cudaMalloc(&memory, 4) == cudaErrorStreamCaptureUnsupported);
  EXPECT(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
}

__global__ void speak(int n) {
  printf("%s %c %5.2f%% %lld %#x\n", "text", 'c', 1.5f, -5000000000LL * n, 255);
  assert(n == 1);
}

int main() {
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  int devices, sum, *counter;
  EXPECT(!cudaGetDeviceCount(&devices));
  testScalars();
  // Each device has its own copy of the variables.
  for (int device = devices - 1; device >= 0; --device) {
    EXPECT(!cudaSetDevice(device));
    cooperate<<<3, 34>>>();
    EXPECT(!cudaMemcpyFromSymbol(&sum, total, sizeof(sum)) && sum == 3 * 17 * 8);
  }
  EXPECT(!cudaMallocManaged(&counter, sizeof(int)));
  *counter = 0;
  testLimits(counter);
  testGraphs(counter);

  // CHECK: text c 1.50% -5000000000 0xff
  speak<<<1, 1>>>(1);
  EXPECT(!cudaDeviceSynchronize());
  // CHECK: programs.cu:{{.*}}Assertion `n == 1` failed.
  speak<<<1, 1>>>(2);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}
