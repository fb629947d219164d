// Each kernel has one fault when its argument is true, and none when it is false. The simulator
// must name the fault, and keep quiet about the repaired kernel, under every kind of schedule.
//
// REQUIRES: sim
// RUN: %sim -O1 --cuda-gpu-arch=sm_100a %s %sim_libs -o %t
// RUN: env TILE_SIM_SCHEDULE=late %t 2>&1 | FileCheck %s
// RUN: env TILE_SIM_SCHEDULE=early %t 2>&1 | FileCheck %s
// RUN: env TILE_SIM_SEED=7 %t 2>&1 | FileCheck %s
// RUN: not env TILE_SIM_SCHEDULE=soon %t one 2>&1 | FileCheck %s --check-prefix=SETTING
// SETTING: error: TILE_SIM_SCHEDULE is 'soon'; it must be late, early or random
#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#define PTX(...) asm volatile(__VA_ARGS__ : "memory")
#define KERNEL(name)                                                                               \
  __global__ void name(bool faulty, int *data, const __grid_constant__ CUtensorMap map)

__shared__ __align__(1024) int tile[1024];
__shared__ unsigned long long barrier;

__device__ unsigned shared(void *pointer) { return __cvta_generic_to_shared(pointer); }

__device__ void initBarrier() {
  if (threadIdx.x == 0)
    PTX("mbarrier.init.shared.b64 [%0], 1;" : : "r"(shared(&barrier)));
  __syncthreads();
}

__device__ void waitBarrier() {
  PTX("{.reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra L;}" : : "r"(
      shared(&barrier)));
}

__device__ void loadTile(const CUtensorMap &map, int column, int bytes) {
  if (threadIdx.x == 0)
    PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%2], [%3, {%4}], [%0];" : : "r"(shared(&barrier)),
        "r"(bytes), "r"(shared(tile)), "l"(&map), "r"(column));
}

__device__ void storeTile(const CUtensorMap &map, int column) {
  PTX("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2];"
      "cp.async.bulk.commit_group;" : : "l"(&map),
      "r"(column), "r"(shared(tile)));
}

// CHECK-LABEL: betweenWarps:
// CHECK-NEXT: error: data race
// CHECK-NEXT: on shared address {{0x[0-9a-f]+}} of block (0, 0, 0)
// CHECK-DAG: written by thread {{.*}} 'st.shared
// CHECK-DAG: at PTX line {{[0-9]+}}, from {{.*}}findings.cu:[[#@LINE+5]]:
// CHECK-DAG: read by thread {{.*}} 'ld.shared
// CHECK-DAG: at PTX line {{[0-9]+}}, from {{.*}}findings.cu:[[#@LINE+6]]:
// CHECK: in kernel betweenWarps(bool, int*,
KERNEL(betweenWarps) {
  tile[threadIdx.x] = 1;
  if (!faulty)
    __syncthreads();
  data[threadIdx.x] = tile[threadIdx.x ^ 32];
}

// CHECK-LABEL: betweenLanes:
// CHECK-NEXT: error: data race
KERNEL(betweenLanes) {
  tile[threadIdx.x] = 1;
  if (!faulty)
    __syncwarp();
  data[threadIdx.x] = tile[threadIdx.x ^ 1];
}

// CHECK-LABEL: neighbouringBytes:
// CHECK-NEXT: error: data race
KERNEL(neighbouringBytes) { reinterpret_cast<char *>(data)[threadIdx.x >> faulty] = threadIdx.x; }

// CHECK-LABEL: inGlobalMemory:
// CHECK-NEXT: error: data race
// CHECK-NEXT: on offset 0 of a global allocation of 1016 bytes
KERNEL(inGlobalMemory) {
  if (threadIdx.x == 0)
    data[0] = 5;
  if (!faulty)
    __syncthreads();
  atomicAdd(data, 1);
}

// CHECK-LABEL: oneLaneArrives:
// CHECK-NEXT: error: data race
KERNEL(oneLaneArrives) {
  initBarrier();
  if (threadIdx.x >= 32) {
    waitBarrier();
    data[threadIdx.x] = tile[threadIdx.x % 32];
    return;
  }
  tile[threadIdx.x] = 1;
  if (!faulty)
    __syncwarp();
  if (threadIdx.x == 0)
    PTX("mbarrier.arrive.shared.b64 _, [%0];" : : "r"(shared(&barrier)));
}

// CHECK-LABEL: unfencedFlag:
// CHECK-NEXT: error: data race
KERNEL(unfencedFlag) {
  if (threadIdx.x == 32) {
    data[1] = 7;
    if (!faulty)
      __threadfence_block();
    atomicExch(data, 1);
  } else if (threadIdx.x == 0) {
    while (atomicExch(data, 0) == 0) {
    }
    __threadfence_block();
    data[2] = data[1];
  }
}

// CHECK-LABEL: staleCache:
// CHECK-NEXT: error: non-coherent load of memory that the kernel writes
KERNEL(staleCache) {
  data[threadIdx.x] = 1;
  __syncthreads();
  data[64 + threadIdx.x] = __ldg(data + (faulty ? 0 : 200));
}

// CHECK-LABEL: copyInFlight:
// CHECK-NEXT: error: data race with an asynchronous operation in flight
KERNEL(copyInFlight) {
  PTX("cp.async.ca.shared.global [%0], [%1], 4; cp.async.commit_group;" : : "r"(
          shared(tile + threadIdx.x)),
      "l"(__cvta_generic_to_global(data)));
  if (faulty)
    PTX("cp.async.wait_group 1;" : :);
  else
    PTX("cp.async.wait_group 0;" : :);
  data[1 + threadIdx.x] = tile[threadIdx.x];
}

// CHECK-LABEL: tooManyBytes:
// CHECK-NEXT: error: deadlock
// CHECK: warp 1 of block (0, 0, 0) waits for phase 0 of the mbarrier at {{.*}}, which lacks 0 arrivals and 16 bytes
KERNEL(tooManyBytes) {
  initBarrier();
  loadTile(map, 0, 256 + 16 * faulty);
  waitBarrier();
}

// CHECK-LABEL: unalignedBox:
// CHECK-NEXT: error: misaligned tensor copy: coordinate 2 is not at a multiple of 16 bytes
KERNEL(unalignedBox) {
  initBarrier();
  loadTile(map, faulty ? 2 : 4, 256);
  waitBarrier();
}

// CHECK-LABEL: unfencedStore:
// CHECK-NEXT: error: missing fence.proxy.async
KERNEL(unfencedStore) {
  tile[threadIdx.x] = 1;
  if (!faulty)
    PTX("fence.proxy.async.shared::cta;" : :);
  __syncthreads();
  if (threadIdx.x == 0)
    storeTile(map, 0);
  PTX("cp.async.bulk.wait_group.read 0;" : :);
}

// CHECK-LABEL: storeOnlyRead:
// CHECK-NEXT: error: data race with an asynchronous operation in flight
// CHECK-NEXT: global allocation
KERNEL(storeOnlyRead) {
  if (threadIdx.x != 0)
    return;
  storeTile(map, 0);
  PTX("cp.async.bulk.wait_group.read 0;" : :);
  if (!faulty)
    PTX("cp.async.bulk.wait_group 0;" : :);
  data[100] = data[0];
}

// The tensor ends with its allocation, in the middle of 16 bytes.
// CHECK-LABEL: storeOverruns:
// CHECK-NEXT: error: out of bounds: 16 bytes at offset 1008 of a global allocation of 1016 bytes
KERNEL(storeOverruns) {
  if (threadIdx.x == 0)
    storeTile(map, faulty ? 192 : 188);
  PTX("cp.async.bulk.wait_group 0;" : :);
}

// CHECK-LABEL: pastTheEnd:
// CHECK-NEXT: error: out of bounds: 4 bytes at offset 1016 of a global allocation of 1016 bytes
// CHECK-NEXT: in thread 63
KERNEL(pastTheEnd) { data[190 + faulty + threadIdx.x] = 1; }

// CHECK-LABEL: pastSharedMemory:
// CHECK-NEXT: error: out of bounds: 4 bytes at shared address
KERNEL(pastSharedMemory) { data[threadIdx.x] = tile[1023 + faulty]; }

// CHECK-LABEL: misaligned:
// CHECK-NEXT: error: misaligned address {{.*}}: it must be a multiple of 8
KERNEL(misaligned) {
  if (threadIdx.x == 0)
    *reinterpret_cast<long *>(data + faulty) = 1;
}

// CHECK-LABEL: differentBarriers:
// CHECK-NEXT: error: deadlock
// CHECK-NEXT: warp 0 of block (0, 0, 0) waits for barrier 1, which 32 threads have reached
// CHECK: warp 1 of block (0, 0, 0) waits for barrier 2
KERNEL(differentBarriers) { PTX("bar.sync %0, 64;" : : "r"(1 + faulty * threadIdx.x / 32)); }

// CHECK-LABEL: tensorLoadInFlight:
// CHECK-NEXT: error: data race with an asynchronous operation in flight
// CHECK-NEXT: on tensor memory
template <int Fault> __device__ void useTensorMemory(bool faulty, int *data) {
  const bool first = threadIdx.x < 32;
  if (first)
    PTX("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" : : "r"(shared(tile)));
  __syncthreads();
  const unsigned base = tile[0], own = base + (Fault == 1 && faulty ? 0 : threadIdx.x / 32 << 21);
  int value;
  PTX("tcgen05.st.sync.aligned.32x32b.x1.b32 [%0], {%1};" : : "r"(own), "r"(threadIdx.x));
  if (Fault != 0 || !faulty)
    PTX("tcgen05.wait::st.sync.aligned;" : :);
  PTX("tcgen05.ld.sync.aligned.32x32b.x1.b32 {%0}, [%1]; tcgen05.wait::ld.sync.aligned;" : "=r"(
      value) : "r"(own));
  data[threadIdx.x] = value;
  __syncthreads();
  if (first && (Fault != 2 || !faulty))
    PTX("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" : : "r"(base));
}
KERNEL(tensorLoadInFlight) { useTensorMemory<0>(faulty, data); }

// CHECK-LABEL: anotherWarpsLanes:
// CHECK-NEXT: error: out of bounds: lane 0 of tensor memory; the warp may reach lanes 32 to 63
KERNEL(anotherWarpsLanes) { useTensorMemory<1>(faulty, data); }

// CHECK-LABEL: tensorMemoryLeaks:
// CHECK-NEXT: error: the block exits without freeing the tensor memory of 'tcgen05.alloc
KERNEL(tensorMemoryLeaks) { useTensorMemory<2>(faulty, data); }

// CHECK-LABEL: overtakesEarlierKernel:
// CHECK-NEXT: error: missing griddepcontrol.wait
KERNEL(overtakesEarlierKernel) {
  if (!faulty)
    PTX("griddepcontrol.wait;" : :);
  data[threadIdx.x] += 1;
}

// CHECK-LABEL: unknownInstruction:
// CHECK-NEXT: error: unknown instruction: 'pmevent 1'
__device__ __noinline__ void countEvent() { PTX("pmevent 1;" : :); }
KERNEL(unknownInstruction) {
  if (faulty)
    countEvent();
}

// Runs the kernel twice, the second time as a dependent launch, and exits.
void launch(decltype(betweenWarps) *kernel, bool faulty) {
  int *data;
  const cuuint64_t extent = 254, stride = 0;
  const cuuint32_t box = 64, step = 1;
  CUtensorMap map;
  if (cudaMalloc(&data, 4 * extent) || cudaMemset(data, 0, 4 * extent) ||
      cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_INT32, 1, data, &extent, &stride, &box,
                             &step, {}, {}, {}, {}))
    std::exit(1);
  cudaLaunchAttribute overlap = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = kernel == overtakesEarlierKernel;
  const cudaLaunchConfig_t config = {
      .gridDim = 1, .blockDim = 64, .attrs = &overlap, .numAttrs = 1};
  for (int round = 0; round < 2; ++round)
    cudaLaunchKernelEx(&config, kernel, faulty, data, map);
  std::exit(cudaGetLastError() || cudaDeviceSynchronize());
}

int status(decltype(betweenWarps) *kernel, bool faulty) {
  if (fork() == 0)
    launch(kernel, faulty);
  int result;
  wait(&result);
  return WIFEXITED(result) ? WEXITSTATUS(result) : -1;
}

#define TEST(kernel)                                                                               \
  std::fputs(#kernel ":\n", stderr);                                                               \
  if (status(kernel, false) != 0 || status(kernel, true) != 70)                                    \
  return 1

int main() {
  TEST(betweenWarps);
  TEST(betweenLanes);
  TEST(neighbouringBytes);
  TEST(inGlobalMemory);
  TEST(oneLaneArrives);
  TEST(unfencedFlag);
  TEST(staleCache);
  TEST(copyInFlight);
  TEST(tooManyBytes);
  TEST(unalignedBox);
  TEST(unfencedStore);
  TEST(storeOnlyRead);
  TEST(storeOverruns);
  TEST(pastTheEnd);
  TEST(pastSharedMemory);
  TEST(misaligned);
  TEST(differentBarriers);
  TEST(tensorLoadInFlight);
  TEST(anotherWarpsLanes);
  TEST(tensorMemoryLeaks);
  TEST(overtakesEarlierKernel);
  TEST(unknownInstruction);
}
