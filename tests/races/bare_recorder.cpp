// bare-recorder FILE SWITCH,... PROGRAM [ARG...]: the switches are the names of collectors, and "capture-range".

#include "core/base/text.h"
#include "core/record/recorder.h"

#include <cstdio>

int main(int argc, char** argv)
{
    if (argc < 4)
        return 2;
    const auto isOn = [&](std::string_view name) { return wg::contains(argv[2], name); };
    wg::RecordRequest request{.command = {argv + 3, argv + argc},
                              .outputPath = argv[1],
                              .settings = {.hotspots = isOn("hotspots"),
                                           .counters = isOn("counters"),
                                           .throughput = isOn("throughput"),
                                           .stacks = isOn("stacks"),
                                           .isolated = isOn("isolated"),
                                           .captureRange = isOn("capture-range")}};
    const wg::RecordOutcome outcome = wg::record(std::move(request));
    if (!outcome.problem)
        std::fprintf(stderr, "%s\n", outcome.problem.error().message.c_str());
    return outcome.status;
}
