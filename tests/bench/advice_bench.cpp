// advice-bench [EVENTS]: how long the advice on a generated run takes.

#include "core/advice/advice.h"
#include "core/store/intake/run_builder.h"
#include "tests/bench/generated_run.h"

#include <fmt/format.h>

int main(int argc, char** argv)
{
    struct : wg::ChunkSink {
        void write(wg::Chunk chunk) override { isWhole = builder.add(chunk) && isWhole; }
        wg::RunBuilder builder;
        bool isWhole = true;
    } sink;
    wg::bench::generateRun(sink, argc > 1 ? std::stoull(argv[1]) : 10'000'000, 1);
    sink.builder.finish();
    const wg::RunPtr run = sink.builder.snapshot();
    for (const char* title : {"first, with the blocks' totals", "again, as in a live update"}) {
        const wg::TimeNs start = wg::steadyClockNs();
        const wg::Advice advice = wg::advise(wg::Model::of(*run));
        fmt::print("{} events, {}: {} ms, {} findings\n", run->eventCount, title,
                   (wg::steadyClockNs() - start) / wg::millisecond, advice.findings.size());
    }
    return sink.isWhole ? 0 : 1;
}
