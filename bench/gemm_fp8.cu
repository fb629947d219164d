// An fp8 product beside cuBLAS. Both leave the sums in the tensor cores for all of K, which cuBLAS
// calls fast accumulation.
#include "gemm_kernels.h"
#include "measure.h"

#include <cublasLt.h>

int main() {
  print_card();
  using e4m3 = tile::float8_e4m3fn;
  constexpr int n = 8192;
  const auto a = randomized(tile::tensor<e4m3, 2>({n, n})),
             b = randomized(tile::tensor<e4m3, 2>({n, n}));
  tile::tensor<tile::bf16, 2> c({n, n}), want({n, n});
  tile::tensor<char, 1> workspace({32 << 20});

  cublasLtHandle_t cublas;
  cublasLtMatmulDesc_t product;
  cublasLtMatrixLayout_t factor, result;
  const cublasOperation_t transposed = CUBLAS_OP_T;
  const int8_t fast = 1;
  check(cublasLtCreate(&cublas), "cublasLtCreate");
  check(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F), "the description");
  check(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                       sizeof transposed),
        "the operand order");
  check(
      cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_FAST_ACCUM, &fast, sizeof fast),
      "the accumulation");
  check(cublasLtMatrixLayoutCreate(&factor, CUDA_R_8F_E4M3, n, n, n), "the factors' layout");
  check(cublasLtMatrixLayoutCreate(&result, CUDA_R_16BF, n, n, n), "the result's layout");

  auto ours = [&] { check(tile::launch(matmul<e4m3, 128, 256, 128, tile::bf16>, {}, a, b, c)); };
  auto peer = [&] {
    const float one = 1, zero = 0;
    check(cublasLtMatmul(cublas, product, &one, b.data(), factor, a.data(), factor, &zero,
                         want.data(), result, want.data(), result, nullptr, workspace.data(),
                         workspace.size(), nullptr),
          "cublasLtMatmul");
  };
  compare("gemm_fp8", ours, c, peer, want, 0.02f);
  race("gemm e4m3 NT 8192x8192x8192", 2.0 * n * n * n, "TFLOP/s", ours, "cuBLAS", peer);
}
