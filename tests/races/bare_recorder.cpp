// bare-recorder FILE SWITCH,... PROGRAM [ARG...]: the switches are the names of collectors, "capture-range",
// and "steps" for --steps 5:10.

#include "core/base/text.h"
#include "core/format/names/collectors.h"
#include "core/record/recorder.h"

#include <cstdio>

int main(int argc, char** argv)
{
    if (argc < 4)
        return 2;
    wg::RecordRequest request{.command = {argv + 3, argv + argc}, .outputPath = argv[1]};
    std::vector<std::string> names = wg::split(argv[2], ',');
    if (std::erase(names, "steps") > 0) {
        request.settings.firstStep = 5;
        request.settings.endStep = 10;
    }
    request.settings.captureRange = std::erase(names, "capture-range") > 0 || request.settings.findsRange();
    if (!wg::chooseCollectors(names, request.settings))
        return 2;
    const wg::RecordOutcome outcome = wg::record(std::move(request));
    if (!outcome.problem)
        std::fprintf(stderr, "%s\n", outcome.problem.error().message.c_str());
    return outcome.status;
}
