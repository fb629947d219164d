// A layer of a network: an ordinary kernel, cuBLAS, a tile kernel and Thrust, all on one stream.
#include "bias_relu.h"

#include <cublas_v2.h>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <tile/interop.h>

#include <algorithm>
#include <cstdio>
#include <vector>

constexpr int rows = 100, columns = 300, depth = 8;

__global__ void numberRows(float *x) { x[blockIdx.x * depth + threadIdx.x] = blockIdx.x; }

static void check(bool ok, const char *what) {
  if (!ok) {
    std::printf("failed: %s\n", what);
    std::exit(1);
  }
}

int main() {
  thrust::device_vector<float> x(rows * depth), weights(depth * columns, 1), y(rows * columns);
  thrust::device_vector<float> bias(columns);
  thrust::sequence(bias.begin(), bias.end(), 0.0f, -1.0f);

  cudaStream_t stream;
  cublasHandle_t cublas;
  check(cudaStreamCreate(&stream) == cudaSuccess, "making a stream");
  check(cublasCreate(&cublas) == CUBLAS_STATUS_SUCCESS, "starting cuBLAS");
  cublasSetStream(cublas, stream);

  const auto layer = [&] {
    const float one = 1, zero = 0;
    numberRows<<<rows, depth, 0, stream>>>(x.data().get());
    cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, columns, rows, depth, &one, weights.data().get(),
                columns, x.data().get(), depth, &zero, y.data().get(), columns);
    const tile::status status =
        tile::launch(biasRelu, {{}, stream}, tile::as_view<2>(y, {rows, columns}),
                     tile::as_view<2>(bias, {1, columns}));
    check(status.ok(), status.message().c_str());
  };
  const auto verify = [&](const char *how) {
    check(cudaStreamSynchronize(stream) == cudaSuccess, how);
    std::vector<float> got(y.size());
    thrust::copy(y.begin(), y.end(), got.begin());
    for (int i = 0; i < rows * columns; ++i)
      check(got[i] == std::max(i / columns * depth - i % columns, 0), how);
    thrust::fill(y.begin(), y.end(), -1.0f);
    std::printf("right %s\n", how);
  };

  layer();
  verify("on a stream");

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  layer();
  // Chevrons work too. Adding the bias to no rows changes nothing.
  biasRelu<<<1, 1, 0, stream>>>(tile::as_view<2>(y, {rows, columns}).slice(0, 0, 0),
                                tile::as_view<2>(bias, {1, columns}));
  check(cudaStreamEndCapture(stream, &graph) == cudaSuccess, "capturing");
  check(cudaGraphInstantiate(&executable, graph) == cudaSuccess, "instantiating");
  cudaGraphLaunch(executable, stream);
  verify("in a graph");
}
