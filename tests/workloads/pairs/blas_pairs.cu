// Matrix products in cuBLAS: two that miss the fast kernels, and a control.

#include "pairs/pair.h"

#include <cublas_v2.h>

namespace {

void checkBlas(cublasStatus_t status)
{
    check(status == CUBLAS_STATUS_SUCCESS ? cudaSuccess : cudaErrorUnknown);
}

void multiply(int side, cudaDataType type, cublasComputeType_t compute, const Loop& loop)
{
    const auto count = static_cast<unsigned>(side * side);
    const DeviceArray<float> a(count), b(count), c(count);
    check(cudaMemset(a.get(), 0x3c, count * sizeof(float)));
    check(cudaMemset(b.get(), 0x3c, count * sizeof(float)));
    cublasHandle_t blas = nullptr;
    checkBlas(cublasCreate(&blas));
    const float one = 1;
    const float zero = 0;
    loop([&] {
        checkBlas(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, side, side, side, &one, a.get(), type, side, b.get(),
                               type, side, &zero, c.get(), type, side, compute, CUBLAS_GEMM_DEFAULT));
    });
    checkBlas(cublasDestroy(blas));
}

void singlePrecisionProduct(bool fixed, const Loop& loop)
{
    multiply(4096, CUDA_R_32F, fixed ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, loop);
}

/// The weights are constant, so the fixed version stores them transposed.
void quantisedLayer(bool fixed, const Loop& loop)
{
    constexpr int outputs = 3072, tokens = 8192, inputs = 2048;
    const DeviceArray<signed char> weights(outputs * inputs), x(tokens * inputs);
    const DeviceArray<int> y(outputs * tokens);
    check(cudaMemset(weights.get(), 3, outputs * inputs));
    check(cudaMemset(x.get(), 5, tokens * inputs));
    cublasHandle_t blas = nullptr;
    checkBlas(cublasCreate(&blas));
    const int one = 1;
    const int zero = 0;
    loop([&] {
        checkBlas(cublasGemmEx(blas, fixed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, outputs, tokens, inputs, &one,
                               weights.get(), CUDA_R_8I, fixed ? inputs : outputs, x.get(), CUDA_R_8I, inputs, &zero,
                               y.get(), CUDA_R_32I, outputs, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
    });
    checkBlas(cublasDestroy(blas));
}

void largeProduct(bool, const Loop& loop)
{
    multiply(8192, CUDA_R_16BF, CUBLAS_COMPUTE_32F, loop);
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(
        argc, argv,
        {{"fp32-product", singlePrecisionProduct}, {"int8-layout", quantisedLayer}, {"large-product", largeProduct}});
}
