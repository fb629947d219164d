// Vector add of 2^28 floats, beside a hand-written kernel that moves 16 bytes at a time.
#include "measure.h"

[[tile::kernel]] void add(tile::view<const float, 1> a, tile::view<const float, 1> b,
                          tile::view<float, 1> c) {
  const int i = tile::bid(0);
  tile::store(c, {i}, tile::load<1024>(a, {i}) + tile::load<1024>(b, {i}));
}

__global__ void add_by_hand(const float4 *a, const float4 *b, float4 *c, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    const float4 x = a[i], y = b[i];
    c[i] = {x.x + y.x, x.y + y.y, x.z + y.z, x.w + y.w};
  }
}

int main() {
  print_card();
  constexpr int n = 1 << 28;
  using vector = tile::tensor<float, 1>;
  const vector a = randomized(vector({n})), b = randomized(vector({n}));
  vector c({n}), want({n});
  auto ours = [&] { check(tile::launch(add, {.grid = {n / 1024}}, a, b, c)); };
  auto peer = [&] {
    add_by_hand<<<n / 4 / 256, 256>>>(reinterpret_cast<const float4 *>(a.data()),
                                      reinterpret_cast<const float4 *>(b.data()),
                                      reinterpret_cast<float4 *>(want.data()), n / 4);
  };
  compare("add", ours, c, peer, want, 0);
  race("add 2^28 f32", 12.0 * n, "TB/s", ours, "by hand", peer);
}
