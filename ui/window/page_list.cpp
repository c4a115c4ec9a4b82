#include "ui/window/page_list.h"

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

constexpr auto pages = std::to_array<PageEntry>({
    {"launch", "Launch", create<LaunchPage>, "Ctrl+1"},
    {"overview", "Overview", create<OverviewPage>, "Ctrl+2"},
    {"steps", "Steps", create<StepsPage>, "Ctrl+3"},
    {"timeline", "Timeline", create<TimelinePage>, "Ctrl+4"},
    {"operators", "Operators", create<OperatorsPage>, "Ctrl+E"},
    {"kernels", "Kernels", create<KernelsPage>, "Ctrl+5"},
    {"hotspots", "Hotspots", create<HotspotsPage>, "Ctrl+6"},
    {"metrics", "Metrics", create<MetricsPage>, "Ctrl+7"},
    {"memory", "Memory", create<MemoryPage>, "Ctrl+M"},
    {"flame", "Flame graph", create<FlamePage>, "Ctrl+8"},
    {"advice", "Advice", create<AdvicePage>, "Ctrl+9"},
    {"compare", "Compare", create<ComparePage>, "Ctrl+0"},
});

} // namespace

std::span<const PageEntry> pageList()
{
    return pages;
}

} // namespace wg::ui
