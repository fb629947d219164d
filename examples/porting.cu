// An RMS norm before and after docs/porting.md, and a check that the two agree.
// TARGETS: sim gpu
#include <tile/tile.h>

#include <cmath>
#include <cstdio>

__global__ void rmsNormThreads(const float *x, const float *weight, float *y, int columns) {
  __shared__ float partial[256];
  const float *row = x + size_t(blockIdx.x) * columns;
  float squares = 0;
  for (int j = threadIdx.x; j < columns; j += 256)
    squares += row[j] * row[j];
  partial[threadIdx.x] = squares;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half)
      partial[threadIdx.x] += partial[threadIdx.x + half];
  }
  __syncthreads();
  const float scale = rsqrtf(partial[0] / columns + 1e-6f);
  for (int j = threadIdx.x; j < columns; j += 256)
    y[size_t(blockIdx.x) * columns + j] = row[j] * scale * weight[j];
}

[[tile::kernel]] void rmsNorm(tile::view<const float, 2> x, tile::view<const float, 2> weight,
                              tile::view<float, 2> y) {
  const int row = tile::bid(0);
  const int steps = tile::cdiv(x.extent(1), 1024);
  auto squares = tile::zeros<float, 1, 1024>();
  for (int j = 0; j < steps; ++j) {
    const auto part = tile::load<1, 1024>(x, {row, j});
    squares = squares + part * part;
  }
  const auto scale = tile::rsqrt(tile::sum<1>(squares) / float(x.extent(1)) + 1e-6f);
  for (int j = 0; j < steps; ++j)
    tile::store(y, {row, j},
                tile::load<1, 1024>(x, {row, j}) * scale * tile::load<1, 1024>(weight, {0, j}));
}

int main() {
  const int rows = 5, columns = 2500;
  std::vector<float> values(rows * columns);
  for (int i = 0; i < rows * columns; ++i)
    values[i] = std::sin(i);
  const tile::tensor<float, 2> x({rows, columns}, values);
  const tile::tensor<float, 2> weight({1, columns}, {values.end() - columns, values.end()});
  tile::tensor<float, 2> before({rows, columns}), after({rows, columns});

  rmsNormThreads<<<rows, 256>>>(x.data(), weight.data(), before.data(), columns);
  rmsNorm<<<rows, 1>>>(x, weight, after);

  const std::vector<float> want = before.to_host(), got = after.to_host();
  for (int i = 0; i < rows * columns; ++i)
    if (!(std::abs(got[i] - want[i]) < 1e-5f)) {
      std::printf("element %d is %g, not %g\n", i, got[i], want[i]);
      return 1;
    }
}
