// flame-bench [EVENTS]: how long the flame graph of a generated run takes to compute.

#include "core/analysis/stacks/flame.h"
#include "core/store/intake/run_builder.h"
#include "tests/bench/generated_run.h"

#include <cstdio>
#include <cstdlib>

namespace {

struct Store final : wg::ChunkSink {
    void write(wg::Chunk chunk) override { failed = failed || !builder.add(chunk); }

    wg::RunBuilder builder;
    bool failed = false;
};

} // namespace

int main(int argc, char** argv)
{
    Store store;
    wg::bench::generateRun(store, argc > 1 ? std::strtoull(argv[1], nullptr, 10) : 10'000'000, 1);
    store.builder.finish();
    const wg::RunPtr run = store.builder.snapshot();
    std::printf("%zu events\n", static_cast<std::size_t>(run->eventCount));

    // The first query of a run also computes the blocks' totals, which all pages then share.
    for (const auto& [title, grouping] : {std::pair{"first query", wg::FlameGrouping::Stacks},
                                          {"by event type, as for stacks", wg::FlameGrouping::Stacks},
                                          {"by range", wg::FlameGrouping::Ranges}}) {
        const wg::TimeNs start = wg::steadyClockNs();
        const wg::Flame flame = wg::flameOf(*run, {.grouping = grouping});
        std::printf("%-30s %8.1f ms, %zu nodes\n", title, static_cast<double>(wg::steadyClockNs() - start) / 1e6,
                    flame.nodes.size());
    }
    return store.failed ? 1 : 0;
}
