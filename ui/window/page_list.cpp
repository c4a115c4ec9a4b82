#include "ui/window/page_list.h"

#include "ui/flame/flame_page.h"
#include "ui/pages/hotspots_page.h"
#include "ui/pages/kernels_page.h"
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
    // Before a run.
    // The whole run.
    {"timeline", "Timeline", create<TimelinePage>},
    // By kernel.
    {"kernels", "Kernels", create<KernelsPage>},
    {"hotspots", "Hotspots", create<HotspotsPage>},
    // By counter.
    {"flame", "Flame graph", create<FlamePage>},
    // What to do.
});

} // namespace

std::span<const PageEntry> pageList()
{
    return pages;
}

} // namespace wg::ui
