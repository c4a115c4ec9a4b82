// dump-run FILE: prints, as JSON, the parts of a recording that only the window shows.

#include "core/load/run_loader.h"

#include <array>
#include <cstdio>
#include <nlohmann/json.hpp>

namespace {

using Json = nlohmann::json;

Json eventsOf(const wg::Run& run)
{
    constexpr std::array kinds{"kernel", "transfer", "call", "range", "host-sample"};
    Json events = Json::array();
    for (const wg::Lane& lane : run.lanes) {
        const wg::Process& process = run[lane.process];
        const auto name = process.threadNames.find(lane.number);
        for (std::size_t row = 0; row < lane.rows.size(); ++row) {
            lane.rows[row].forEach(wg::TimeRange::all(), [&](const wg::Event& event) {
                const wg::EventType& type = run[event.type];
                Json arguments = Json::object();
                for (const wg::Argument& argument : run.argumentsOf(type))
                    arguments[run[argument.name]].push_back(argument.number);
                events.push_back({{"kind", kinds.at(static_cast<std::size_t>(type.kind))},
                                  {"name", run[type.name]},
                                  {"start", event.startNs},
                                  {"end", event.endNs()},
                                  {"correlation", event.correlation},
                                  {"replayed", type.replayed},
                                  {"arguments", arguments},
                                  {"stream", type.stream},
                                  {"awaits", type.kind == wg::EventKind::Call ? event.awaitedCall() : 0},
                                  {"pid", process.pid},
                                  {"lane", lane.number},
                                  {"thread", name == process.threadNames.end() ? "" : name->second},
                                  {"row", row}});
            });
        }
    }
    return events;
}

Json describe(const wg::Run& run)
{
    Json all{{"events", eventsOf(run)}, {"tracks", Json::object()}};
    for (const char* list : {"cubins", "pauses", "phases", "periods", "processes", "measurements", "unmeasured"})
        all[list] = Json::array();
    for (const wg::Track& track : run.tracks) {
        for (const wg::TrackPoint& point : track.points)
            all["tracks"][track.name].push_back(point.value);
    }
    for (const auto& cubin : run.cubins)
        all["cubins"].push_back(cubin.second->substr(0, 256));
    for (const wg::Pause& pause : run.pauses)
        all["pauses"].push_back({{"name", run[pause.name]},
                                 {"start", pause.range.begin},
                                 {"end", pause.range.end},
                                 {"pid", run[pause.process].pid}});
    for (const wg::CapturePhase& phase : run.phases)
        all["phases"].push_back({{"collector", run[phase.collector]},
                                 {"start", phase.range.begin},
                                 {"end", phase.range.end},
                                 {"calls", phase.calls},
                                 {"cost", phase.costNs}});
    for (const wg::SampleInterval& interval : run.sampleIntervals)
        all["periods"].push_back(interval.periodLog2);
    for (const wg::Process& process : run.processes)
        all["processes"].push_back({{"pid", process.pid},
                                    {"parent", process.parentPid},
                                    {"rank", process.rank},
                                    {"blocking", process.blockingStreams}});
    for (const wg::Measurement& measured : run.measurements)
        all["measurements"].push_back(
            {{"kernel", run[run[measured.kernel].name]}, {"launch", measured.launch}, {"steps", measured.steps}});
    for (const wg::UnmeasuredKernel& kernel : run.unmeasured)
        all["unmeasured"].push_back({{"kernel", run[kernel.symbol]}, {"reason", kernel.reason}});
    return all;
}

} // namespace

int main(int argc, char** argv)
{
    try {
        const auto run = wg::loadRun(argc == 2 ? argv[1] : "");
        if (run)
            return std::puts(describe(**run).dump(-1, ' ', false, Json::error_handler_t::replace).c_str()) < 0 ? 2 : 0;
        std::fprintf(stderr, "%s\n", run.error().message.c_str());
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
    }
    return 2;
}
