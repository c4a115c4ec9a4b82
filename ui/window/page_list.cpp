#include "ui/window/page_list.h"

#include "ui/compare/compare_page.h"
#include "ui/flame/flame_page.h"
#include "ui/pages/advice_page.h"
#include "ui/pages/hotspots_page.h"
#include "ui/pages/kernels_page.h"
#include "ui/pages/launch_page.h"
#include "ui/pages/metrics_page.h"
#include "ui/pages/overview_page.h"
#include "ui/pages/timeline_page.h"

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
