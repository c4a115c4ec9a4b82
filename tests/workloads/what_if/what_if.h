#pragma once

#include "pairs/pair.h"

#include <cstdint>
#include <cstring>
#include <utility>

// Programs with changes whose size is known by construction. cases.json lists them.
//
// Usage: PROGRAM run STEPS NAME         runs exactly that many steps
//        PROGRAM time NAME[:CHANGE]...  prints the microseconds that a step takes
//
// Amounts of work are given in rough microseconds on an H100. Only their ratios are exact.

/// The change that was asked for, if any.
class Change {
public:
    explicit Change(std::string name) : m_name(std::move(name)), m_known(m_name.empty()) {}

    /// The amount of work: the usual one, unless this change has its own.
    int amount(int usual, const std::map<std::string, int>& changed)
    {
        const auto found = changed.find(m_name);
        if (found == changed.end())
            return usual;
        m_known = true;
        return found->second;
    }

    bool known() const { return m_known; }

private:
    std::string m_name;
    bool m_known;
};

using Program = void (*)(Change& change, const Loop& loop);
using Kernel = void (*)(float* values, int rounds);

/// One chain of multiply-adds, so that the time is proportional to the rounds.
__device__ __forceinline__ void compute(float* values, int rounds)
{
    float x = values[threadNumber()];
#pragma unroll 16
    for (int round = 0; round < rounds; ++round)
        x = x * 0.99F + 0.1F;
    values[threadNumber()] = x;
}

#define COMPUTE_KERNEL(name)                                                                                           \
    __global__ void name(float* values, int rounds)                                                                    \
    {                                                                                                                  \
        compute(values, rounds);                                                                                       \
    }

/// A fixed amount of arithmetic on the host.
inline void computeOnHost(int microseconds)
{
    static thread_local volatile std::uint64_t state = 1;
    std::uint64_t x = state;
    for (int round = 0; round < microseconds * 500; ++round) {
        x = x * 6364136223846793005ULL + 1442695040888963407ULL;
        x ^= x >> 29;
    }
    state = x;
}

class Event {
public:
    Event() { check(cudaEventCreateWithFlags(&m_event, cudaEventDisableTiming)); }
    Event(const Event&) = delete;
    Event& operator=(const Event&) = delete;
    ~Event() { cudaEventDestroy(m_event); }

    cudaEvent_t get() const { return m_event; }

private:
    cudaEvent_t m_event = nullptr;
};

/// Pinned host memory, and device memory of the same size.
class Buffer {
public:
    explicit Buffer(int megabytes) : m_bytes(static_cast<std::size_t>(megabytes) << 20), m_device(m_bytes)
    {
        check(cudaMallocHost(&m_host, m_bytes));
        std::memset(m_host, 0, m_bytes);
    }
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer() { cudaFreeHost(m_host); }

    void upload(cudaStream_t stream) const
    {
        check(cudaMemcpyAsync(m_device.get(), m_host, m_bytes, cudaMemcpyHostToDevice, stream));
    }

    void download(cudaStream_t stream) const
    {
        check(cudaMemcpyAsync(m_host, m_device.get(), m_bytes, cudaMemcpyDeviceToHost, stream));
    }

private:
    std::size_t m_bytes;
    DeviceArray<char> m_device;
    void* m_host = nullptr;
};

/// A stream with data of its own for its kernels.
class Stream {
public:
    enum class Kind : std::uint8_t { NonBlocking, Blocking, Legacy };

    explicit Stream(Kind kind = Kind::NonBlocking) : m_wideBlocks(smCount() * 32), m_values(m_wideBlocks * 256)
    {
        const unsigned flags = kind == Kind::Blocking ? cudaStreamDefault : cudaStreamNonBlocking;
        if (kind != Kind::Legacy)
            check(cudaStreamCreateWithFlags(&m_stream, flags));
    }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream()
    {
        if (m_stream != nullptr)
            cudaStreamDestroy(m_stream);
    }

    cudaStream_t get() const { return m_stream; }
    void record(const Event& event) const { check(cudaEventRecord(event.get(), m_stream)); }
    void wait(const Event& event) const { check(cudaStreamWaitEvent(m_stream, event.get(), 0)); }

    /// Fills the GPU.
    void wide(Kernel kernel, int microseconds) const
    {
        kernel<<<m_wideBlocks, 256, 0, m_stream>>>(m_values.get(), microseconds * 26);
    }

    /// Leaves room for other kernels.
    void narrow(Kernel kernel, int microseconds) const
    {
        kernel<<<16, 128, 0, m_stream>>>(m_values.get(), microseconds * 450);
    }

    /// Takes less time than its launch.
    void tiny(Kernel kernel) const { kernel<<<1, 128, 0, m_stream>>>(m_values.get(), 16); }

private:
    unsigned m_wideBlocks;
    Floats m_values;
    cudaStream_t m_stream = nullptr;
};

inline double steadyMicroseconds(const Step& step)
{
    constexpr double roundMicroseconds = 60'000;
    microsecondsPerStep(step, 30);
    const int steps = std::max(5, static_cast<int>(roundMicroseconds / microsecondsPerStep(step, 10)));
    std::array<double, 5> rounds{};
    for (double& round : rounds)
        round = microsecondsPerStep(step, steps);
    std::sort(rounds.begin(), rounds.end());
    return rounds[2];
}

[[noreturn]] inline void fail(const std::string& message)
{
    std::fprintf(stderr, "%s\n", message.c_str());
    std::exit(2);
}

inline int runPrograms(int argc, char** argv, const std::map<std::string, Program>& programs)
{
    const std::string mode = wordArgument(argc, argv, 1, "");
    const bool timed = mode == "time";
    if (timed ? argc < 3 : mode != "run" || argc != 4)
        fail("Usage: PROGRAM run STEPS NAME | time NAME[:CHANGE]...");
    for (int i = timed ? 2 : 3; i < argc; ++i) {
        const std::string word = argv[i];
        const std::size_t colon = word.find(':');
        const auto program = programs.find(word.substr(0, colon));
        if (program == programs.end())
            fail("There is no program " + word);
        Change change(colon == std::string::npos ? "" : word.substr(colon + 1));
        program->second(change, [&](const Step& body) {
            if (!change.known())
                fail("There is no change " + word);
            const Step step = [&] {
                const Range range("step");
                body();
            };
            check(cudaDeviceSynchronize());
            if (timed)
                std::printf("%s %.3f\n", word.c_str(), steadyMicroseconds(step));
            else
                microsecondsPerStep(step, numberArgument(argc, argv, 2, 1));
            std::fflush(stdout);
        });
    }
    return 0;
}
