// Thrust would otherwise mark its calls.
#define CCCL_DISABLE_NVTX

#include "loops.h"

#include <thrust/copy.h>
#include <thrust/device_vector.h>
#include <thrust/inner_product.h>
#include <thrust/reduce.h>
#include <thrust/sort.h>

#include <cmath>
#include <thread>

// Physics, finance, imaging and data analysis.

/// A number in (0, 1) that depends only on the arguments.
__host__ __device__ inline float noise(unsigned index, unsigned seed)
{
    unsigned x = index * 0x9E3779B9U + seed * 0x85EBCA6BU + 1;
    x = (x ^ (x >> 16)) * 0x7FEB352DU;
    x = (x ^ (x >> 15)) * 0x846CA68BU;
    return ((x >> 9) + 0.5F) / (1 << 23);
}

// Grids are square and wrap around.
constexpr int side = 1024, cells = side * side, cellBlocks = cells / blockSize;

__device__ int beside(int i, int dx, int dy)
{
    return ((i / side + dy) & (side - 1)) * side + ((i + dx) & (side - 1));
}

__global__ void updateMagnetic(const float* e, float2* h)
{
    const int i = element();
    h[i] = {h[i].x - 0.5F * (e[beside(i, 0, 1)] - e[i]), h[i].y + 0.5F * (e[beside(i, 1, 0)] - e[i])};
}

__global__ void updateElectric(float* e, const float2* h)
{
    const int i = element();
    e[i] += 0.5F * (h[i].y - h[beside(i, -1, 0)].y - h[i].x + h[beside(i, 0, -1)].x);
}

__global__ void excite(float* e, float amplitude)
{
    e[cells / 2 + element()] += amplitude;
}

/// Maxwell's equations on a Yee grid: a short pulse, seen by one probe.
static void antenna()
{
    constexpr int steps = 1400, interval = 8;
    const DeviceArray<float> e(cells), probe(steps / interval);
    const DeviceArray<float2> h(cells);
    for (int step = 0; step < steps; ++step) {
        updateMagnetic<<<cellBlocks, blockSize>>>(e.get(), h.get());
        updateElectric<<<cellBlocks, blockSize>>>(e.get(), h.get());
        if (step < 180)
            excite<<<1, 64>>>(e.get(), std::sin(0.21F * step));
        if (step % interval == 0)
            check(cudaMemcpyAsync(probe.get() + step / interval, e.get() + cells / 2 + 200, sizeof(float),
                                  cudaMemcpyDeviceToDevice));
    }
    std::printf("last sample %g\n", fetch(probe.get() + steps / interval - 1));
}

template <class T>
__global__ void advect(const T* field, const float2* flow, T* next)
{
    const int i = element();
    next[i] = field[beside(i, -__float2int_rn(flow[i].x), -__float2int_rn(flow[i].y))];
}

__global__ void emitSmoke(float* density, float2* flow)
{
    const int i = element();
    density[i] = noise(i / 32, 0) < 0.01F ? 1.0F : 0.99F * density[i];
    flow[i].y = 0.98F * flow[i].y + 0.2F * density[i];
}

__global__ void relaxPressure(const float* p, const float2* flow, float* next)
{
    const int i = element(), w = beside(i, -1, 0), e = beside(i, 1, 0), s = beside(i, 0, -1), n = beside(i, 0, 1);
    next[i] = (p[w] + p[e] + p[s] + p[n] - (flow[e].x - flow[w].x + flow[n].y - flow[s].y) / 2) / 4;
}

__global__ void subtractGradient(const float* p, const float2* in, float2* out)
{
    const int i = element();
    out[i] = {in[i].x - (p[beside(i, 1, 0)] - p[beside(i, -1, 0)]) / 2,
              in[i].y - (p[beside(i, 0, 1)] - p[beside(i, 0, -1)]) / 2};
}

/// Stable fluids for an animation.
static void smoke()
{
    const DeviceArray<float2> flow(cells), moved(cells);
    const DeviceArray<float> a(cells), b(cells), pressure(cells), scratch(cells);
    std::vector<float> picture(cells);
    float *density = a.get(), *next = b.get();
    for (int frame = 0; frame < 96; ++frame) {
        emitSmoke<<<cellBlocks, blockSize>>>(density, flow.get());
        advect<<<cellBlocks, blockSize>>>(flow.get(), flow.get(), moved.get());
        check(cudaMemsetAsync(pressure.get(), 0, cells * sizeof(float)));
        for (int pair = 0; pair < 20; ++pair) {
            relaxPressure<<<cellBlocks, blockSize>>>(pressure.get(), moved.get(), scratch.get());
            relaxPressure<<<cellBlocks, blockSize>>>(scratch.get(), moved.get(), pressure.get());
        }
        subtractGradient<<<cellBlocks, blockSize>>>(pressure.get(), moved.get(), flow.get());
        advect<<<cellBlocks, blockSize>>>(density, flow.get(), next);
        std::swap(density, next);
        check(cudaMemcpy(picture.data(), density, cells * sizeof(float), cudaMemcpyDeviceToHost));
    }
}

__global__ void randomSpins(float* spins)
{
    spins[element()] = noise(element(), 0) < 0.5F ? -1.0F : 1.0F;
}

template <int colour>
__global__ void flipSpins(float* s, float beta, unsigned sweep)
{
    const int i = 2 * element() + (2 * element() / side + colour) % 2;
    const float around = s[beside(i, -1, 0)] + s[beside(i, 1, 0)] + s[beside(i, 0, -1)] + s[beside(i, 0, 1)];
    if (noise(i, sweep) < expf(-2 * beta * s[i] * around))
        s[i] = -s[i];
}

/// Metropolis sweeps, measured once the lattice has settled.
static void ising()
{
    const DeviceArray<float> spins(cells), total(1);
    randomSpins<<<cellBlocks, blockSize>>>(spins.get());
    float correlation = 0;
    for (unsigned sweep = 1; sweep <= 750; ++sweep) {
        flipSpins<0><<<cellBlocks / 2, blockSize>>>(spins.get(), 0.43F, sweep);
        flipSpins<1><<<cellBlocks / 2, blockSize>>>(spins.get(), 0.43F, sweep);
        if (sweep > 250)
            correlation += dot(spins.get(), spins.get() + side, total.get(), cells - side) / (cells - side);
    }
    std::printf("correlation %g\n", correlation / 500);
}

__global__ void simulatePaths(float* averages, int dates, unsigned seed)
{
    float price = 100, sum = 0;
    for (int date = 0; date < dates; ++date)
        sum += price *= expf(0.012F * normcdfinvf(noise(element() * dates + date, seed)));
    averages[element()] = sum / dates;
}

__global__ void meanPayoff(const float* averages, float strike, float* mean, int paths)
{
    const float sum = blockSum(fmaxf(averages[element()] - strike, 0));
    if (threadIdx.x == 0)
        atomicAdd(mean, sum / paths);
}

/// Two worker threads share a book of Asian options.
static void optionPricing()
{
    constexpr int paths = 1 << 18, options = 210;
    std::vector<float> prices(options);
    const auto work = [&](int first) {
        cudaStream_t stream = cudaStreamPerThread;
        const DeviceArray<float> averages(paths), mean(1);
        for (int option = first; option < options; option += 2) {
            check(cudaMemsetAsync(mean.get(), 0, sizeof(float), stream));
            const int dates = 20 + static_cast<int>(230 * noise(option, 1));
            simulatePaths<<<blocksFor(paths), blockSize, 0, stream>>>(averages.get(), dates, option);
            meanPayoff<<<blocksFor(paths), blockSize, 0, stream>>>(averages.get(), 90 + option % 20, mean.get(), paths);
            check(cudaMemcpyAsync(&prices[option], mean.get(), sizeof(float), cudaMemcpyDeviceToHost, stream));
            check(cudaStreamSynchronize(stream));
        }
    };
    std::thread one(work, 0), other(work, 1);
    one.join();
    other.join();
    std::printf("first price %g\n", prices.front());
}

constexpr int linksPerPage = 12;

__global__ void spreadRanks(const float* ranks, float* next)
{
    const int link = element();
    const float place = noise(link, 7);
    atomicAdd(&next[static_cast<int>(place * place * (cells - 1))], 0.85F * ranks[link / linksPerPage] / linksPerPage);
}

struct AbsoluteDifference {
    __host__ __device__ float operator()(float a, float b) const { return fabsf(a - b); }
};

static void pageRank()
{
    thrust::device_vector<float> ranks(cells, 1.0F / cells), next(cells);
    for (int iteration = 0; iteration < 64; ++iteration) {
        thrust::fill(next.begin(), next.end(), 0.15F / cells);
        spreadRanks<<<cellBlocks * linksPerPage, blockSize>>>(ranks.data().get(), next.data().get());
        const float change = thrust::inner_product(ranks.begin(), ranks.end(), next.begin(), 0.0F,
                                                   cuda::std::plus<float>(), AbsoluteDifference());
        std::printf("%d: change %g\n", iteration, change);
        ranks.swap(next);
    }
    thrust::sort(ranks.begin(), ranks.end());
    std::printf("highest rank %g\n", static_cast<float>(ranks.back()));
}

struct IsSelected {
    __host__ __device__ bool operator()(int customer) const { return customer % 3 != 0; }
};

/// Filters a table and counts by customer, in row groups of different sizes.
static void groupBy()
{
    constexpr int capacity = 600'000, customers = 5000;
    std::vector<int> table(2 * capacity);
    for (int row = 0; row < 2 * capacity; ++row)
        table[row] = static_cast<int>(customers * noise(row, 3));
    thrust::device_vector<int> rows(capacity), kept(capacity), ones(capacity, 1), keys(capacity), sums(capacity);
    std::vector<int> result(capacity);
    for (int group = 0; group < 58; ++group) {
        const int count = static_cast<int>(capacity * (0.3F + 0.6F * noise(group, 4)));
        thrust::copy_n(table.begin() + 10'000 * group, count, rows.begin());
        const auto keptEnd = thrust::copy_if(rows.begin(), rows.begin() + count, kept.begin(), IsSelected());
        thrust::sort(kept.begin(), keptEnd);
        const auto ends = thrust::reduce_by_key(kept.begin(), keptEnd, ones.begin(), keys.begin(), sums.begin());
        thrust::copy(sums.begin(), ends.second, result.begin());
    }
    std::printf("%d rows for the first customer\n", result.front());
}

__global__ void fillMatrix(float* a, int n)
{
    if (const int i = element(); i < n * n)
        a[i] = noise(i, 5) + (i / n == i % n ? n : 0);
}

__global__ void scaleColumn(float* a, int k, int n)
{
    if (const int row = k + 1 + element(); row < n)
        a[row * n + k] /= a[k * n + k];
}

__global__ void updateTrailing(float* a, int k, int n)
{
    const int row = k + 1 + static_cast<int>(blockIdx.y);
    const int column = k + 1 + static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
    if (column < n)
        a[row * n + column] -= a[row * n + k] * a[k * n + column];
}

/// The matrix is diagonally dominant, so it needs no pivoting.
static void luFactorization()
{
    constexpr int n = 1200;
    const DeviceArray<float> a(n * n);
    fillMatrix<<<blocksFor(n * n), blockSize>>>(a.get(), n);
    for (int k = 0; k < n - 1; ++k) {
        const int left = n - 1 - k;
        scaleColumn<<<blocksFor(left), blockSize>>>(a.get(), k, n);
        updateTrailing<<<dim3(blocksFor(left), left), blockSize>>>(a.get(), k, n);
    }
    std::printf("last pivot %g\n", fetch(a.get() + n * n - 1));
}

constexpr int angles = 60, bins = 2 * side, rays = angles * bins;

__device__ int rayThrough(int i, int angle)
{
    const float turn = static_cast<float>(angle) / angles;
    const int x = i % side - side / 2, y = i / side - side / 2;
    const float offset = x * cospif(turn) + y * sinpif(turn);
    return angle * bins + bins / 2 + __float2int_rn(offset);
}

__global__ void forwardProject(const float* image, float* projection)
{
    for (int angle = 0; angle < angles; ++angle)
        atomicAdd(&projection[rayThrough(element(), angle)], image[element()]);
}

__global__ void backProject(const float* measured, const float* projection, float* image)
{
    float sum = 0;
    for (int angle = 0; angle < angles; ++angle) {
        const int ray = rayThrough(element(), angle);
        sum += measured[ray] - projection[ray];
    }
    image[element()] += sum / (angles * bins);
}

/// Landweber iterations on a simulated scan.
static void tomography()
{
    const Floats phantom(cells);
    const DeviceArray<float> image(cells), measured(rays), projection(rays);
    forwardProject<<<cellBlocks, blockSize>>>(phantom.get(), measured.get());
    for (int iteration = 0; iteration < 48; ++iteration) {
        check(cudaMemsetAsync(projection.get(), 0, rays * sizeof(float)));
        forwardProject<<<cellBlocks, blockSize>>>(image.get(), projection.get());
        backProject<<<cellBlocks, blockSize>>>(measured.get(), projection.get(), image.get());
    }
    std::printf("centre %g\n", fetch(image.get() + cells / 2 + side / 2));
}

int main(int argc, char** argv)
{
    return runNamed(argc, argv,
                    {{"antenna", antenna},
                     {"smoke", smoke},
                     {"ising", ising},
                     {"option_pricing", optionPricing},
                     {"page_rank", pageRank},
                     {"group_by", groupBy},
                     {"lu_factorization", luFactorization},
                     {"tomography", tomography}});
}
