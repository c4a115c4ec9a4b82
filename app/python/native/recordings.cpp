#include "app/python/native/bindings.h"
#include "core/analysis/counters/metric_table.h"
#include "core/analysis/hotspots/sample_profile.h"
#include "core/base/system/file.h"
#include "core/export/comparison_report.h"
#include "core/export/digest_export.h"
#include "core/export/writers.h"
#include "core/load/run_loader.h"
#include "core/store/merged_cursor.h"
#include "core/tables/report.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cmath>

namespace wg::python {
namespace {

struct Recording {
    RunPtr run;
    StepChoice steps;
};

struct CellObject {
    nb::object operator()(std::monostate) const { return nb::none(); }
    nb::object operator()(double value) const { return std::isfinite(value) ? nb::cast(value) : nb::none(); }
    nb::object operator()(const std::string& text) const { return toStr(text); }
    nb::object operator()(const auto& value) const { return nb::cast(value); }
    nb::object operator()(const NamedCounts& counts) const
    {
        nb::dict object;
        for (const auto& [name, count] : counts)
            object[toStr(name)] = count;
        return object;
    }
};

void openRecording(Recording* self, const std::vector<nb::bytes>& given, const std::string& stepRange,
                   std::optional<std::size_t> stepLevel)
{
    std::vector<std::string> paths;
    for (const nb::bytes& path : given)
        paths.emplace_back(path.c_str(), path.size());
    const auto run = withoutGil([&] { return loadRun(paths); });
    require<std::invalid_argument>(run);
    const StepChoice steps{.range = stepRange, .level = stepLevel};
    require<std::invalid_argument>(withoutGil([&] { return check(**run, steps); }));
    new (self) Recording{*run, steps};
}

nb::list section(const Recording& recording, const std::string& name, const std::vector<std::string>& whatIfs,
                 const std::string& kernel, bool allFindings, const std::vector<std::string>& ignoredRules)
{
    ReportOptions options{
        .kernel = kernel, .steps = recording.steps, .allFindings = allFindings, .ignoredRules = ignoredRules};
    for (const std::string& text : whatIfs) {
        const Result<SpeedUp> speedUp = parseSpeedUp(text);
        require<std::invalid_argument>(speedUp);
        options.speedUps.push_back(*speedUp);
    }
    const auto tables = withoutGil([&] { return buildReport(*recording.run, {name}, options); });
    require<std::invalid_argument>(tables);
    const Table& table = tables->at(0);
    std::vector<nb::str> keys;
    for (const Column& column : table.columns)
        keys.push_back(toStr(column.key));
    nb::list rows;
    for (const std::vector<Cell>& cells : table.rows) {
        nb::dict row;
        for (std::size_t c = 0; c < cells.size(); ++c)
            row[keys[c]] = std::visit(CellObject{}, cells[c]);
        rows.append(row);
    }
    return rows;
}

nb::str text(const Recording& recording)
{
    const auto tables =
        withoutGil([&] { return buildReport(*recording.run, {}, {.forText = true, .steps = recording.steps}); });
    require<std::invalid_argument>(tables);
    return toStr(writeText(*tables));
}

/// Columns of int64 in bytearrays, which NumPy wraps without a copy.
nb::dict events(const Recording& recording)
{
    std::vector<const Row*> rows;
    std::size_t count = 0;
    for (const Lane& lane : recording.run->lanes) {
        for (const Row& row : lane.rows) {
            rows.push_back(&row);
            count += row.size();
        }
    }
    nb::dict columns;
    std::vector<std::int64_t*> out;
    for (const char* name : {"start_ns", "duration_ns", "type", "correlation", "bytes"}) {
        nb::bytearray column(nullptr, count * sizeof(std::int64_t));
        out.push_back(static_cast<std::int64_t*>(column.data()));
        columns[name] = column;
    }
    const nb::gil_scoped_release released;
    for (MergedCursor cursor(rows, TimeRange::all().begin); !cursor.atEnd(); cursor.next()) {
        const Event event = cursor.event();
        *out[0]++ = event.startNs;
        *out[1]++ = event.durationNs;
        *out[2]++ = event.type.index();
        *out[3]++ = event.correlation != 0 ? std::int64_t{event.correlation} : -1;
        *out[4]++ =
            (*recording.run)[event.type].kind == EventKind::Transfer ? static_cast<std::int64_t>(event.bytes) : -1;
    }
    return columns;
}

nb::dict eventTypes(const Recording& recording)
{
    constexpr std::array kinds{"kernel", "memcpy", "call", "range", "host_sample"};
    const Run& run = *recording.run;
    nb::dict columns;
    const auto add = [&](const char* name, const auto& valueOf) {
        nb::list values;
        for (const EventType& type : run.types)
            values.append(valueOf(type));
        columns[name] = values;
    };
    const auto orNone = [](bool applies, std::uint32_t value) { return applies ? std::int64_t{value} : -1; };
    add("kind", [&](const EventType& t) {
        return t.transfer == TransferKind::Memset ? "memset" : kinds.at(static_cast<std::size_t>(t.kind));
    });
    add("name", [&](const EventType& t) { return toStr(run[t.kernel.valid() ? run[t.kernel].name : t.name]); });
    add("kernel_id", [&](const EventType& t) { return orNone(t.kernel.valid(), t.kernel.index()); });
    add("device",
        [&](const EventType& t) { return orNone(t.device.valid(), t.device.valid() ? run[t.device].ordinal : 0); });
    add("stream", [&](const EventType& t) { return orNone(t.device.valid(), t.stream); });
    add("thread", [&](const EventType& t) { return orNone(!t.device.valid(), run[t.lane].number); });
    add("pid", [&](const EventType& t) { return run[run[t.lane].process].pid; });
    return columns;
}

nb::list measurements(const Recording& recording)
{
    const Run& run = *recording.run;
    nb::list launches;
    const AskedValues asked = askedValues(run);
    for (std::size_t i = 0; i < run.measurements.size(); ++i) {
        nb::dict values;
        for (std::size_t m = 0; m < asked.names.size(); ++m)
            values[toStr(asked.names[m])] = asked.values[i][m];
        launches.append(nb::make_tuple(toStr(run[run[run.measurements[i].kernel].name]), values));
    }
    return launches;
}

nb::list samples(const Recording& recording)
{
    const Run& run = *recording.run;
    nb::list pcs;
    for (const FunctionProfile& function : withoutGil([&] { return sampleProfile(run); }).functions) {
        const nb::str name = toStr(run[run[function.function].name]);
        for (const PcProfile& pc : function.pcs) {
            nb::dict stalls;
            for (const StallCounts::Count& count : pc.stalls.byReason)
                stalls[toStr(run[count.reason])] = count.samples;
            pcs.append(nb::make_tuple(name, pc.pcOffset, stalls));
        }
    }
    return pcs;
}

nb::str compare(const std::vector<Recording>& base, const std::vector<Recording>& next)
{
    BothSides<Recordings> runs;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const Recording& recording : side == 0 ? base : next)
            runs[side].push_back(recording.run);
    }
    return toStr(withoutGil([&] {
        const auto comparison = compareRuns(std::move(runs), {.steps = base.at(0).steps});
        require<std::invalid_argument>(comparison);
        return writeComparisonJson(ComparisonReport(*comparison, std::nullopt));
    }));
}

std::uint64_t droppedSamples(const Recording& recording)
{
    std::uint64_t dropped = 0;
    for (const SampleInterval& interval : recording.run->sampleIntervals)
        dropped += interval.dropped;
    return dropped;
}

} // namespace

void bindRecordings(nb::module_& module)
{
    nb::class_<Recording>(module, "Recording")
        .def("__init__", openRecording, nb::arg("paths"), nb::arg("step_range") = "",
             nb::arg("step_level") = nb::none())
        .def("section", section)
        .def("text", text)
        .def("events", events)
        .def("event_types", eventTypes)
        .def("measurements", measurements)
        .def("samples", samples)
        .def("dropped_samples", droppedSamples);
    module.def("compare", compare);
    module.def("export_digest", [](const Recording& recording, const nb::bytes& origin, const nb::bytes& path) {
        const std::string from(origin.c_str(), origin.size());
        const std::string to(path.c_str(), path.size());
        require<std::invalid_argument>(withoutGil([&] { return exportDigest(*recording.run, realPath(from), to); }));
    });
}

} // namespace wg::python
