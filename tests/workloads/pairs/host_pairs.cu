// Pairs whose fault lies in how the host feeds the GPU.

#include "pairs/pair.h"

#include <deque>
#include <future>
#include <vector>

namespace {

constexpr unsigned threads = 256;
constexpr unsigned mebi = 1U << 20;

__global__ void relax(float* values, int rounds)
{
    values[threadNumber()] = iterate(values[threadNumber()], rounds);
}

void launchRelax(float* values, unsigned count, int rounds, cudaStream_t stream = nullptr)
{
    relax<<<count / threads, threads, 0, stream>>>(values, rounds);
}

class PinnedFloats {
public:
    explicit PinnedFloats(std::size_t count) { check(cudaMallocHost(&m_data, count * sizeof(float))); }
    PinnedFloats(const PinnedFloats&) = delete;
    PinnedFloats& operator=(const PinnedFloats&) = delete;
    ~PinnedFloats() { cudaFreeHost(m_data); }

    float* get() const { return m_data; }

private:
    float* m_data = nullptr;
};

class Stream {
public:
    Stream() { check(cudaStreamCreate(&m_stream)); }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() { cudaStreamDestroy(m_stream); }

    cudaStream_t get() const { return m_stream; }

private:
    cudaStream_t m_stream = nullptr;
};

/// Stands for decoding an input: a few milliseconds of one core.
unsigned decode(unsigned seed)
{
    for (int i = 0; i < 1'200'000; ++i)
        seed = (seed ^ seed >> 13) * 2654435761U + 1;
    return seed;
}

void slowDecoder(bool fixed, const Loop& loop)
{
    constexpr std::size_t workers = 6;
    const Floats values(16 * mebi);
    std::deque<std::future<unsigned>> ahead;
    unsigned frame = 0;
    loop([&] {
        while (ahead.size() < (fixed ? workers : 1))
            ahead.push_back(std::async(fixed ? std::launch::async : std::launch::deferred, decode, ++frame));
        const unsigned decoded = ahead.front().get();
        ahead.pop_front();
        launchRelax(values.get(), 16 * mebi, 400 + static_cast<int>(decoded % 2));
    });
}

void tinyKernels(bool fixed, const Loop& loop)
{
    const Floats values(mebi / 16);
    const Stream stream;
    const auto launchAll = [&] {
        for (int i = 0; i < 100; ++i)
            launchRelax(values.get(), mebi / 16, 8, stream.get());
    };
    if (fixed)
        loopAsGraph(stream.get(), launchAll, loop);
    else
        loop(launchAll);
}

void residualCheck(bool fixed, const Loop& loop)
{
    constexpr int sweeps = 25;
    const Floats values(2 * mebi);
    loop([&] {
        float residual = 0;
        for (int sweep = 1; sweep <= sweeps; ++sweep) {
            launchRelax(values.get(), 2 * mebi, 48);
            if (!fixed || sweep == sweeps)
                check(cudaMemcpy(&residual, values.get(), sizeof residual, cudaMemcpyDeviceToHost));
        }
    });
}

void pageableUpload(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 4 * mebi;
    const Floats values(count);
    const std::vector<float> pageable(count, 1.0F);
    const PinnedFloats pinned(count);
    loop([&] {
        check(cudaMemcpy(values.get(), fixed ? pinned.get() : pageable.data(), count * sizeof(float),
                         cudaMemcpyHostToDevice));
        launchRelax(values.get(), count, 1200);
    });
}

void rowUploads(bool fixed, const Loop& loop)
{
    constexpr unsigned rows = 128;
    constexpr unsigned width = 1024;
    const Floats values(8 * mebi);
    const PinnedFloats source(rows * width);
    loop([&] {
        const unsigned piece = fixed ? rows * width : width;
        for (unsigned at = 0; at < rows * width; at += piece)
            check(cudaMemcpyAsync(values.get() + at, source.get() + at, piece * sizeof(float), cudaMemcpyHostToDevice));
        launchRelax(values.get(), 8 * mebi, 200);
    });
}

void chunkPipeline(bool fixed, const Loop& loop)
{
    constexpr unsigned chunk = 4 * mebi;
    constexpr unsigned chunks = 4;
    const Floats values(chunk * chunks);
    const PinnedFloats source(chunk * chunks);
    const std::array<Stream, chunks> streams;
    loop([&] {
        for (unsigned i = 0; i < chunks; ++i) {
            cudaStream_t stream = streams[fixed ? i : 0].get();
            check(cudaMemcpyAsync(values.get() + i * chunk, source.get() + i * chunk, chunk * sizeof(float),
                                  cudaMemcpyHostToDevice, stream));
            launchRelax(values.get() + i * chunk, chunk, 1000, stream);
        }
    });
}

void scratchBuffer(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 16 * mebi;
    const Floats kept(count);
    loop([&] {
        float* scratch = kept.get();
        if (!fixed)
            check(cudaMalloc(&scratch, count * sizeof(float)));
        launchRelax(scratch, count, 200);
        if (!fixed)
            check(cudaFree(scratch));
    });
}

/// The host and a kernel work on the same values in turn. The fix copies them, in place of having their pages migrate.
void managedExchange(bool fixed, const Loop& loop)
{
    constexpr unsigned count = 2 * mebi;
    constexpr unsigned floatsInPage = 1024;
    const Floats values(count);
    const PinnedFloats pinned(count);
    float* managed = nullptr;
    check(cudaMallocManaged(&managed, count * sizeof(float)));
    loop([&] {
        float* onHost = fixed ? pinned.get() : managed;
        for (unsigned i = 0; i < count; i += floatsInPage)
            onHost[i] = 1;
        if (fixed)
            check(cudaMemcpyAsync(values.get(), onHost, count * sizeof(float), cudaMemcpyHostToDevice));
        launchRelax(fixed ? values.get() : managed, count, 2000);
        if (fixed)
            check(cudaMemcpyAsync(onHost, values.get(), count * sizeof(float), cudaMemcpyDeviceToHost));
        check(cudaDeviceSynchronize());
    });
    check(cudaFree(managed));
}

/// A host function writes a log after each kernel. The fix runs it on another stream, beside the next kernel.
void loggingCallback(bool fixed, const Loop& loop)
{
    const Floats values(16 * mebi);
    const Stream work, side;
    cudaEvent_t done = nullptr;
    check(cudaEventCreateWithFlags(&done, cudaEventDisableTiming));
    const auto writeLog = [](void*) {
        for (const auto begin = Clock::now(); Clock::now() - begin < std::chrono::microseconds(800);) {
        }
    };
    loop([&] {
        launchRelax(values.get(), 16 * mebi, 500, work.get());
        if (fixed) {
            check(cudaEventRecord(done, work.get()));
            check(cudaStreamWaitEvent(side.get(), done));
        }
        check(cudaLaunchHostFunc(fixed ? side.get() : work.get(), writeLog, nullptr));
    });
    check(cudaEventDestroy(done));
}

/// A control: the host waits after every kernel, but the kernels are long.
void longKernels(bool, const Loop& loop)
{
    const Floats values(16 * mebi);
    loop([&] {
        launchRelax(values.get(), 16 * mebi, 1000);
        check(cudaDeviceSynchronize());
    });
}

} // namespace

int main(int argc, char** argv)
{
    return runCases(argc, argv,
                    {{"slow-decoder", slowDecoder},
                     {"tiny-kernels", tinyKernels},
                     {"residual-check", residualCheck},
                     {"pageable-upload", pageableUpload},
                     {"row-uploads", rowUploads},
                     {"chunk-pipeline", chunkPipeline},
                     {"scratch-buffer", scratchBuffer},
                     {"managed-exchange", managedExchange},
                     {"logging-callback", loggingCallback},
                     {"long-kernels", longKernels}});
}
