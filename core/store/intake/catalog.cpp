#include "core/store/intake/catalog.h"

#include "core/base/symbol_names.h"

namespace wg {
namespace {

void checkRoom(std::size_t size, std::size_t limit)
{
    if (size >= limit)
        throw MalformedRecord{"goes past the limit on processes, GPUs, tracks or stall reasons"};
}

} // namespace

StringId Catalog::string(std::string_view text)
{
    if (const auto found = m_strings.find(text); found != m_strings.end())
        return found->second;
    const StringId id(m_run.strings.append(std::string(text)));
    m_strings.emplace(m_run[id], id);
    return id;
}

ProcessId Catalog::process(SourceIds& source)
{
    if (!source.process.valid()) {
        checkRoom(m_run.processes.size(), 65536);
        source.process = ProcessId(m_run.processes.size());
        m_run.processes.emplace_back();
    }
    return source.process;
}

DeviceId Catalog::addDevice(const DeviceRecord& record)
{
    checkRoom(m_run.devices.size(), 16384);
    m_run.devices.push_back({record, {}});
    return DeviceId(m_run.devices.size() - 1);
}

DeviceId Catalog::device(SourceIds& source, std::uint32_t ordinal)
{
    DeviceId& id = source.devices[ordinal];
    if (!id.valid())
        id = addDevice({.ordinal = ordinal});
    return id;
}

void Catalog::describeDevice(SourceIds& source, const DeviceRecord& record)
{
    DeviceId& id = source.devices[record.ordinal];
    if (id.valid()) {
        if (Device& known = m_run.devices[id.index()]; known.uuid.empty())
            static_cast<DeviceRecord&>(known) = record;
        return;
    }
    const auto same = std::find_if(m_run.devices.begin(), m_run.devices.end(), [&](const Device& known) {
        return !known.uuid.empty() && known.uuid == record.uuid;
    });
    id = same != m_run.devices.end() ? DeviceId(static_cast<std::size_t>(same - m_run.devices.begin()))
                                     : addDevice(record);
}

Catalog::Names Catalog::namesOf(StringId symbol)
{
    Names& names = m_names[symbol];
    if (!names.full.valid()) {
        const std::string full = demangle(m_run[symbol]);
        names = {string(full), string(shortName(full))};
    }
    return names;
}

KernelId Catalog::kernel(const SourceIds& source, std::uint32_t shape, DeviceId device)
{
    ShapeRecord key = SourceIds::lookUp(source.shapes, shape);
    const StringId symbol = source.string(key.name);
    key.name = symbol.index();
    KernelId& id = m_kernels[key];
    if (!id.valid()) {
        const Names names = namesOf(symbol);
        id = KernelId(m_run.kernels.append({symbol, names.full, names.brief, key, device}));
        m_kernelNameBytes += m_run[names.full].size();
    }
    return id;
}

ArgumentsId Catalog::arguments(const SourceIds& source, const ArgumentsRecord& record)
{
    constexpr std::size_t mostArguments = 256;
    const std::size_t count = record.names.size();
    if (record.texts.size() != count || record.numbers.size() != count || count > mostArguments)
        throw MalformedRecord{"has too many arguments, or more or fewer values than names"};
    Arguments arguments;
    for (std::size_t i = 0; i < count; ++i)
        arguments.push_back({source.string(record.names[i]),
                             record.texts[i] == 0 ? StringId() : source.string(record.texts[i]), record.numbers[i]});
    ArgumentsId& id = m_arguments[arguments];
    if (!id.valid())
        id = ArgumentsId(m_run.arguments.append(std::move(arguments)));
    return id;
}

FunctionId Catalog::function(StringId symbol, std::uint64_t cubin)
{
    FunctionId& id = m_functions[{symbol, cubin}];
    if (!id.valid()) {
        const Names names = namesOf(symbol);
        id = FunctionId(m_run.functions.append({symbol, names.full, names.brief, cubin}));
    }
    return id;
}

ReasonId Catalog::reason(StringId name)
{
    ReasonId& id = m_reasons[name];
    if (!id.valid()) {
        checkRoom(m_run.stallReasons.size(), 256);
        id = ReasonId(m_run.stallReasons.size());
        m_run.stallReasons.push_back(m_run[name]);
    }
    return id;
}

MetricId Catalog::metric(const MetricRecord& record)
{
    MetricId& id = m_metrics[record.name];
    if (!id.valid())
        id = MetricId(m_run.metrics.append(record));
    return id;
}

std::size_t Catalog::track(std::string_view name, DeviceId device)
{
    if (const Track* known = m_run.track(name, device))
        return static_cast<std::size_t>(known - m_run.tracks.data());
    checkRoom(m_gpuTracks++, 16384);
    m_run.tracks.push_back({std::string(name), device, {}});
    return m_run.tracks.size() - 1;
}

std::size_t Catalog::threadTrack(const TrackRecord& record)
{
    checkRoom(m_run.tracks.size(), 262'144);
    m_run.tracks.push_back(
        {record.name, {}, {}, WatchedThread{record.pid, record.thread, record.processName, record.threadName}});
    return m_run.tracks.size() - 1;
}

} // namespace wg
