#include "tests/support/text_run.h"

#include "core/base/text.h"
#include "core/format/memory_records.h"
#include "core/format/recording_writer.h"
#include "core/format/source_writer.h"
#include "core/store/intake/run_builder.h"

#include <cmath>
#include <stdexcept>

namespace wg::test {
namespace {

constexpr TimeNs originNs = 1'700'000'000 * second;
constexpr std::uint32_t firstPid = 100;

void require(const auto& outcome)
{
    if (!outcome)
        throw std::runtime_error(outcome.error().message);
}

DurationNs parseTime(const std::string& word)
{
    static const std::map<std::string, double> units{{"", 1}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    std::size_t digits = 0;
    const double value = std::stod(word, &digits);
    return std::llround(value * units.at(word.substr(digits)));
}

struct Line {
    explicit Line(std::string_view text)
    {
        for (const std::string& word : split(trim(text), ' ')) {
            if (const std::size_t equals = word.find('='); equals != std::string::npos)
                options[word.substr(0, equals)] = word.substr(equals + 1);
            else if (!word.empty())
                words.push_back(word);
        }
    }

    std::string text(const char* key, const char* fallback = "") const
    {
        return options.contains(key) ? options.at(key) : fallback;
    }
    std::uint32_t number(const char* key, std::uint32_t fallback = 0) const
    {
        return options.contains(key) ? static_cast<std::uint32_t>(std::stoul(options.at(key))) : fallback;
    }
    bool flag(const char* name) const { return std::find(words.begin() + 2, words.end(), name) != words.end(); }

    std::vector<std::string> words;
    std::map<std::string, std::string> options;
};

class TextRun final : public ChunkSink {
public:
    TextRun() { beginProcess(firstPid, "program", ""); }

    void write(Chunk chunk) override { chunks.push_back(std::move(chunk)); }
    void add(const Line& line);

    std::vector<Chunk> chunks;
    TimeNs endNs = 0;
    std::string producer;

private:
    void beginProcess(std::uint32_t pid, const std::string& name, const std::string& framework,
                      bool hasDependencies = false);
    std::uint32_t arguments(const Line& line);
    std::uint32_t device(const Line& line);
    std::uint32_t shape(const Line& line);
    std::uint32_t stack(const std::string& path);
    void addEvent(const Line& line);
    void addMeasurement(const Line& line);
    void addAllocations(const Line& line);

    template <class Record>
    void repeat(const Line& line, Record record)
    {
        record.startNs = originNs + parseTime(line.words.at(2));
        record.durationNs = parseTime(line.words.at(3));
        std::vector<Record> records;
        for (std::uint32_t i = 0; i < line.number("repeat", 1); ++i) {
            if constexpr (requires { record.correlation; })
                record.correlation = line.number("corr") != 0 ? line.number("corr") + i : 0;
            records.push_back(record);
            endNs = std::max(endNs, record.startNs + record.durationNs - originNs);
            record.startNs += parseTime(line.text("every", "0"));
        }
        m_out->write(records);
    }

    SourceNumber m_source = 0;
    std::uint32_t m_pid = 0;
    std::uint32_t m_capability = 90;
    std::string m_gpuName = "NVIDIA H100";
    std::unique_ptr<SourceWriter> m_out;
    std::map<std::string, std::uint32_t> m_stacks;
    std::uint64_t m_nextAddress = 4096;
};

void TextRun::beginProcess(std::uint32_t pid, const std::string& name, const std::string& framework,
                           bool hasDependencies)
{
    m_out = std::make_unique<SourceWriter>(*this, ++m_source);
    m_pid = pid;
    m_stacks.clear();
    m_out->writeOne(
        ProcessRecord{.pid = pid, .name = name, .framework = framework, .hasDependencies = hasDependencies});
    m_out->writeOne(ThreadRecord{pid, "main"});
}

std::uint32_t TextRun::device(const Line& line)
{
    const std::uint32_t ordinal = line.number("device");
    m_out->writeOne(DeviceRecord{ordinal, m_gpuName, "GPU-" + std::to_string(ordinal), m_capability / 10,
                                 m_capability % 10, 132, 2048, 32, 65536, 233472, 232448, 1024, 52428800,
                                 std::uint64_t{80} << 30, 1980000, 2619000, 5120});
    return ordinal;
}

std::uint32_t TextRun::shape(const Line& line)
{
    return m_out->define(ShapeRecord{m_out->string(line.words.at(1)), line.number("cubin"), line.number("grid", 1024),
                                     1, 1, line.number("block", 256), 1, 1, line.number("regs", 32), 0,
                                     line.number("shared")});
}

FrameRecord frameOf(const std::string& name)
{
    if (name.starts_with('#'))
        return {.kind = FrameKind::Module, .function = "Layer", .module = name.substr(1), .root = "Model"};
    if (contains(name, ".py"))
        return {FrameKind::Python, name, name, 1};
    std::vector<std::string> shapes = split(name, '@');
    if (shapes.size() < 2)
        return {FrameKind::Native, name};
    FrameRecord frame{
        .kind = FrameKind::Operator, .function = shapes.front(), .isFirstOwn = true, .isFirstInside = true};
    shapes.erase(shapes.begin());
    for (std::string& shape : shapes)
        shape = '[' + join(split(shape, 'x'), ", ") + ']';
    frame.shapes = '[' + join(shapes, ", ") + ']';
    frame.dtypes = '[' + join(std::vector<std::string>(shapes.size(), "c10::BFloat16"), ", ") + ']';
    return frame;
}

std::uint32_t TextRun::stack(const std::string& path)
{
    std::uint32_t id = 0;
    std::string prefix;
    for (const std::string& name : split(path, '/')) {
        prefix += '/' + name;
        std::uint32_t& known = m_stacks[prefix];
        if (known == 0) {
            known = m_out->define(StackRecord{id, m_out->define(frameOf(name))});
        }
        id = known;
    }
    return id;
}

std::uint32_t TextRun::arguments(const Line& line)
{
    ArgumentsRecord record;
    for (const auto& [option, name] :
         {std::pair{"on", argument::stream}, {"node", argument::graphNode}, {"after", argument::afterNode}}) {
        for (const std::string& number : split(line.text(option), ','))
            record.add(m_out->string(name), 0, std::stoll(number));
    }
    return record.names.empty() ? 0 : m_out->arguments(record);
}

void TextRun::addEvent(const Line& line)
{
    const std::string& kind = line.words[0];
    const std::string& name = line.words.at(1);
    const std::uint32_t thread = line.number("thread", m_pid);
    const std::uint32_t stream = line.number("stream", 7);
    const std::uint32_t launchStack = stack(line.text("stack"));
    if (kind == "kernel") {
        repeat(line, KernelRecord{0, 0, 0, shape(line), device(line), stream, launchStack, line.flag("graph"),
                                  line.flag("replayed"), arguments(line)});
    } else if (kind == "copy") {
        static const std::map<std::string, TransferKind> kinds{{"h2d", TransferKind::HostToDevice},
                                                               {"d2h", TransferKind::DeviceToHost},
                                                               {"d2d", TransferKind::DeviceToDevice},
                                                               {"memset", TransferKind::Memset}};
        const MemoryKind host = line.flag("pageable") ? MemoryKind::Pageable : MemoryKind::Pinned;
        repeat(line,
               TransferRecord{0, 0, 0, line.number("bytes"), kinds.at(name), name == "h2d" ? host : MemoryKind::Device,
                              name == "d2h" ? host : MemoryKind::Device, device(line), stream, launchStack});
    } else if (kind == "call") {
        repeat(line, CallRecord{.name = m_out->string(name == "HostFunction" ? hostFunctionName : name),
                                .thread = thread,
                                .stack = launchStack,
                                .arguments = arguments(line),
                                .awaits = line.number("awaits")});
    } else if (kind == "host") {
        repeat(line, HostSampleRecord{.thread = thread, .stack = stack(name), .waiting = line.flag("waiting")});
    } else if (kind == "range" || kind == "pause") {
        RangeRecord range{0,
                          0,
                          m_out->string(name),
                          thread,
                          line.number("depth"),
                          kind == "pause" ? RangeKind::Pause : RangeKind::Nested};
        for (const auto& [flag, meaning] : {std::pair{"spanning", RangeKind::Spanning},
                                            {"mark", RangeKind::Mark},
                                            {"setup", RangeKind::Setup},
                                            {"full", RangeKind::FullQueue},
                                            {"operator", RangeKind::Operator}})
            range.kind = line.flag(flag) ? meaning : range.kind;
        repeat(line, range);
    } else {
        throw std::runtime_error("unknown record: " + kind);
    }
}

void TextRun::addMeasurement(const Line& line)
{
    MeasurementRecord measurement{originNs + parseTime(line.words.at(2)), shape(line), device(line),
                                  line.number("launch"), 1};
    for (const auto& [name, value] : line.options) {
        if (!contains(name, "__"))
            continue;
        measurement.metrics.push_back(m_out->define(MetricRecord{name, contains(name, "pct") ? "%" : ""}));
        measurement.values.push_back(std::stod(value));
    }
    m_out->writeOne(measurement);
}

void TextRun::addAllocations(const Line& line)
{
    const std::int64_t bytes = std::stoll(line.words.at(1)) << 20;
    for (std::uint32_t i = 0; i < line.number("repeat", 1); ++i) {
        AllocationRecord record{.startNs =
                                    originNs + parseTime(line.words.at(2)) + i * parseTime(line.text("every", "0")),
                                .bytes = bytes,
                                .device = device(line),
                                .address = m_nextAddress++,
                                .stack = stack(line.text("stack"))};
        m_out->writeOne(record);
        if (line.words.at(3) == "kept")
            continue;
        record.startNs += parseTime(line.words[3]);
        record.bytes = -bytes;
        m_out->writeOne(record);
    }
}

void TextRun::add(const Line& line)
{
    const std::vector<std::string>& words = line.words;
    const auto integer = [&](std::size_t i) { return static_cast<std::uint32_t>(std::stoul(words.at(i), nullptr, 0)); };
    if (words[0] == "process") {
        beginProcess(integer(1), line.text("name", "program"), line.text("framework"), line.flag("dependencies"));
    } else if (words[0] == "chip") {
        m_capability = integer(1);
        m_gpuName = words.at(2);
    } else if (words[0] == "thread") {
        m_out->writeOne(ThreadRecord{integer(1), words.at(2)});
    } else if (words[0] == "blocking") {
        m_out->writeOne(BlockingStreamRecord{integer(1), 7});
    } else if (words[0] == "loss") {
        const TimeNs beginNs = originNs + parseTime(words.at(2));
        m_out->writeOne(LossRecord{beginNs, beginNs + parseTime(words.at(3)), 1,
                                   words[1] == "all" ? LossCause::SlowReader : LossCause::CuptiDropped});
    } else if (words[0] == "phase") {
        const TimeNs beginNs = originNs + parseTime(words.at(2));
        m_out->writeOne(PhaseRecord{beginNs, beginNs + parseTime(words.at(3)), m_out->string(words[1]),
                                    line.number("calls"), parseTime(line.text("cost", "0"))});
    } else if (words[0] == "profiled") {
        producer = "warpglass";
    } else if (words[0] == "end") {
        endNs = parseTime(words.at(1));
    } else if (words[0] == "point") {
        const std::uint32_t track = m_out->define(TrackRecord{words.at(1), device(line)});
        m_out->writeOne(TrackPointRecord{originNs + parseTime(words.at(2)), track, std::stof(words.at(3))});
    } else if (words[0] == "alloc") {
        addAllocations(line);
    } else if (words[0] == "measure") {
        addMeasurement(line);
    } else if (words[0] == "samples") {
        const std::uint32_t function = m_out->define(FunctionRecord{m_out->string(words.at(1)), line.number("cubin")});
        m_out->writeOne(SampleIntervalRecord{originNs + parseTime(line.text("begin", "0")),
                                             originNs + parseTime(line.text("end", "1s")),
                                             device(line),
                                             16,
                                             0,
                                             {function},
                                             {integer(2)},
                                             {m_out->string(words.at(3))},
                                             {integer(4)},
                                             {line.number("not_issued")},
                                             parseTime(line.text("read", "0"))});
    } else {
        addEvent(line);
    }
}

} // namespace

std::vector<Chunk> chunksFromText(std::string_view text)
{
    TextRun run;
    for (const std::string& row : split(text, '\n')) {
        if (const Line line(row); !line.words.empty())
            run.add(line);
    }
    const bool isPlanned = std::ranges::count(run.chunks, ChunkType::Phases, &Chunk::type) > 0;
    RunStartRecord start{
        .startNs = originNs, .command = {"program"}, .collectors = {"trace", isPlanned ? "auto" : "hotspots"}};
    start.producer = run.producer;
    run.chunks.insert(run.chunks.begin(), encodeOne(start));
    run.write(encodeOne(RunEndRecord{originNs + run.endNs}));
    return std::move(run.chunks);
}

RunPtr runFromText(std::string_view text)
{
    RunBuilder builder;
    for (const Chunk& chunk : chunksFromText(text))
        require(builder.add(chunk));
    builder.finish();
    return builder.snapshot();
}

void writeRunFromText(std::string_view text, const std::string& path)
{
    const auto writer = RecordingWriter::create(path, true);
    require(writer);
    for (Chunk& chunk : chunksFromText(text))
        (*writer)->write(std::move(chunk));
    require((*writer)->status());
}

} // namespace wg::test
