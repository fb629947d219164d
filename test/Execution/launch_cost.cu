// An accepted launch allocates nothing, and costs under a microsecond more than CUDA's own.
// TARGETS: gpu
#include "expect.h"

#include <tile/tile.h>

#include <algorithm>
#include <chrono>

using tile::f16;
using Input = tile::view<const f16, 2>;
using Output = tile::view<f16, 2>;

static thread_local int allocations = 0;

#ifndef __CUDA_ARCH__
void *operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}
#endif

[[tile::kernel]] void add(Input a, Input b, Output c) {
  const int i = tile::bid(0);
  tile::store(c, {i, 0}, tile::load<64, 64>(a, {i, 0}) + tile::load<64, 64>(b, {i, 0}));
}

[[tile::kernel]] void product(Input a, Input b, Output c) {
  for (auto out : tile::partition<64, 64>(c)) {
    auto sum = tile::zeros<float, 64, 64>();
    for (int k = 0; k < tile::cdiv(a.extent(1), 64); ++k)
      sum = tile::mma(tile::load<64, 64>(a, {out.index(0), k}),
                      tile::load<64, 64>(b, {k, out.index(1)}), sum);
    out.store(tile::cast<f16>(sum));
  }
}

__global__ void plain(Input, Input, Output) {}

/// Few enough that the stream's queue never fills.
template <class Launch> static double microseconds(Launch launch) {
  constexpr int count = 100;
  EXPECT_CUDA(cudaDeviceSynchronize());
  const int before = allocations;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i)
    launch();
  const std::chrono::duration<double, std::micro> taken = std::chrono::steady_clock::now() - start;
  const bool allocated = allocations != before;
  EXPECT(!allocated);
  return taken.count() / count;
}

int main() {
  tile::tensor<f16, 2> a({64, 64}), b({64, 64}), c({64, 64});
  cudaStream_t stream;
  EXPECT_CUDA(cudaStreamCreate(&stream));
  const auto cuda = [&] { plain<<<1, 128, 0, stream>>>(a, b, c); };
  cuda();
  for (const auto kernel : {add, product}) {
    const auto ours = [&] {
      if (!tile::launch(kernel, {.grid = 1, .stream = stream}, a, b, c).ok())
        EXPECT(false);
    };
    ours();
    std::vector<double> extra;
    for (int round = 0; round < 41; ++round)
      extra.push_back(microseconds(ours) - microseconds(cuda));
    std::ranges::sort(extra);
    std::printf("%s: %+.2f us beside a plain launch of %.2f us\n",
                kernel == add ? "add" : "product", extra[20], microseconds(cuda));
    // compute-sanitizer's own work would be timed.
    EXPECT(extra[20] < 1 || microseconds(cuda) > 10);
  }
}
