// Measures how long listings take to open and to scroll.
//
// Usage: listing-speed RECORDING

#include "core/code/disassembler.h"
#include "core/code/nvdisasm_search.h"
#include "core/store/run_loader.h"
#include "ui/code/sass_view.h"
#include "ui/theme/theme.h"

#include <QApplication>
#include <QScrollBar>

#include <fmt/core.h>

namespace wg {
namespace {

constexpr std::size_t longListing = 50'000;

double millisecondsOf(const auto& work)
{
    const TimeNs beginNs = steadyClockNs();
    work();
    return static_cast<double>(steadyClockNs() - beginNs) / millisecond;
}

void openCold(const Run& run, const HotFunction* function, const char* title)
{
    ListingPtr listing;
    CodeLibrary library;
    const double ms = millisecondsOf([&] { listing = listingsOf(run, {&function, 1}, library).front(); });
    fmt::print("{}: {} instructions in a cubin of {} bytes, opened in {:.0f} ms\n", title, listing->instructions.size(),
               listing->code->cubin->image->size(), ms);
}

/// The recording's sampled functions end to end, with their samples, as one function.
ListingPtr joinedListing(const Run& run, const std::vector<ListingPtr>& listings, const std::string& nvdisasm)
{
    std::string bytes;
    HotFunction joined{listings.front()->function.names};
    for (std::size_t i = 0; bytes.size() < longListing * instructionBytes; ++i) {
        const Listing& part = *listings[i % listings.size()];
        for (const PcProfile& pc : part.function.profile.pcs) {
            joined.profile.pcs.push_back({static_cast<std::uint32_t>(bytes.size() + pc.pcOffset), pc.stalls});
            joined.profile.stalls.add(pc.stalls);
        }
        const Cubin& cubin = *part.code->cubin->cubin;
        bytes += cubin.code(*cubin.function(run[part.function.names.symbol]));
    }
    const auto code = std::make_shared<FunctionCode>();
    for (std::size_t at = 0; at < bytes.size(); at += instructionBytes)
        code->instructions.push_back({.scheduling = decodeScheduling(std::string_view(bytes).substr(at))});
    Disassembly work{listings.front()->code->cubin->cubin->architecture(), bytes, code->instructions};
    disassemble(nvdisasm, {&work, 1}, false);
    code->flow = ControlFlow(code->instructions);
    return work.status ? makeListing(run, joined, code) : nullptr;
}

void scroll(const RunPtr& run, const ListingPtr& listing)
{
    ui::SassView view;
    view.resize(960, 1000);
    view.show();
    QApplication::processEvents();
    fmt::print("  shown in {:.1f} ms\n", millisecondsOf([&] { view.setListing(run, listing); }));
    std::vector<double> frames;
    for (int row = 0; row < view.rowCount(); row += view.rowCount() / 500) {
        frames.push_back(millisecondsOf([&] {
            view.verticalScrollBar()->setValue(row);
            view.repaint();
        }));
    }
    std::ranges::sort(frames);
    fmt::print("  a frame of {} rows: median {:.1f} ms, 99th percentile {:.1f} ms\n", view.visibleRowCount(),
               frames[frames.size() / 2], frames[frames.size() * 99 / 100]);
}

Status measure(const std::string& path)
{
    const auto run = loadRun(path);
    WG_TRY(run);
    const Hotspots all = hotspots(**run);
    std::vector<ListingPtr> listings;
    CodeLibrary library;
    const double allMs =
        millisecondsOf([&] { listings = listingsOf(**run, functionsMatching(**run, all, ""), library); });
    std::erase_if(listings, [](const ListingPtr& listing) { return !listing->code->hasSass(); });
    if (listings.empty())
        return Error{"the recording has no code, or nvdisasm is missing"};
    fmt::print("SASS for {} of {} functions, all in {:.0f} ms\n", listings.size(), all.functions.size(), allMs);

    const auto largestBy = [&](const auto& size) { return &(*std::ranges::max_element(listings, {}, size))->function; };
    openCold(**run, largestBy([](const ListingPtr& l) { return l->code->cubin->image->size(); }), "largest cubin");
    openCold(**run, largestBy([](const ListingPtr& l) { return l->instructions.size(); }), "largest function");

    ListingPtr joined;
    const double joinedMs = millisecondsOf([&] { joined = joinedListing(**run, listings, *findNvdisasm()); });
    if (!joined)
        return Error{"the joined functions could not be disassembled"};
    fmt::print("functions joined: {} instructions, opened in {:.0f} ms\n", joined->instructions.size(), joinedMs);
    scroll(*run, joined);
    return {};
}

} // namespace
} // namespace wg

int main(int argc, char** argv)
{
    try {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        const QApplication application(argc, argv);
        wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
        const wg::Status status = argc == 2 ? wg::measure(argv[1]) : wg::Error{"usage: listing-speed RECORDING"};
        if (status)
            return 0;
        qWarning("%s", status.error().message.c_str());
    } catch (const std::exception& error) {
        qWarning("%s", error.what());
    }
    return 2;
}
