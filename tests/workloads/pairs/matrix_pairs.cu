// Products, stencils and filters, as courses and tutorials improve them step by step.

#include "pairs/pair.h"

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned tile = 32;

/// A block of 16 by 16 threads computes a square of `16 * Each`, and a thread `Each` by `Each` of it.
template <unsigned Each>
__global__ void multiplyInRegisters(const float* a, const float* b, float* c, unsigned side)
{
    constexpr unsigned depth = 16;
    __shared__ float ofA[depth * Each][depth];
    __shared__ float ofB[depth][depth * Each];
    const unsigned top = blockIdx.y * depth * Each + threadIdx.y;
    const unsigned left = blockIdx.x * depth * Each + threadIdx.x;
    float sums[Each][Each] = {};
    for (unsigned first = 0; first < side; first += depth) {
        for (unsigned i = 0; i < Each; ++i) {
            ofA[threadIdx.y + i * depth][threadIdx.x] = a[(top + i * depth) * side + first + threadIdx.x];
            ofB[threadIdx.y][threadIdx.x + i * depth] = b[(first + threadIdx.y) * side + left + i * depth];
        }
        __syncthreads();
#pragma unroll
        for (unsigned k = 0; k < depth; ++k) {
            for (unsigned i = 0; i < Each; ++i) {
                for (unsigned j = 0; j < Each; ++j)
                    sums[i][j] += ofA[threadIdx.y + i * depth][k] * ofB[k][threadIdx.x + j * depth];
            }
        }
        __syncthreads();
    }
    for (unsigned i = 0; i < Each; ++i) {
        for (unsigned j = 0; j < Each; ++j)
            c[(top + i * depth) * side + left + j * depth] = sums[i][j];
    }
}

void oneOutputEach(bool fixed, const Loop& loop)
{
    constexpr unsigned side = 2048;
    const Floats a(side * side), b(side * side), c(side * side);
    const unsigned blocks = side / (fixed ? 64 : 16);
    loop([&] {
        (fixed ? multiplyInRegisters<4>
               : multiplyInRegisters<1>)<<<dim3(blocks, blocks), dim3(16, 16)>>>(a.get(), b.get(), c.get(), side);
    });
}

/// A matrix of 32 columns times its own transpose.
template <unsigned Pitch>
__global__ void multiplyByTranspose(const float* a, float* c, unsigned rows)
{
    __shared__ float plain[tile][tile];
    __shared__ float turned[tile][Pitch];
    const unsigned row = blockIdx.y * tile + threadIdx.y;
    plain[threadIdx.y][threadIdx.x] = a[row * tile + threadIdx.x];
    turned[threadIdx.x][threadIdx.y] = a[(blockIdx.x * tile + threadIdx.y) * tile + threadIdx.x];
    __syncthreads();
    float sum = 0;
    for (unsigned k = 0; k < tile; ++k)
        sum += plain[threadIdx.y][k] * turned[k][threadIdx.x];
    c[row * rows + blockIdx.x * tile + threadIdx.x] = sum;
}

void gramMatrix(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = 8192;
    const Floats a(rows * tile), c(rows * rows);
    const auto kernel = fixed ? multiplyByTranspose<tile + 1> : multiplyByTranspose<tile>;
    loop([&] { kernel<<<dim3(rows / tile, rows / tile), dim3(tile, tile)>>>(a.get(), c.get(), rows); });
}

template <bool LanesAlongRow>
__global__ void conductHeat(const float* in, float* out, unsigned side)
{
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x == 0 || y == 0 || x == side - 1 || y == side - 1)
        return;
    const unsigned at = LanesAlongRow ? y * side + x : x * side + y;
    out[at] = in[at] + 0.2F * (in[at - 1] + in[at + 1] + in[at - side] + in[at + side] - 4 * in[at]);
}

void swappedStencil(bool fixed, const Loop& loop)
{
    constexpr unsigned side = 8192;
    const Floats in(side * side), out(side * side);
    const auto kernel = fixed ? conductHeat<true> : conductHeat<false>;
    loop([&] { kernel<<<dim3(side / 32, side / 8), dim3(32, 8)>>>(in.get(), out.get(), side); });
}

constexpr unsigned taps = 9;
__constant__ float weights[taps][taps];

/// A thread computes `Each` pixels of a column, which share most of their inputs. The image has a border.
template <unsigned Each>
__global__ void convolve(const float* __restrict__ in, float* __restrict__ out, unsigned side)
{
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = (blockIdx.y * blockDim.y + threadIdx.y) * Each;
    float sums[Each] = {};
#pragma unroll
    for (unsigned down = 0; down < taps + Each - 1; ++down) {
        const float* row = in + (y + down) * (side + tile) + x;
#pragma unroll
        for (unsigned across = 0; across < taps; ++across) {
#pragma unroll
            for (unsigned i = 0; i < Each; ++i) {
                if (down >= i && down - i < taps)
                    sums[i] += row[across] * weights[down - i][across];
            }
        }
    }
    for (unsigned i = 0; i < Each; ++i)
        out[(y + i) * side + x] = sums[i];
}

void directConvolution(bool fixed, const Loop& loop)
{
    constexpr unsigned side = 4096;
    const Floats in((side + tile) * (side + tile)), out(side * side);
    check(cudaMemcpyToSymbol(weights, in.get(), sizeof weights, 0, cudaMemcpyDeviceToDevice));
    const dim3 blocks(side / 32, side / 8 / (fixed ? 4 : 1));
    loop([&] { (fixed ? convolve<4> : convolve<1>)<<<blocks, dim3(32, 8)>>>(in.get(), out.get(), side); });
}

/// One thread for each row, or one warp.
template <unsigned Lanes>
__global__ void multiplyByVector(const float* matrix, const float* vector, float* out, unsigned width)
{
    const unsigned row = threadNumber() / Lanes;
    float sum = 0;
    for (unsigned i = threadNumber() % Lanes; i < width; i += Lanes)
        sum += matrix[row * width + i] * vector[i];
    sum = Lanes == 1 ? sum : warpSum(sum);
    if (threadNumber() % Lanes == 0)
        out[row] = sum;
}

void rowPerThread(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = mebi / 4;
    constexpr unsigned width = 512;
    const Floats matrix(rows * width), vector(width), out(rows);
    const auto kernel = fixed ? multiplyByVector<32> : multiplyByVector<1>;
    loop([&] { kernel<<<(fixed ? 32 : 1) * rows / 256, 256>>>(matrix.get(), vector.get(), out.get(), width); });
}

__global__ void escapeTimes(unsigned* times, unsigned side)
{
    const unsigned column = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned row = blockIdx.y * blockDim.y + threadIdx.y;
    const float pixel = 2.5F / static_cast<float>(side);
    const float2 point{static_cast<float>(column) * pixel - 2, static_cast<float>(row) * pixel - 1.25F};
    float2 z{};
    unsigned time = 0;
    for (; time < 512 && z.x * z.x + z.y * z.y < 4; ++time)
        z = {z.x * z.x - z.y * z.y + point.x, 2 * z.x * z.y + point.y};
    times[row * side + column] = time;
}

void tinyTiles(bool fixed, const Loop& loop)
{
    constexpr unsigned side = 4096;
    const DeviceArray<unsigned> times(std::size_t{side} * side);
    const unsigned edge = fixed ? 16 : 4;
    loop([&] { escapeTimes<<<dim3(side / edge, side / edge), dim3(edge, edge)>>>(times.get(), side); });
}

/// The forces between all bodies, a tile of them at a time.
__global__ void attractByTile(const float4* bodies, unsigned count, float4* forces)
{
    __shared__ float4 others[256];
    const float4 self = bodies[threadNumber()];
    float4 force{};
    for (unsigned first = 0; first < count; first += 256) {
        others[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
#pragma unroll 16
        for (const float4 other : others) {
            const float dx = other.x - self.x, dy = other.y - self.y, dz = other.z - self.z;
            const float inverse = rsqrtf(dx * dx + dy * dy + dz * dz + 1e-4F);
            const float pull = other.w * inverse * inverse * inverse;
            force = {force.x + dx * pull, force.y + dy * pull, force.z + dz * pull, 0};
        }
        __syncthreads();
    }
    forces[threadNumber()] = force;
}

void tiledBodies(bool, const Loop& loop)
{
    const unsigned blocks = 2 * smCount();
    const Floats bodies(4 * 256 * blocks), forces(4 * 256 * blocks);
    loop([&] { attractByTile<<<blocks, 256>>>(bodies.as<float4>(), 256 * blocks, forces.as<float4>()); });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"one-output-each", oneOutputEach},
                     {"gram-matrix", gramMatrix},
                     {"swapped-stencil", swappedStencil},
                     {"direct-convolution", directConvolution},
                     {"row-per-thread", rowPerThread},
                     {"tiny-tiles", tinyTiles},
                     {"tiled-bodies", tiledBodies}});
}
