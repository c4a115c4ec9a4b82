#include "ui/window/page_list.h"

#include "ui/advice/advice_page.h"
#include "ui/compare/compare_page.h"
#include "ui/flame/flame_page.h"
#include "ui/hotspots/hotspots_page.h"
#include "ui/kernels/kernels_page.h"
#include "ui/launch/launch_page.h"
#include "ui/metrics/metrics_page.h"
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
    {"launch", "Launch", create<LaunchPage>},
    {"overview", "Overview", create<OverviewPage>},
    {"steps", "Steps", create<StepsPage>},
    {"timeline", "Timeline", create<TimelinePage>},
    {"kernels", "Kernels", create<KernelsPage>},
    {"hotspots", "Hotspots", create<HotspotsPage>},
    {"metrics", "Metrics", create<MetricsPage>},
    {"flame", "Flame graph", create<FlamePage>},
    {"advice", "Advice", create<AdvicePage>},
    {"compare", "Compare", create<ComparePage>},
});

} // namespace

std::span<const PageEntry> pageList()
{
    return pages;
}

} // namespace wg::ui
