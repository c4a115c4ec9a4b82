// Small whole programs of the kind that come as samples: vector sums, option prices, sorts and optimisers.

#include "pairs/pair.h"

#include <cuda_bf16.h>
#include <vector>

namespace {

constexpr unsigned mebi = 1U << 20;
constexpr unsigned threads = 256;

__global__ void addScaled(const float* x, float* y, unsigned count)
{
    for (unsigned i = threadNumber(); i < count; i += threadCount())
        y[i] += 0.5F * x[i];
}

void oneBlock(bool fixed, const Loop& loop)
{
    const Floats x(mebi), y(mebi);
    loop([&] { addScaled<<<fixed ? mebi / threads : 1, threads>>>(x.get(), y.get(), mebi); });
}

void roundTrip(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 4 * mebi;
    constexpr std::size_t bytes = count * sizeof(float);
    const Floats x(count), y(count);
    std::vector<float> host(std::size_t{2} * count, 1.0F);
    if (fixed)
        check(cudaHostRegister(host.data(), 2 * bytes, cudaHostRegisterDefault));
    loop([&] {
        check(cudaMemcpy(x.get(), host.data(), bytes, cudaMemcpyHostToDevice));
        addScaled<<<count / threads, threads>>>(x.get(), y.get(), count);
        check(cudaMemcpy(host.data() + count, y.get(), bytes, cudaMemcpyDeviceToHost));
    });
    if (fixed)
        check(cudaHostUnregister(host.data()));
}

template <class Real>
__device__ Real normalShare(Real d)
{
    return Real(0.5) * erfc(-d * Real(0.70710678));
}

/// Black and Scholes's prices of a call and a put.
template <class Real>
__global__ void priceOptions(const float* spots, const float* strikes, const float* terms, float2* prices)
{
    const Real rate = Real(0.02), volatility = Real(0.3);
    const Real spot = 5 + 25 * spots[threadNumber()];
    const Real strike = 1 + 99 * strikes[threadNumber()];
    const Real years = 0.25F + 9 * terms[threadNumber()];
    const Real spread = volatility * sqrt(years);
    const Real d = (log(spot / strike) + (rate + volatility * volatility / 2) * years) / spread;
    const Real discounted = strike * exp(-rate * years);
    const Real call = spot * normalShare(d) - discounted * normalShare(d - spread);
    prices[threadNumber()] = {static_cast<float>(call), static_cast<float>(call - spot + discounted)};
}

void doubleOptions(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 32 * mebi;
    const Floats spots(count), strikes(count), terms(count), prices(2 * count);
    const auto kernel = fixed ? priceOptions<float> : priceOptions<double>;
    loop([&] { kernel<<<count / threads, threads>>>(spots.get(), strikes.get(), terms.get(), prices.as<float2>()); });
}

/// The distance from each point to the nearest of some centres.
template <bool ByProduct>
__global__ void findNearest(const float2* points, const float2* centres, unsigned count, float* distances)
{
    const float2 point = points[threadNumber()];
    float least = INFINITY;
    for (unsigned i = 0; i < count; ++i) {
        const float dx = point.x - centres[i].x, dy = point.y - centres[i].y;
        least = fminf(least, ByProduct ? dx * dx + dy * dy : sqrtf(dx * dx + dy * dy));
    }
    distances[threadNumber()] = ByProduct ? sqrtf(least) : least;
}

void rootInLoop(bool fixed, const Loop& loop)
{
    const Floats points(8 * mebi), distances(4 * mebi);
    const auto kernel = fixed ? findNearest<true> : findNearest<false>;
    loop([&] {
        kernel<<<4 * mebi / threads, threads>>>(points.as<float2>(), points.as<float2>(), 256, distances.get());
    });
}

/// Each thread keeps the 16 least of its distances, in order.
template <int Unrolled>
__global__ void keepLeast(const float* values, unsigned count, float* out)
{
    constexpr int kept = 16;
    float least[kept];
    for (float& each : least)
        each = INFINITY;
    const float own = values[threadNumber()];
    for (unsigned i = 0; i < count; ++i) {
        float distance = fabsf(own - values[i]);
#pragma unroll Unrolled
        for (float& place : least) {
            const float held = place;
            place = fminf(held, distance);
            distance = fmaxf(held, distance);
        }
    }
    out[threadNumber()] = least[kept - 1];
}

void indexedArray(bool fixed, const Loop& loop)
{
    const Floats values(mebi), out(mebi);
    loop([&] { (fixed ? keepLeast<16> : keepLeast<1>)<<<mebi / threads, threads>>>(values.get(), 128, out.get()); });
}

/// Walks of very different lengths. Sorted, `alike` neighbours have the same.
__global__ void walk(const float* lengths, unsigned alike, float* ends)
{
    const float length = lengths[threadNumber() / alike];
    float x = static_cast<float>(threadIdx.x);
    for (int step = static_cast<int>(200 * length * length); step > 0; --step)
        x = iterate(x, 4) * 0.2F;
    ends[threadNumber()] = x;
}

void unsortedWalks(bool fixed, const Loop& loop)
{
    const Floats lengths(4 * mebi), ends(4 * mebi);
    loop([&] { walk<<<4 * mebi / threads, threads>>>(lengths.get(), fixed ? threads : 1, ends.get()); });
}

template <unsigned Count>
struct alignas(2 * Count) Pack {
    __nv_bfloat16 values[Count];
};

template <unsigned Count>
__global__ void addResidual(const Pack<Count>* a, const Pack<Count>* b, Pack<Count>* out)
{
    Pack<Count> sum = a[threadNumber()];
    const Pack<Count> other = b[threadNumber()];
    for (unsigned i = 0; i < Count; ++i)
        sum.values[i] = __float2bfloat16(__bfloat162float(sum.values[i]) + __bfloat162float(other.values[i]));
    out[threadNumber()] = sum;
}

template <unsigned Count>
void addResidualBy(const Loop& loop)
{
    const Floats a(32 * mebi), b(32 * mebi), out(32 * mebi);
    loop([&] {
        addResidual<<<64 * mebi / Count / threads, threads>>>(a.as<Pack<Count>>(), b.as<Pack<Count>>(),
                                                              out.as<Pack<Count>>());
    });
}

void scalarResidual(bool fixed, const Loop& loop)
{
    (fixed ? addResidualBy<8> : addResidualBy<1>)(loop);
}

__global__ void compareAndSwap(float* keys, unsigned run, unsigned gap)
{
    const unsigned low = 2 * threadNumber() - (threadNumber() & (gap - 1));
    const float a = keys[low], b = keys[low + gap];
    const bool rising = (low & run) == 0;
    keys[low] = rising ? fminf(a, b) : fmaxf(a, b);
    keys[low + gap] = rising ? fmaxf(a, b) : fminf(a, b);
}

void bitonicSort(bool fixed, const Loop& loop)
{
    constexpr unsigned count = mebi / 8;
    const Floats keys(count);
    const auto sort = [&] {
        for (unsigned run = 2; run <= count; run *= 2) {
            for (unsigned gap = run / 2; gap > 0; gap /= 2)
                compareAndSwap<<<count / 2 / threads, threads, 0, cudaStreamPerThread>>>(keys.get(), run, gap);
        }
    };
    if (fixed)
        loopAsGraph(cudaStreamPerThread, sort, loop);
    else
        loop(sort);
}

__device__ void adam(float& weight, float& mean, float& square, float gradient)
{
    mean = 0.9F * mean + 0.1F * gradient;
    square = 0.999F * square + 0.001F * gradient * gradient;
    weight -= 1e-3F * mean / (sqrtf(square) + 1e-8F);
}

__global__ void updateByAdam(float4* weights, float4* means, float4* squares, const float4* gradients)
{
    const unsigned i = threadNumber();
    float4 weight = weights[i], mean = means[i], square = squares[i];
    const float4 gradient = gradients[i];
    adam(weight.x, mean.x, square.x, gradient.x);
    adam(weight.y, mean.y, square.y, gradient.y);
    adam(weight.z, mean.z, square.z, gradient.z);
    adam(weight.w, mean.w, square.w, gradient.w);
    weights[i] = weight;
    means[i] = mean;
    squares[i] = square;
}

void fusedAdam(bool, const Loop& loop)
{
    const Floats weights(32 * mebi), means(32 * mebi), squares(32 * mebi), gradients(32 * mebi);
    loop([&] {
        updateByAdam<<<8 * mebi / threads, threads>>>(weights.as<float4>(), means.as<float4>(), squares.as<float4>(),
                                                      gradients.as<float4>());
    });
}

__global__ void evaluatePolynomial(const float4* in, float4* out, const float* __restrict__ coefficients)
{
    const float4 x = in[threadNumber()];
    float4 y{};
#pragma unroll 32
    for (int i = 0; i < 256; ++i) {
        const float c = coefficients[i];
        y = {y.x * x.x + c, y.y * x.y + c, y.z * x.z + c, y.w * x.w + c};
    }
    out[threadNumber()] = y;
}

void hornersRule(bool, const Loop& loop)
{
    const Floats in(64 * mebi), out(64 * mebi), coefficients(256);
    loop([&] {
        evaluatePolynomial<<<16 * mebi / threads, threads>>>(in.as<float4>(), out.as<float4>(), coefficients.get());
    });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"one-block", oneBlock},
                     {"round-trip", roundTrip},
                     {"double-options", doubleOptions},
                     {"root-in-loop", rootInLoop},
                     {"indexed-array", indexedArray},
                     {"unsorted-walks", unsortedWalks},
                     {"scalar-residual", scalarResidual},
                     {"bitonic-sort", bitonicSort},
                     {"fused-adam", fusedAdam},
                     {"horners-rule", hornersRule}});
}
