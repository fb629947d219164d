// A tensor may die while a stream has yet to read it. Nothing waits, and the reader is safe.
// TARGETS: gpu
#include "expect.h"

#include <tile/tile.h>

#include <chrono>
#include <semaphore>

using namespace std::chrono_literals;
using Floats = tile::tensor<float, 1>;
constexpr int n = 1 << 20;

[[tile::kernel]] void copy(tile::view<const float, 1> from, tile::view<float, 1> to) {
  for (auto piece : tile::partition<1024>(to))
    piece.store(tile::load<1024>(from, {piece.index(0)}));
}

static std::binary_semaphore gate(0);

int main() {
  const std::vector<float> ones(n, 1), twos(n, 2);
  Floats x({n}, ones), byTile({n}), byCuda({n}), other({n});
  expectAccepted(tile::launch(copy, {}, x, other)); // Loading a kernel may wait for the device.
  EXPECT(other.to_host() == ones);

  cudaStream_t held, running;
  EXPECT_CUDA(cudaStreamCreateWithFlags(&held, cudaStreamNonBlocking));
  EXPECT_CUDA(cudaStreamCreateWithFlags(&running, cudaStreamNonBlocking));
  EXPECT_CUDA(cudaLaunchHostFunc(held, [](void *) { EXPECT(gate.try_acquire_for(5s)); }, nullptr));
  expectAccepted(tile::launch(copy, {.stream = held}, x, byTile));
  EXPECT_CUDA(
      cudaMemcpyAsync(byCuda.data(), x.data(), n * sizeof(float), cudaMemcpyDeviceToDevice, held));
  EXPECT_CUDA(cudaStreamDestroy(held));
  x = {};

  // The program goes on meanwhile, with a tensor that would fit the same memory.
  const Floats next({n}, twos);
  expectAccepted(tile::launch(copy, {.stream = running}, next, other));
  EXPECT(other.to_host(running) == twos);

  gate.release();
  EXPECT(byTile.to_host() == ones && byCuda.to_host() == ones);
}
