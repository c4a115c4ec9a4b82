// The first and the next version of kernels that every CUDA course teaches.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned tile = 32;
constexpr unsigned threads = 256;

__global__ void transposeDirectly(const float* in, float* out, unsigned side)
{
    const unsigned x = blockIdx.x * tile + threadIdx.x;
    const unsigned y = blockIdx.y * tile + threadIdx.y;
    for (unsigned down = 0; down < tile; down += 8)
        out[x * side + y + down] = in[(y + down) * side + x];
}

template <unsigned Pitch>
__global__ void transposeByTile(const float* in, float* out, unsigned side)
{
    __shared__ float staged[tile][Pitch];
    const unsigned left = blockIdx.x * tile;
    const unsigned top = blockIdx.y * tile;
    for (unsigned down = 0; down < tile; down += 8)
        staged[threadIdx.y + down][threadIdx.x] = in[(top + threadIdx.y + down) * side + left + threadIdx.x];
    __syncthreads();
    for (unsigned down = 0; down < tile; down += 8)
        out[(left + threadIdx.y + down) * side + top + threadIdx.x] = staged[threadIdx.x][threadIdx.y + down];
}

void transposeWith(void (*kernel)(const float*, float*, unsigned), const Loop& loop)
{
    constexpr unsigned side = 8192;
    const Floats in(side * side), out(side * side);
    loop([&] { kernel<<<dim3(side / tile, side / tile), dim3(tile, 8)>>>(in.get(), out.get(), side); });
}

void directTranspose(bool fixed, const Loop& loop)
{
    transposeWith(fixed ? transposeByTile<tile + 1> : transposeDirectly, loop);
}

void unpaddedTranspose(bool fixed, const Loop& loop)
{
    transposeWith(fixed ? transposeByTile<tile + 1> : transposeByTile<tile>, loop);
}

/// Courses blame the first reduction on divergence, but a twin that keeps it and loses the modulo gains as much.
template <bool ByMask>
__global__ void sumByTree(const float* in, float* sums)
{
    __shared__ float partial[threads];
    partial[threadIdx.x] = in[threadNumber()];
    __syncthreads();
    for (unsigned gap = 1; gap < blockDim.x; gap *= 2) {
        if ((ByMask ? threadIdx.x & (2 * gap - 1) : threadIdx.x % (2 * gap)) == 0)
            partial[threadIdx.x] += partial[threadIdx.x + gap];
        __syncthreads();
    }
    if (threadIdx.x == 0)
        sums[blockIdx.x] = partial[0];
}

void moduloSum(bool fixed, const Loop& loop)
{
    const Floats in(64 * mebi), sums(64 * mebi / threads);
    loop([&] { (fixed ? sumByTree<true> : sumByTree<false>)<<<64 * mebi / threads, threads>>>(in.get(), sums.get()); });
}

template <bool LanesAlongRow>
__global__ void multiplyDirectly(const float* a, const float* b, float* c, unsigned side)
{
    const unsigned row = blockIdx.y * tile + (LanesAlongRow ? threadIdx.y : threadIdx.x);
    const unsigned column = blockIdx.x * tile + (LanesAlongRow ? threadIdx.x : threadIdx.y);
    float sum = 0;
    for (unsigned k = 0; k < side; ++k)
        sum += a[row * side + k] * b[k * side + column];
    c[row * side + column] = sum;
}

__global__ void multiplyByTile(const float* a, const float* b, float* c, unsigned side)
{
    __shared__ float ofA[tile][tile];
    __shared__ float ofB[tile][tile];
    const unsigned row = blockIdx.y * tile + threadIdx.y;
    const unsigned column = blockIdx.x * tile + threadIdx.x;
    float sum = 0;
    for (unsigned first = 0; first < side; first += tile) {
        ofA[threadIdx.y][threadIdx.x] = a[row * side + first + threadIdx.x];
        ofB[threadIdx.y][threadIdx.x] = b[(first + threadIdx.y) * side + column];
        __syncthreads();
        for (unsigned k = 0; k < tile; ++k)
            sum += ofA[threadIdx.y][k] * ofB[k][threadIdx.x];
        __syncthreads();
    }
    c[row * side + column] = sum;
}

void multiplyWith(void (*kernel)(const float*, const float*, float*, unsigned), const Loop& loop)
{
    constexpr unsigned side = 1024;
    const Floats a(side * side), b(side * side), c(side * side);
    loop([&] { kernel<<<dim3(side / tile, side / tile), dim3(tile, tile)>>>(a.get(), b.get(), c.get(), side); });
}

void columnProduct(bool fixed, const Loop& loop)
{
    multiplyWith(fixed ? multiplyDirectly<true> : multiplyDirectly<false>, loop);
}

void untiledProduct(bool fixed, const Loop& loop)
{
    multiplyWith(fixed ? multiplyByTile : multiplyDirectly<true>, loop);
}

/// One thread for each row, or one warp.
template <unsigned Lanes>
__global__ void softmax(const float* in, float* out, unsigned width)
{
    const unsigned begin = threadNumber() / Lanes * width + threadNumber() % Lanes;
    const unsigned end = (threadNumber() / Lanes + 1) * width;
    float largest = -INFINITY;
    for (unsigned i = begin; i < end; i += Lanes)
        largest = fmaxf(largest, in[i]);
    for (unsigned distance = Lanes / 2; distance > 0; distance /= 2)
        largest = fmaxf(largest, __shfl_xor_sync(~0U, largest, static_cast<int>(distance)));
    float sum = 0;
    for (unsigned i = begin; i < end; i += Lanes)
        sum += expf(in[i] - largest);
    const float scale = 1.0F / (Lanes == 1 ? sum : warpSum(sum));
    for (unsigned i = begin; i < end; i += Lanes)
        out[i] = expf(in[i] - largest) * scale;
}

void threadPerRowSoftmax(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = mebi / 8;
    constexpr unsigned width = 256;
    const Floats in(rows * width), out(rows * width);
    loop([&] {
        (fixed ? softmax<32> : softmax<1>)<<<rows*(fixed ? 32 : 1) / threads, threads>>>(in.get(), out.get(), width);
    });
}

template <bool Privately>
__global__ void countValues(const float* values, unsigned count, unsigned* bins)
{
    __shared__ unsigned own[threads];
    if (Privately) {
        own[threadIdx.x] = 0;
        __syncthreads();
    }
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        atomicAdd((Privately ? own : bins) + static_cast<unsigned>(values[i] * (threads - 1)), 1U);
    if (Privately) {
        __syncthreads();
        atomicAdd(&bins[threadIdx.x], own[threadIdx.x]);
    }
}

void globalHistogram(bool fixed, const Loop& loop)
{
    const Floats values(16 * mebi);
    const DeviceArray<unsigned> bins(threads);
    const unsigned blocks = 8 * smCount();
    loop([&] {
        (fixed ? countValues<true> : countValues<false>)<<<blocks, threads>>>(values.get(), 16 * mebi, bins.get());
    });
}

template <bool Fast>
__global__ void attract(const float4* bodies, unsigned count, float4* forces)
{
    const float4 self = bodies[threadNumber()];
    float4 force{};
    for (unsigned i = 0; i < count; ++i) {
        const float4 other = bodies[i];
        const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
        const float squared = dx * dx + dy * dy + dz * dz + 1e-4F;
        const float inverse = Fast ? rsqrtf(squared) : 1.0F / sqrtf(squared);
        const float pull = other.w * inverse * inverse * inverse;
        force = {force.x + dx * pull, force.y + dy * pull, force.z + dz * pull, 0};
    }
    forces[threadNumber()] = force;
}

void exactGravity(bool fixed, const Loop& loop)
{
    const Floats bodies(4 * mebi), forces(4 * mebi);
    loop([&] {
        (fixed ? attract<true> : attract<false>)<<<mebi / threads, threads>>>(bodies.as<float4>(), 1024,
                                                                              forces.as<float4>());
    });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"direct-transpose", directTranspose},
                     {"unpadded-transpose", unpaddedTranspose},
                     {"modulo-sum", moduloSum},
                     {"column-product", columnProduct},
                     {"untiled-product", untiledProduct},
                     {"row-softmax", threadPerRowSoftmax},
                     {"global-histogram", globalHistogram},
                     {"exact-gravity", exactGravity}});
}
