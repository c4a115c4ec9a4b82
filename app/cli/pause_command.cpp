#include "app/cli/commands.h"
#include "core/base/system/control_socket.h"
#include "core/base/time.h"
#include "core/format/pause_protocol.h"

namespace wg::cli {
namespace {

constexpr DurationNs patienceNs = 60 * second;

Status awaitState(ControlLink& link, char state, const std::string& path)
{
    for (const TimeNs deadline = steadyClockNs() + patienceNs; steadyClockNs() < deadline;) {
        if (link.receive(1000).find(state) != std::string::npos)
            return {};
        if (!link.isOpen())
            return Error{"the recording of " + path + " has ended"};
    }
    return Error{"the recorder of " + path + " does not answer"};
}

} // namespace

int runPause(const std::vector<std::string>& files, bool pause)
{
    std::vector<ControlLink> links;
    for (const std::string& path : files) {
        if (!fileExists(path))
            return fail({"there is no file " + path});
        auto link = ControlLink::toWriterOf(path);
        if (!link)
            return fail({path + " is not being recorded by you on this machine"});
        links.push_back(std::move(*link));
    }
    const char state = pause ? pausedState : capturingState;
    for (ControlLink& link : links)
        link.send({&state, 1});
    for (std::size_t i = 0; i < links.size(); ++i) {
        if (const Status reached = awaitState(links[i], state, files[i]); !reached)
            return fail(reached.error());
    }
    return 0;
}

} // namespace wg::cli
