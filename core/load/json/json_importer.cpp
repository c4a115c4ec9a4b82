#include "core/load/importers.h"
#include "core/load/json/json_events.h"
#include "core/load/json/json_numbers.h"
#include "core/load/json/json_splitter.h"

#include <algorithm>

namespace wg {
namespace {

constexpr std::size_t maxDevices = 1024;

/// What the top level says beside its events.
struct Header {
    std::map<std::uint32_t, DeviceRecord> devices;
    std::optional<std::int64_t> rank;
};

DeviceRecord deviceFrom(JsonFields& fields)
{
    const auto number = [&](const char* key) { return smallNumber(fields[key]); };
    DeviceRecord device{.ordinal = number("id"),
                        .name = fields["name"],
                        .uuid = fields["uuid"],
                        .smCount = number("numSms"),
                        .memoryBytes = static_cast<std::uint64_t>(scaledNumber(fields["totalGlobalMem"]).value_or(0))};
    // An AMD GPU has these too, but CUDA's rules of occupancy do not hold for it.
    if (number("warpSize") == 64 || device.name.starts_with("AMD"))
        return device;
    device.computeMajor = number("computeMajor");
    device.computeMinor = number("computeMinor");
    device.maxThreadsPerSm = number("maxThreadsPerMultiprocessor");
    device.registersPerSm = number("regsPerMultiprocessor");
    device.sharedBytesPerSm = number("sharedMemPerMultiprocessor");
    device.maxSharedBytesPerBlock = number("sharedMemPerBlockOptin");
    if (device.maxSharedBytesPerBlock > 0 && device.sharedBytesPerSm > device.maxSharedBytesPerBlock)
        device.reservedSharedBytesPerBlock = device.computeMajor >= 8 ? 1024 : 0;
    return device;
}

void readMember(std::string_view key, JsonFields& fields, Trace& trace, Header& header)
{
    if (key == "deviceProperties" && header.devices.size() < maxDevices) {
        const DeviceRecord device = deviceFrom(fields);
        header.devices[device.ordinal] = device;
    } else if (key == "distributedInfo") {
        header.rank = scaledNumber(fields["rank"]);
    } else if (key == "baseTimeNanoseconds") {
        trace.baseNs = scaledNumber(fields[""]).value_or(0);
    } else if (key == "host_name") {
        trace.start.host = fields[""];
    } else if (key == "warpglassVersion") {
        trace.start.producer = "Warpglass's Perfetto export";
    }
}

std::string causeOf(JsonEnding ending, const TextStream& stream)
{
    if (ending == JsonEnding::Malformed)
        return "the text is not valid JSON from there on";
    if (std::string damage = stream.damage(); !damage.empty())
        return damage;
    return ending == JsonEnding::Cut ? "the program was killed, or the file was not copied whole" : "";
}

void applyHeader(const Header& header, Trace& trace)
{
    for (auto& [key, process] : trace.processes) {
        const auto share = [&](const auto& records) {
            for (const auto& record : records) {
                if (const auto known = header.devices.find(record.device); known != header.devices.end())
                    process.devices.insert(*known);
            }
        };
        share(process.kernels);
        share(process.transfers);
        share(process.allocations);
        if (header.rank)
            process.record.rank = static_cast<std::int32_t>(*header.rank);
    }
}

} // namespace

void importJson(const std::string& path, Trace& trace, ImportProgress& progress)
{
    auto stream = TextStream::open(path);
    if (!stream)
        throw TraceRefusal{stream.error().message};
    JsonParser parser;
    JsonEvents events(trace);
    Header header;
    const JsonEnding ending = splitJsonTrace(*stream, [&](std::string_view key, std::string& array) {
        progress.report(stream->fractionRead(), events.memoryBytes());
        if (key == eventsKey)
            return parser.readEvents(array, [&](const JsonEvent& event) { events.add(event); });
        // A member that is not valid costs only itself: users can put any text there.
        parser.readFields(array, [&](JsonFields& fields) { readMember(key, fields, trace, header); });
        return true;
    });
    events.finish();
    applyHeader(header, trace);

    trace.cutCause = causeOf(ending, *stream);
    if (trace.eventCount() == 0 && !trace.span) {
        if (ending == JsonEnding::Malformed)
            throw TraceRefusal{"is not a Warpglass recording or a trace: it begins like JSON, but is not a list of "
                               "trace events"};
        if (!trace.cutCause.empty())
            throw TraceRefusal{"ends before its first trace event: " + trace.cutCause};
        throw TraceRefusal{events.sawEvents()
                               ? "is a trace without a single timed event"
                               : "is not a Warpglass recording or a trace: it is JSON that has no trace events"};
    }
    if (ending == JsonEnding::OpenArray && trace.cutCause.empty())
        trace.notices.push_back({"trace-unclosed",
                                 "The trace's list of events is not closed. If the program was killed, its last "
                                 "events are missing.",
                                 Severity::Info});
}

} // namespace wg
