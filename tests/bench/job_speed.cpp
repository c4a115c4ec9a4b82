// Measures large jobs: the straggler search, and the time and memory from opening the files to the real Ranks page.
//
// Usage: job-speed write FOLDER RANKS COLLECTIVES numbered|unnumbered|digests
//        job-speed open FOLDER
//
// The made-up job has hosts of 8 ranks whose clocks differ. Without numbers, each host's ranks are a group.

#include "core/base/system/file.h"
#include "core/export/digest_export.h"
#include "core/load/run_loader.h"
#include "core/model/job/job_model.h"
#include "tests/bench/stage.h"
#include "tests/support/made_job.h"
#include "ui/kit/theme/theme.h"
#include "ui/ranks/ranks_page.h"

#include <QApplication>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

namespace wg::bench {
namespace {

Status write(const std::string& folder, int ranks, int collectives, const std::string& kind)
{
    const test::MadeJob job{.ranks = ranks,
                            .steps = collectives,
                            .groupSize = kind == "unnumbered" ? 8 : 0,
                            .isNumbered = kind != "unnumbered",
                            .slowRank = ranks * 2 / 3,
                            .clockOffsetNs = [](int host) { return host % 7 * millisecond; }};
    for (const std::string& path : job.write(folder)) {
        if (kind != "digests")
            continue;
        const auto run = loadRun(path);
        WG_TRY(run);
        WG_TRY(exportDigest(**run, path, path + ".digest"));
        unlink(path.c_str());
    }
    return {};
}

Status measure(const std::string& folder)
{
    constexpr rlimit files{1024, 1024};
    setrlimit(RLIMIT_NOFILE, &files);
    QStringList paths;
    for (const std::string& path : matchPaths(escapePattern(folder) + "/rank-*"))
        paths << QString::fromStdString(path);
    ui::Document document;
    ui::RanksPage page(document);
    page.setFixedSize(1920, 1080);
    page.show();
    const TimeNs beginNs = steadyClockNs();
    WG_TRY(document.openJob(paths));
    runUntil([&] { return document.state() != ui::Document::State::Loading; });
    const TimeNs readNs = steadyClockNs();
    const DurationNs stalledNs = runUntil([&] { return page.isFilled(); });
    page.repaint();
    const TimeNs shownNs = steadyClockNs();
    rusage used{};
    getrusage(RUSAGE_SELF, &used);
    const JobModel job = JobModel::within(*document.run(), TimeRange::all());
    if (!job.straggler())
        return Error{"no straggler was named"};
    fmt::print("{} ranks: read in {} ms, on the page in {} ms, peak {} MB, longest stall {} ms. The search alone names "
               "rank {} in {} ms\n",
               job.ranks.size(), (readNs - beginNs) / millisecond, (shownNs - beginNs) / millisecond,
               used.ru_maxrss * 1024 / 1'000'000, stalledNs / millisecond,
               (*document.run())[job.straggler()->time.process].rank, (steadyClockNs() - shownNs) / millisecond);
    return {};
}

} // namespace
} // namespace wg::bench

int main(int argc, char** argv)
{
    try {
        qputenv("QT_QPA_PLATFORM", "offscreen");
        const QApplication application(argc, argv);
        wg::ui::applyTheme(wg::ui::ThemeChoice::Light);
        const wg::Status status =
            argc == 6   ? wg::bench::write(argv[2], std::stoi(argv[3]), std::stoi(argv[4]), argv[5])
            : argc == 3 ? wg::bench::measure(argv[2])
                        : wg::Error{"usage: job-speed write FOLDER RANKS COLLECTIVES KIND, or open FOLDER"};
        if (status)
            return 0;
        qWarning("%s", status.error().message.c_str());
    } catch (const std::exception& error) {
        qWarning("%s", error.what());
    }
    return 2;
}
