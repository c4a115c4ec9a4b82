// Matrix products in cuBLAS: one that leaves the tensor cores idle, and a control.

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

void largeProduct(bool, const Loop& loop)
{
    multiply(8192, CUDA_R_16BF, CUBLAS_COMPUTE_32F, loop);
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv, {{"fp32-product", singlePrecisionProduct}, {"large-product", largeProduct}});
}
