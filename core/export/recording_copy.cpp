#include "core/export/recording_copy.h"

#include "core/analysis/time/notices.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/code/line_table.h"
#include "core/code/name_scrubber.h"
#include "core/code/source_paths.h"
#include "core/format/code_records.h"
#include "core/format/codec.h"
#include "core/format/digest_records.h"
#include "core/format/job_hosts.h"
#include "core/format/metric_records.h"
#include "core/format/run_records.h"
#include "core/format/stack_records.h"
#include "core/load/files/gather_files.h"
#include "core/load/input.h"
#include "core/load/load_options.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace wg {
namespace {

/// Stops at the end of the file, at damage, or when `visit` returns false.
Status forEachChunk(const std::vector<InputFile>& files, const auto& visit)
{
    const auto input = openGathered(files, freeMemoryBytes() / 10 * 9);
    WG_TRY(input);
    while (true) {
        Input::Step step = (*input)->next();
        if (step.state == Input::State::Refused)
            return Error{step.cause};
        if (step.state != Input::State::Busy && (step.state != Input::State::Chunk || !visit(step.chunk)))
            return {};
    }
}

template <class Record>
std::vector<Record> recordsOf(const Chunk& chunk)
{
    if (chunk.type != Record::type)
        return {};
    auto records = decode<Record>(chunk);
    return records ? std::move(*records) : std::vector<Record>();
}

/// A vendor's header may have been copied into the user's own folders.
bool isOwnSource(const SourceFileRecord& source)
{
    std::string opening = source.content.substr(0, 2048);
    std::ranges::transform(opening, opening.begin(), [](unsigned char c) { return std::tolower(c); });
    return !isLibrarySource(source.path) && !(contains(opening, "copyright") && contains(opening, "nvidia corp"));
}

std::vector<LineFile> filesOf(std::string_view image)
{
    const auto cubin = Cubin::open(image);
    return cubin ? LineTable(*cubin).files() : std::vector<LineFile>();
}

class Stripper {
public:
    Stripper(ChunkSink& out, bool keepOwnCode) : m_out(out), m_keepOwnCode(keepOwnCode) {}

    /// Every chunk passes through here before the first is written.
    void learn(const Chunk& chunk)
    {
        for (const RunStartRecord& run : recordsOf<RunStartRecord>(chunk)) {
            m_start = run;
            for (const std::string& host : hostsOf(run))
                m_names.learnHost(host);
            m_names.learnFolder(run.folder);
        }
        for (const DeviceRecord& device : recordsOf<DeviceRecord>(chunk))
            m_names.learnUuid(device.uuid);
        for (SourceFileRecord& source : recordsOf<SourceFileRecord>(chunk)) {
            if (m_keepOwnCode && isOwnSource(source)) {
                const std::string path = source.path;
                m_ownSources.try_emplace(path, std::move(source));
            }
        }
    }

    /// False if the chunk is damaged.
    bool write(Chunk& chunk)
    {
        const auto scrub = [&](auto&... texts) { ((texts = m_names.text(texts)), ...); };
        switch (chunk.type) {
        case ChunkType::RunStart:
            return rewrite<RunStartRecord>(chunk, [&](RunStartRecord& run) {
                run.command = m_names.command(run.command);
                run.folder = run.host = "";
                scrub(run.producer);
            });
        case ChunkType::Frames:
            return rewrite<FrameRecord>(chunk, [&](FrameRecord& frame) {
                frame.file = m_names.path(frame.file);
                if (frame.kind != FrameKind::Module)
                    frame.module = m_names.path(frame.module);
                scrub(frame.function);
            });
        case ChunkType::Processes:
            return rewrite<ProcessRecord>(chunk,
                                          [&](ProcessRecord& process) { process.name = withoutHost(process.name); });
        case ChunkType::Threads:
            return rewrite<ThreadRecord>(chunk, [&](auto& thread) { scrub(thread.name); });
        case ChunkType::Devices:
            return rewrite<DeviceRecord>(chunk, [&](auto& device) { scrub(device.uuid); });
        case ChunkType::Strings:
            return rewrite<StringRecord>(chunk, [&](auto& string) { scrub(string.text); });
        case ChunkType::Notices:
            return rewrite<NoticeRecord>(chunk, [&](auto& notice) { scrub(notice.message); });
        case ChunkType::Unmeasured:
            return rewrite<UnmeasuredRecord>(chunk, [&](auto& kernel) { scrub(kernel.reason); });
        case ChunkType::Tracks:
            return rewrite<TrackRecord>(chunk, [&](TrackRecord& track) {
                track.processName = withoutHost(track.processName);
                scrub(track.threadName);
            });
        case ChunkType::RankTotals:
            return rewrite<RankTotalRecord>(chunk, [&](RankTotalRecord& total) {
                total.file = m_names.path(total.file);
                scrub(total.name);
            });
        case ChunkType::Digests:
            return rewrite<DigestRecord>(chunk,
                                         [&](DigestRecord& digest) { digest.recording = fileName(digest.recording); });
        case ChunkType::Cubins:
            for (CubinRecord& cubin : m_keepOwnCode ? recordsOf<CubinRecord>(chunk) : std::vector<CubinRecord>())
                writeIfOwn(cubin);
            return true;
        case ChunkType::RunEnd:
        case ChunkType::Losses:
        case ChunkType::BlockingStreams:
        case ChunkType::Phases:
        case ChunkType::Shapes:
        case ChunkType::Arguments:
        case ChunkType::Kernels:
        case ChunkType::Transfers:
        case ChunkType::Calls:
        case ChunkType::Ranges:
        case ChunkType::Allocations:
        case ChunkType::TensorTotals:
        case ChunkType::AllocationFailures:
        case ChunkType::Functions:
        case ChunkType::SampleIntervals:
        case ChunkType::InstructionCounts:
        case ChunkType::Exchanges:
        case ChunkType::TrackPoints:
        case ChunkType::Metrics:
        case ChunkType::Measurements:
        case ChunkType::Stacks:
        case ChunkType::HostSamples:
            m_out.write(std::move(chunk));
            return true;
        default:
            return true;
        }
    }

private:
    template <class Record>
    bool rewrite(const Chunk& chunk, const auto& change)
    {
        auto records = decode<Record>(chunk);
        if (!records)
            return false;
        std::ranges::for_each(*records, change);
        m_out.write(encode<Record>(*records, chunk.source));
        return true;
    }

    std::string withoutHost(std::string processName)
    {
        if (spansHosts(m_start) && !hostOf(m_start, {.name = processName}).empty())
            processName.resize(processName.rfind('@'));
        return m_names.path(processName);
    }

    void writeIfOwn(CubinRecord& cubin)
    {
        const std::vector<LineFile> before = filesOf(cubin.image);
        if (std::ranges::none_of(before, [&](const LineFile& file) { return m_ownSources.contains(file.path); }))
            return;
        cubin.image = m_names.cubin(std::move(cubin.image));
        const std::vector<LineFile> after = filesOf(cubin.image);
        m_out.write(encodeOne(cubin));
        // The lists differ in length only if two names fell together, and then no source is better than a wrong one.
        for (std::size_t i = 0; i < before.size() && before.size() == after.size(); ++i) {
            const auto source = m_ownSources.find(before[i].path);
            if (source == m_ownSources.end() || !m_writtenSources.insert(after[i].path).second)
                continue;
            const SourceFileRecord& original = source->second;
            m_out.write(encodeOne(
                SourceFileRecord{after[i].path, m_names.sourceCode(original.content), original.changedSinceBuild}));
        }
    }

    ChunkSink& m_out;
    bool m_keepOwnCode;
    RunStartRecord m_start;
    NameScrubber m_names;
    std::map<std::string, SourceFileRecord> m_ownSources;
    std::set<std::string> m_writtenSources;
};

/// Notes what passes on its way to another sink.
class Tally final : public ChunkSink {
public:
    explicit Tally(ChunkSink& out) : m_out(out) {}

    void write(Chunk chunk) override
    {
        forEachRecord<NoticeRecord>(chunk, [&](const auto& notice) {
            m_isCut |= notice.code == recordingCutCode;
            if (isAboutFiles(notice))
                m_outcome.fileNotices.push_back(notice);
        });
        if (chunk.type == ChunkType::RunEnd)
            m_outcome.complete = !m_isCut;
        m_outcome.cubins += chunk.type == ChunkType::Cubins ? recordCount(chunk) : 0;
        m_outcome.sourceFiles += chunk.type == ChunkType::SourceFiles ? recordCount(chunk) : 0;
        m_out.write(std::move(chunk));
    }

    const CopyOutcome& outcome() const { return m_outcome; }

private:
    ChunkSink& m_out;
    CopyOutcome m_outcome;
    bool m_isCut = false;
};

} // namespace

Result<CopyOutcome> copyRecording(const std::vector<std::string>& paths, ChunkSink& out, Stripping stripping)
{
    const auto files = gatherFiles(paths);
    WG_TRY(files);
    Tally tally(out);
    if (stripping == Stripping::None) {
        WG_TRY(forEachChunk(*files, [&](Chunk& chunk) {
            tally.write(std::move(chunk));
            return true;
        }));
        return tally.outcome();
    }
    Stripper stripper(tally, stripping == Stripping::KeepOwnCode);
    std::size_t learned = 0; // The file may still be growing, and nothing may be written that was not learned from.
    WG_TRY(forEachChunk(*files, [&](const Chunk& chunk) {
        stripper.learn(chunk);
        ++learned;
        return true;
    }));
    WG_TRY(forEachChunk(*files, [&](Chunk& chunk) { return learned-- > 0 && stripper.write(chunk); }));
    return tally.outcome();
}

} // namespace wg
