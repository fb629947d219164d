// Matrix products with float accumulation, beside cuBLAS.
#include "gemm_kernels.h"
#include "measure.h"

#include <cublas_v2.h>

using tile::bf16, tile::f16;

template <class T> __global__ void add_bias_relu(const float *c, const T *bias, T *out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = static_cast<T>(fmaxf(c[i] + static_cast<float>(bias[i % n]), 0));
}

template <class T>
constexpr cudaDataType data_type = std::is_same_v<T, float> ? CUDA_R_32F
                                   : std::is_same_v<T, f16> ? CUDA_R_16F
                                                            : CUDA_R_16BF;

template <class T, bool TA = false, bool TB = true> struct problem {
  using matrix = tile::tensor<T, 2>;
  cublasHandle_t cublas;
  int m, n, k;
  matrix a = randomized(TA ? matrix({k, m}) : matrix({m, k}));
  matrix b = randomized(TB ? matrix({n, k}) : matrix({k, n}));
  matrix c{{m, n}}, want{{m, n}};

  // cuBLAS is column-major, so it is asked for the transpose.
  template <class Out> void peer(Out *out) const {
    const float one = 1, zero = 0;
    check(cublasGemmEx(cublas, TB ? CUBLAS_OP_T : CUBLAS_OP_N, TA ? CUBLAS_OP_T : CUBLAS_OP_N, n, m,
                       k, &one, b.data(), data_type<T>, TB ? k : n, a.data(), data_type<T>,
                       TA ? m : k, &zero, out, data_type<Out>, n, CUBLAS_COMPUTE_32F,
                       CUBLAS_GEMM_DEFAULT),
          "cublasGemmEx");
  }

  /// The peer is always the plain product.
  void run(const char *kind, const std::function<void()> &ours,
           const std::function<void()> &reference) {
    const std::string name = std::string(kind) + (std::is_same_v<T, f16> ? " f16 " : " bf16 ") +
                             (TA ? "T" : "N") + (TB ? "T " : "N ") + std::to_string(m) + "x" +
                             std::to_string(n) + "x" + std::to_string(k);
    compare(name, ours, c, reference, want, 0.02f);
    race(name, 2.0 * m * n * k, "TFLOP/s", ours, "cuBLAS", [&] { peer(want.data()); });
  }

  template <class Kernel> void plain(Kernel kernel) {
    run("gemm", [&] { check(tile::launch(kernel, {}, a, b, c)); }, [&] { peer(want.data()); });
  }

  void fused() {
    const auto bias = randomized(tile::tensor<T, 1>({n}));
    tile::tensor<float, 2> exact({m, n});
    run(
        "gemm + bias, ReLU", [&] { check(tile::launch(matmul_bias_relu<T>, {}, a, b, bias, c)); },
        [&] {
          peer(exact.data());
          add_bias_relu<<<m * n / 256, 256>>>(exact.data(), bias.data(), want.data(), n);
        });
  }
};

template <class T> void cubes(cublasHandle_t cublas) {
  for (const int n : {2048, 4096, 8192}) {
    problem<T> cube{cublas, n, n, n};
    cube.plain(matmul<T>);
    cube.fused();
  }
}

int main() {
  print_card();
  cublasHandle_t cublas;
  check(cublasCreate(&cublas), "cublasCreate");
  cubes<bf16>(cublas);
  cubes<f16>(cublas);
  problem<bf16, false, false>{cublas, 4096, 4096, 4096}.plain(matmul_in_order<bf16, false, false>);
  problem<bf16, true, false>{cublas, 4096, 4096, 4096}.plain(matmul_in_order<bf16, true, false>);
  problem<bf16, true, true>{cublas, 4096, 4096, 4096}.plain(matmul_in_order<bf16, true, true>);
  problem<bf16>{cublas, 4096, 14336, 4096}.plain(matmul<bf16>);
  problem<bf16>{cublas, 5000, 3000, 4104}.plain(matmul<bf16>);
}
