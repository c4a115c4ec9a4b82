#pragma once

#include "core/store/run.h"

#include <unordered_map>

namespace wg {

/// Thrown inside the builder for a record that no writer of ours would make; RunBuilder::add() turns it into an Error.
struct MalformedRecord {
    const char* problem;
};

/// What the ids of one source mean in the run. Each list is indexed by the source's id less one.
struct SourceIds {
    ProcessId process;
    std::vector<StringId> strings;
    std::vector<ShapeRecord> shapes;
    std::vector<ArgumentsId> argumentSets;
    std::vector<FunctionId> functions;
    std::vector<std::size_t> tracks;
    std::vector<MetricId> metrics;
    std::vector<FrameId> frames;
    std::vector<StackId> stacks;
    std::map<std::uint32_t, DeviceId> devices;

    template <class T>
    static const T& lookUp(const std::vector<T>& list, std::uint32_t id)
    {
        if (id == 0 || id > list.size())
            throw MalformedRecord{"uses an id that was never defined"};
        return list[id - 1];
    }

    StringId string(std::uint32_t id) const { return lookUp(strings, id); }
    StackId stack(std::uint32_t id) const { return id == 0 ? StackId() : lookUp(stacks, id); }
    ArgumentsId arguments(std::uint32_t id) const { return id == 0 ? ArgumentsId() : lookUp(argumentSets, id); }
};

/// Fills a run's tables of names and things, giving equal ones from any source the same id.
class Catalog {
public:
    explicit Catalog(Run& run) : m_run(run) {}

    StringId string(std::string_view text);
    bool has(std::string_view text) const { return m_strings.contains(text); }
    ProcessId process(SourceIds& source);
    DeviceId device(SourceIds& source, std::uint32_t ordinal);
    void describeDevice(SourceIds& source, const DeviceRecord& record);
    KernelId kernel(const SourceIds& source, std::uint32_t shape, DeviceId device);
    ArgumentsId arguments(const SourceIds& source, const ArgumentsRecord& record);
    FunctionId function(StringId symbol, std::uint64_t cubin);
    ReasonId reason(StringId name);
    MetricId metric(const MetricRecord& record);
    std::size_t track(std::string_view name, DeviceId device);
    std::size_t threadTrack(const TrackRecord& record);

    /// Of the names of all kernel variants. The run holds each name once, but its tables spell it out in every row.
    std::uint64_t kernelNameBytes() const { return m_kernelNameBytes; }

    /// A record's times as the run's, after checking that sums of them cannot overflow.
    TimeRange range(TimeNs startNs, DurationNs durationNs) const
    {
        constexpr std::uint64_t limitNs = std::uint64_t{1} << 55; // Over a year.
        const std::uint64_t offset =
            static_cast<std::uint64_t>(startNs) - static_cast<std::uint64_t>(m_run.start.startNs);
        if (offset + limitNs > 2 * limitNs || static_cast<std::uint64_t>(durationNs) > limitNs)
            throw MalformedRecord{"has a time far outside the run"};
        return {static_cast<TimeNs>(offset), static_cast<TimeNs>(offset) + durationNs};
    }
    TimeNs time(TimeNs timeNs) const { return range(timeNs, 0).begin; }
    TimeRange between(TimeNs beginNs, TimeNs endNs) const
    {
        return {time(beginNs), std::max(time(beginNs), time(endNs))};
    }

private:
    struct Names {
        StringId full;
        StringId brief;
    };

    Names namesOf(StringId symbol);
    DeviceId addDevice(const DeviceRecord& record);

    Run& m_run;
    std::unordered_map<std::string_view, StringId> m_strings; ///< The views point into the run's pages.
    std::map<StringId, Names> m_names;
    std::map<ShapeRecord, KernelId> m_kernels;
    std::map<std::pair<StringId, std::uint64_t>, FunctionId> m_functions;
    std::map<Arguments, ArgumentsId> m_arguments;
    std::map<StringId, ReasonId> m_reasons;
    std::map<std::string, MetricId> m_metrics;
    std::uint64_t m_kernelNameBytes = 0;
    std::size_t m_gpuTracks = 0;
};

} // namespace wg
