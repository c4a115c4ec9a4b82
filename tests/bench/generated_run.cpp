#include "tests/bench/generated_run.h"

#include "core/format/names/track_names.h"
#include "core/format/source_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <random>

namespace wg::bench {
namespace {

constexpr TimeNs runStartNs = 1'700'000'000 * second;
constexpr std::uint32_t ranks = 4;
constexpr std::uint32_t streams = 6;
constexpr std::uint32_t graphStreams = 3;
constexpr std::uint32_t variants = 300;
constexpr std::uint32_t layers = 24;
constexpr std::uint32_t launchesPerLayer = 30;
constexpr std::size_t kernelsPerFlush = 8192;

std::string kernelName(std::uint32_t variant)
{
    const std::uint32_t n = variant / 6;
    switch (variant % 6) {
    case 0:
        return fmt::format(
            "sm90_xmma_gemm_bf16bf16_bf16f32_f32_tn_n_tilesize{}x128x64_warpgroupsize2x1x1_execute_kernel",
            16 * (n + 1));
    case 1:
        return fmt::format(
            "void at::native::vectorized_elementwise_kernel<4, at::native::CUDAFunctor_add<c10::BFloat16>, "
            "std::array<char*, {0}ul> >(int, at::native::CUDAFunctor_add<c10::BFloat16>, std::array<char*, {0}ul>)",
            n);
    case 2:
        return fmt::format("triton_poi_fused_add_mul_silu_{}", n);
    case 3:
        return fmt::format("void flash::flash_fwd_kernel<Flash_fwd_kernel_traits<{}, 128, 64, 4, cutlass::bfloat16_t> "
                           ">(flash::Flash_fwd_params)",
                           n);
    case 4:
        return fmt::format("triton_red_fused_native_layer_norm_backward_{}", n);
    default:
        return fmt::format("ncclDevKernel_AllReduce_Sum_bf16_RING_LL{}(ncclDevKernelArgsStorage<4096ul>)", n);
    }
}

class Rank {
public:
    Rank(ChunkSink& sink, std::uint32_t rank, std::uint64_t seed)
        : m_out(sink, rank + 1), m_random(seed + rank), m_pid(1000 + 100 * rank)
    {
        m_out.writeOne(ProcessRecord{
            .pid = m_pid, .name = "python", .rank = static_cast<std::int32_t>(rank), .framework = "pytorch"});
        m_out.writeOne(ThreadRecord{m_pid + 1, "pt_autograd_0"});
        m_out.writeOne(DeviceRecord{.name = "Generated GPU", .uuid = fmt::format("GPU-{}", rank)});
        for (std::uint32_t variant = 0; variant < variants; ++variant) {
            m_out.define(ShapeRecord{.name = m_out.string(kernelName(variant)),
                                     .gridX = 132 + variant,
                                     .gridY = 1,
                                     .gridZ = 1,
                                     .blockX = 256,
                                     .blockY = 1,
                                     .blockZ = 1,
                                     .registers = 32});
            m_typicalNs.push_back(1500 * std::pow(100.0, chance() * chance()));
        }
        m_power = m_out.define(TrackRecord{std::string(track::power)});
    }

    std::uint64_t events() const { return m_events; }
    TimeNs nowNs() const { return m_hostNs; }

    void step()
    {
        range(m_out.string(fmt::format("step {}", m_step++)), 0, [this] {
            range(m_out.string("load_batch"), 1, [this] {
                m_hostNs += static_cast<DurationNs>((chance() < 0.01 ? 2e8 : 3e5) * (1 + chance()));
                const std::uint32_t id = call(m_out.string("cudaMemcpyAsync"), m_pid, 20'000);
                m_transfers.push_back({place(1, 400'000), 400'000, id, 8 << 20, TransferKind::HostToDevice,
                                       MemoryKind::Pinned, MemoryKind::Device, 0, 8});
            });
            range(m_out.string("forward"), 1, [this] { pass(m_pid); });
            range(m_out.string("backward"), 1, [this] { pass(m_pid + 1); });
            range(m_out.string("optimizer"), 1, [this] {
                const std::uint32_t id = call(m_out.string("cudaGraphLaunch"), m_pid, 15'000);
                for (std::uint32_t node = 0; node < 120; ++node)
                    kernel(id, node, streams + node % graphStreams);
            });
            call(m_out.string("cudaDeviceSynchronize"), m_pid,
                 std::max<DurationNs>(*std::ranges::max_element(m_freeNs) - m_hostNs, 0) + 4000);
        });
        m_points.push_back({m_hostNs, m_power, static_cast<float>(400 + 200 * chance())});
        if (m_kernels.size() >= kernelsPerFlush)
            flush();
    }

    void flush()
    {
        std::ranges::sort(m_kernels, {}, &KernelRecord::startNs);
        const auto write = [this](auto&... records) { ((m_out.write(records), records.clear()), ...); };
        write(m_calls, m_ranges, m_kernels, m_transfers, m_points);
    }

private:
    /// The standard distributions differ between libraries; the engine does not.
    double chance() { return static_cast<double>(m_random() >> 11) * 0x1p-53; }

    void range(std::uint32_t name, std::uint32_t depth, const auto& inside)
    {
        const TimeNs beginNs = m_hostNs;
        m_hostNs += 500;
        inside();
        m_hostNs += 500;
        m_ranges.push_back({beginNs, m_hostNs - beginNs, name, m_pid, depth});
        ++m_events;
    }

    std::uint32_t call(std::uint32_t name, std::uint32_t thread, DurationNs durationNs)
    {
        m_correlation += 1 + static_cast<std::uint32_t>(m_random() % 4);
        m_calls.push_back({m_hostNs, durationNs, m_correlation, name, thread});
        m_hostNs += durationNs + static_cast<DurationNs>(4000 * chance());
        ++m_events;
        return m_correlation;
    }

    TimeNs place(std::uint32_t stream, DurationNs durationNs)
    {
        const TimeNs startNs = std::max(m_freeNs.at(stream) + 1000, m_hostNs + 3000);
        m_freeNs.at(stream) = startNs + durationNs;
        ++m_events;
        return startNs;
    }

    void kernel(std::uint32_t correlation, std::uint32_t variant, std::uint32_t stream)
    {
        const double noise = chance();
        const auto durationNs =
            static_cast<DurationNs>(m_typicalNs[variant] * (noise < 1e-5 ? 3000 : 0.7 + 0.6 * noise));
        m_kernels.push_back(
            {place(stream, durationNs), durationNs, correlation, variant + 1, 0, 7 + stream, 0, stream >= streams});
    }

    void pass(std::uint32_t thread)
    {
        const std::uint32_t launch = m_out.string("cudaLaunchKernel");
        for (std::uint32_t layer = 0; layer < layers; ++layer) {
            range(m_out.string(fmt::format("layer {}", layer)), 2, [&] {
                for (std::uint32_t i = 0; i < launchesPerLayer; ++i) {
                    const auto variant = static_cast<std::uint32_t>(m_random() % variants);
                    kernel(call(launch, thread, 2000 + static_cast<DurationNs>(2000 * chance())), variant,
                           variant / 6 % streams);
                }
            });
        }
    }

    SourceWriter m_out;
    std::mt19937_64 m_random;
    std::uint32_t m_pid;
    std::uint32_t m_power = 0;
    std::vector<double> m_typicalNs;
    TimeNs m_hostNs = runStartNs;
    std::array<TimeNs, streams + graphStreams> m_freeNs{};
    std::uint32_t m_correlation = 0;
    std::uint64_t m_step = 0;
    std::uint64_t m_events = 0;
    std::vector<CallRecord> m_calls;
    std::vector<RangeRecord> m_ranges;
    std::vector<KernelRecord> m_kernels;
    std::vector<TransferRecord> m_transfers;
    std::vector<TrackPointRecord> m_points;
};

} // namespace

void generateRun(ChunkSink& sink, std::uint64_t events, std::uint64_t seed)
{
    sink.write(encodeOne(RunStartRecord{
        .startNs = runStartNs, .producer = "timeline-bench", .command = {"generated"}, .collectors = {"trace"}}));
    std::deque<Rank> all;
    for (std::uint32_t rank = 0; rank < ranks; ++rank)
        all.emplace_back(sink, rank, seed);
    for (std::uint64_t written = 0; written < events;) {
        Rank& behind = *std::ranges::min_element(all, {}, &Rank::nowNs);
        written -= behind.events();
        behind.step();
        written += behind.events();
    }
    for (Rank& rank : all)
        rank.flush();
    sink.write(encodeOne(RunEndRecord{.endNs = std::ranges::max_element(all, {}, &Rank::nowNs)->nowNs()}));
}

} // namespace wg::bench
