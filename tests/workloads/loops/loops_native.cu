#include "loops.h"

#include <cstring>

// Signals, images, particles, graphs and clusters.

/// One radix-2 Stockham stage.
__global__ void fftStage(const float2* in, float2* out, int span, float direction, int count)
{
    const int i = element();
    if (i >= count / 2)
        return;
    const int k = i % span, target = 2 * (i - k) + k;
    float sine = 0, cosine = 0;
    sincospif(direction * k / span, &sine, &cosine);
    const float2 a = in[i], b = in[i + count / 2];
    const float2 turned{b.x * cosine - b.y * sine, b.x * sine + b.y * cosine};
    out[target] = {a.x + turned.x, a.y + turned.y};
    out[target + span] = {a.x - turned.x, a.y - turned.y};
}

__global__ void lowPass(float2* spectrum, int count)
{
    if (const int i = element(); i < count) {
        const float gain = min(i, count - i) < count / 8 ? 1.0F / count : 0.0F;
        spectrum[i] = {spectrum[i].x * gain, spectrum[i].y * gain};
    }
}

static void fftFilter()
{
    constexpr int count = 1 << 16;
    const DeviceArray<float2> a(count), b(count);
    std::vector<float2> signal(count, float2{1, 0});
    float2 *data = a.get(), *other = b.get();
    const auto transform = [&](float direction) {
        for (int span = 1; span < count; span *= 2) {
            fftStage<<<blocksFor(count / 2), blockSize>>>(data, other, span, direction, count);
            std::swap(data, other);
        }
    };
    for (int block = 0; block < 110; ++block) {
        signal[block].x += 1;
        check(cudaMemcpy(data, signal.data(), count * sizeof(float2), cudaMemcpyHostToDevice));
        transform(-1);
        lowPass<<<blocksFor(count), blockSize>>>(data, count);
        transform(1);
        check(cudaMemcpy(signal.data(), data, count * sizeof(float2), cudaMemcpyDeviceToHost));
    }
}

__global__ void toGrey(const uchar4* pixels, float* grey, int count)
{
    if (const int i = element(); i < count)
        grey[i] = 0.3F * pixels[i].x + 0.59F * pixels[i].y + 0.11F * pixels[i].z;
}

__global__ void blur(const float* in, float* out, int stride, int count)
{
    if (const int i = element(); i < count)
        out[i] = (in[max(i - stride, 0)] + 2 * in[i] + in[min(i + stride, count - 1)]) / 4;
}

__global__ void markEdges(const float* grey, unsigned char* edges, int count)
{
    if (const int i = element(); i < count)
        edges[i] = fabsf(grey[i] - grey[max(i - 1, 0)]) > 8 ? 255 : 0;
}

/// Frames go to three streams in turn.
static void videoStreams()
{
    constexpr int width = 1920, count = width * 1080;
    struct Slot {
        DeviceArray<uchar4> pixels{count};
        DeviceArray<float> grey{count}, blurred{count};
        DeviceArray<unsigned char> edges{count};
        void* host = nullptr;
        cudaStream_t stream = nullptr;
    };
    std::array<Slot, 3> slots;
    for (Slot& slot : slots) {
        check(cudaMallocHost(&slot.host, count * sizeof(uchar4)));
        std::memset(slot.host, 100, count * sizeof(uchar4));
        check(cudaStreamCreate(&slot.stream));
    }
    const int blocks = blocksFor(count);
    for (std::size_t frame = 0; frame < 125; ++frame) {
        const Slot& slot = slots[frame % slots.size()];
        check(cudaStreamSynchronize(slot.stream));
        check(
            cudaMemcpyAsync(slot.pixels.get(), slot.host, count * sizeof(uchar4), cudaMemcpyHostToDevice, slot.stream));
        toGrey<<<blocks, blockSize, 0, slot.stream>>>(slot.pixels.get(), slot.grey.get(), count);
        blur<<<blocks, blockSize, 0, slot.stream>>>(slot.grey.get(), slot.blurred.get(), 1, count);
        blur<<<blocks, blockSize, 0, slot.stream>>>(slot.blurred.get(), slot.grey.get(), width, count);
        markEdges<<<blocks, blockSize, 0, slot.stream>>>(slot.grey.get(), slot.edges.get(), count);
        check(cudaMemcpyAsync(slot.host, slot.edges.get(), count, cudaMemcpyDeviceToHost, slot.stream));
    }
    for (const Slot& slot : slots) {
        check(cudaStreamSynchronize(slot.stream));
        check(cudaStreamDestroy(slot.stream));
        check(cudaFreeHost(slot.host));
    }
}

constexpr int maxNeighbours = 48;

__device__ float squaredDistance(float2 a, float2 b)
{
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

__global__ void findNeighbours(const float2* places, int* lists, int* lengths, int count)
{
    const int i = element();
    if (i >= count)
        return;
    int length = 0;
    for (int j = 0; j < count && length < maxNeighbours; ++j)
        if (j != i && squaredDistance(places[i], places[j]) < 9e-4F)
            lists[length++ * count + i] = j;
    lengths[i] = length;
}

__global__ void repel(const float2* places, const int* lists, const int* lengths, float2* forces, int count)
{
    const int i = element();
    if (i >= count)
        return;
    float2 force{0, 0};
    for (int k = 0; k < lengths[i]; ++k) {
        const float2 other = places[lists[k * count + i]];
        const float strength = expf(-1e4F * squaredDistance(places[i], other));
        force.x += strength * (places[i].x - other.x);
        force.y += strength * (places[i].y - other.y);
    }
    forces[i] = force;
}

__global__ void advance(float* values, const float* rates, float interval, int count)
{
    if (const int i = element(); i < count)
        values[i] += interval * rates[i];
}

/// Velocity Verlet, with neighbour lists that are rebuilt now and then.
static void particles()
{
    constexpr int count = 8192, values = 2 * count;
    const Floats places(values), forces(values);
    const DeviceArray<float> velocities(values), total(1);
    const DeviceArray<int> lists(count * maxNeighbours), lengths(count);
    const auto computeForces = [&](bool rebuild) {
        if (rebuild)
            findNeighbours<<<blocksFor(count), blockSize>>>(places.as<float2>(), lists.get(), lengths.get(), count);
        repel<<<blocksFor(count), blockSize>>>(places.as<float2>(), lists.get(), lengths.get(), forces.as<float2>(),
                                               count);
    };
    computeForces(true);
    for (int step = 1; step <= 600; ++step) {
        advance<<<blocksFor(values), blockSize>>>(velocities.get(), forces.get(), 0.005F, values);
        advance<<<blocksFor(values), blockSize>>>(places.get(), velocities.get(), 0.01F, values);
        computeForces(step % 20 == 0);
        advance<<<blocksFor(values), blockSize>>>(velocities.get(), forces.get(), 0.005F, values);
        if (step % 100 == 0)
            std::printf("%d: kinetic energy %g\n", step,
                        dot(velocities.get(), velocities.get(), total.get(), values) / 2);
    }
}

__global__ void expandFrontier(const int* frontier, int size, int* seen, int* next, int* nextSize, int side)
{
    const int i = element();
    if (i >= size)
        return;
    const int node = frontier[i];
    for (int stride = 1; stride < side * side * side; stride *= side) {
        for (int direction = -1; direction <= 1; direction += 2) {
            const int place = node / stride % side + direction, neighbour = node + direction * stride;
            if (place >= 0 && place < side && atomicExch(&seen[neighbour], 1) == 0)
                next[atomicAdd(nextSize, 1)] = neighbour;
        }
    }
}

/// From a corner of a cubic lattice, which has 3 * (side - 1) + 1 levels.
static void breadthFirst()
{
    constexpr int side = 96, count = side * side * side, one = 1;
    const DeviceArray<int> seen(count), a(count), b(count), nextSize(1);
    check(cudaMemcpy(seen.get(), &one, sizeof(int), cudaMemcpyHostToDevice));
    int *frontier = a.get(), *next = b.get();
    int levels = 0;
    for (int size = 1; size > 0; ++levels) {
        check(cudaMemsetAsync(nextSize.get(), 0, sizeof(int)));
        expandFrontier<<<blocksFor(size), blockSize>>>(frontier, size, seen.get(), next, nextSize.get(), side);
        size = fetch(nextSize.get());
        std::swap(frontier, next);
    }
    std::printf("%d levels\n", levels);
}

constexpr int clusters = 128;

__global__ void assignPoints(const float2* points, const float2* centres, int* labels, int count)
{
    const int i = element();
    if (i >= count)
        return;
    int best = 0;
    for (int k = 1; k < clusters; ++k)
        if (squaredDistance(points[i], centres[k]) < squaredDistance(points[i], centres[best]))
            best = k;
    labels[i] = best;
}

__global__ void sumClusters(const float2* points, const int* labels, float3* sums, int count)
{
    if (const int i = element(); i < count) {
        atomicAdd(&sums[labels[i]].x, points[i].x);
        atomicAdd(&sums[labels[i]].y, points[i].y);
        atomicAdd(&sums[labels[i]].z, 1.0F);
    }
}

__global__ void moveCentres(const float3* sums, float2* centres)
{
    if (const float3 sum = sums[element()]; sum.z > 0)
        centres[element()] = {sum.x / sum.z, sum.y / sum.z};
}

__global__ void measureErrors(const float2* points, const float2* centres, const int* labels, float* errors, int count)
{
    if (const int i = element(); i < count)
        errors[i] = sqrtf(squaredDistance(points[i], centres[labels[i]]));
}

/// Fits on the first chunk of the points, then evaluates on the others.
static void kMeans()
{
    constexpr int count = 200'000, chunks = 13;
    const Floats points(2 * count * chunks), centres(2 * clusters);
    const DeviceArray<int> labels(count);
    const DeviceArray<float3> sums(clusters);
    const DeviceArray<float> errors(count), total(1);
    for (int iteration = 0; iteration < 85; ++iteration) {
        assignPoints<<<blocksFor(count), blockSize>>>(points.as<float2>(), centres.as<float2>(), labels.get(), count);
        check(cudaMemsetAsync(sums.get(), 0, clusters * sizeof(float3)));
        sumClusters<<<blocksFor(count), blockSize>>>(points.as<float2>(), labels.get(), sums.get(), count);
        moveCentres<<<1, clusters>>>(sums.get(), centres.as<float2>());
    }
    for (int chunk = 1; chunk < chunks; ++chunk) {
        const float2* held = points.as<float2>() + chunk * count;
        assignPoints<<<blocksFor(count), blockSize>>>(held, centres.as<float2>(), labels.get(), count);
        measureErrors<<<blocksFor(count), blockSize>>>(held, centres.as<float2>(), labels.get(), errors.get(), count);
        std::printf("chunk %d: inertia %g\n", chunk, dot(errors.get(), errors.get(), total.get(), count));
    }
}

int main(int argc, char** argv)
{
    return runNamed(argc, argv,
                    {{"fft_filter", fftFilter},
                     {"video_streams", videoStreams},
                     {"particles", particles},
                     {"breadth_first", breadthFirst},
                     {"k_means", kMeans}});
}
