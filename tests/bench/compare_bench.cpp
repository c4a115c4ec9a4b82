// How long two loaded runs take to compare, up to the finished JSON report. The argument is millions of events a run.

#include "core/export/comparison_report.h"
#include "core/format/source_writer.h"
#include "core/store/intake/run_builder.h"
#include "tests/bench/generated_run.h"

#include <benchmark/benchmark.h>

#include <random>

namespace wg::bench {
namespace {

class Loader final : public ChunkSink {
public:
    void write(Chunk chunk) override
    {
        if (const Status added = builder.add(chunk); !added)
            throw std::runtime_error(added.error().message);
    }

    RunBuilder builder;
};

/// The costliest kind of run: every event is a kernel, and all are in steps, on four streams of one GPU.
void generateLoop(ChunkSink& sink, std::uint64_t events, std::uint64_t seed)
{
    constexpr std::uint32_t variants = 200;
    TimeNs nowNs = 1'700'000'000 * second;
    sink.write(encodeOne(RunStartRecord{.startNs = nowNs, .collectors = {"trace"}}));
    SourceWriter out(sink, 1);
    for (std::uint32_t variant = 0; variant < variants; ++variant)
        out.define(ShapeRecord{out.string("kernel" + std::to_string(variant)), 0, 1056, 1, 1, 256, 1, 1});
    std::mt19937_64 random(seed);
    std::vector<KernelRecord> kernels;
    for (std::uint64_t i = 0; i < events; ++i) {
        const auto variant = static_cast<std::uint32_t>(i % variants);
        const auto durationNs = static_cast<DurationNs>(2000 + 100 * std::uint64_t{variant} + random() % 200);
        kernels.push_back({nowNs, durationNs, static_cast<std::uint32_t>(i + 1), variant + 1, 0, 7 + variant % 4});
        nowNs += durationNs + 1000;
        if (kernels.size() == 65536 || i + 1 == events) {
            out.write(kernels);
            kernels.clear();
        }
    }
    sink.write(encodeOne(RunEndRecord{.endNs = nowNs}));
}

void compare(benchmark::State& state, void (*generate)(ChunkSink&, std::uint64_t, std::uint64_t))
{
    // Loaded anew for each measurement, since a run keeps totals that the first comparison computes.
    BothSides<Recordings> runs;
    for (std::size_t side = 0; side < 2; ++side) {
        Loader loader;
        generate(loader, static_cast<std::uint64_t>(state.range(0)) * 1'000'000, 1 + 100 * side);
        runs[side].push_back(loader.builder.snapshot());
    }
    while (state.KeepRunning()) {
        const TimeNs beginNs = steadyClockNs();
        const Comparison comparison = *compareRuns(runs);
        state.counters["verdicts_s"] = static_cast<double>(steadyClockNs() - beginNs) / second;
        benchmark::DoNotOptimize(writeComparisonJson({comparison, std::nullopt}));
        state.SetLabel(std::string("per ") + basisName(comparison.basis));
    }
    state.counters["events"] = static_cast<double>(runs.base.front()->eventCount);
}

void onceAtTenMillion(benchmark::internal::Benchmark* measurement)
{
    measurement->Arg(10)->Iterations(1)->UseRealTime()->MeasureProcessCPUTime()->Unit(benchmark::kSecond);
}

BENCHMARK_CAPTURE(compare, training, generateRun)->Apply(onceAtTenMillion);
BENCHMARK_CAPTURE(compare, loop, generateLoop)->Apply(onceAtTenMillion);

} // namespace
} // namespace wg::bench

BENCHMARK_MAIN();
