#include "ui/window/page_list.h"

#include "core/analysis/stacks/flame.h"
#include "core/model/coverage.h"
#include "ui/advice/advice_page.h"
#include "ui/compare/compare_page.h"
#include "ui/flame/flame_page.h"
#include "ui/hotspots/hotspots_page.h"
#include "ui/kernels/kernels_page.h"
#include "ui/launch/launch_page.h"
#include "ui/memory/memory_page.h"
#include "ui/metrics/metrics_page.h"
#include "ui/operators/operators_page.h"
#include "ui/overview/overview_page.h"
#include "ui/ranks/ranks_page.h"
#include "ui/steps/steps_page.h"
#include "ui/timeline/timeline_page.h"

#include <array>

namespace wg::ui {
namespace {

template <class PageType>
Page* create(Document& document)
{
    return new PageType(document);
}

bool mayHaveOperators(const Run& run)
{
    return std::ranges::any_of(run.processes, [](const Process& process) { return !process.framework.empty(); }) ||
           std::ranges::count(run.lanes, LaneKind::Operators, &Lane::kind) > 0;
}

bool mayBeParallel(const Run& run)
{
    return Coverage::of(run).workers().size() > 1 || !run.digests.empty() || run.asked("mpi") || run.asked("openmp") ||
           run.asked("cpu") ||
           std::ranges::any_of(run.processes, [](const Process& process) { return process.rank >= 0; });
}

constexpr bool newGroup = true;

constexpr auto pages = std::to_array<PageEntry>({
    {"launch", "Launch", create<LaunchPage>, "Ctrl+1"},
    {"overview", "Overview", create<OverviewPage>, "Ctrl+2", newGroup},
    {"steps", "Steps", create<StepsPage>, "Ctrl+3"},
    {"timeline", "Timeline", create<TimelinePage>, "Ctrl+4"},
    {"operators", "Operators", create<OperatorsPage>, "Ctrl+E", false, mayHaveOperators},
    {"ranks", "Ranks", create<RanksPage>, "Ctrl+J", false, mayBeParallel},
    {"kernels", "Kernels", create<KernelsPage>, "Ctrl+5", newGroup},
    {"hotspots", "Hotspots", create<HotspotsPage>, "Ctrl+6", false,
     [](const Run& run) { return !run.functions.empty() || !run.cubins.empty(); }},
    {"metrics", "Metrics", create<MetricsPage>, "Ctrl+7", false,
     [](const Run& run) { return run.asked("counters") || run.asked("throughput"); }},
    {"memory", "Memory", create<MemoryPage>, "Ctrl+M", newGroup, [](const Run& run) { return !run.memory.empty(); }},
    {"flame", "Flame graph", create<FlamePage>, "Ctrl+8", false,
     [](const Run& run) { return !run.stacks.empty() || hasRanges(run); }},
    {"advice", "Advice", create<AdvicePage>, "Ctrl+9", newGroup},
    {"compare", "Compare", create<ComparePage>, "Ctrl+0"},
});

} // namespace

bool isDimmed(const PageEntry& entry, const Run* run)
{
    return run ? entry.hasContent && !entry.hasContent(*run) : &entry != pages.data();
}

std::span<const PageEntry> pageList()
{
    return pages;
}

} // namespace wg::ui
