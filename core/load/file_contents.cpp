#include "core/load/file_contents.h"

#include "core/format/codec.h"
#include "core/format/job_hosts.h"
#include "core/format/recording_reader.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <tuple>

namespace wg {
namespace {

using ProcessKey = std::tuple<std::string, std::uint32_t, std::int32_t, TimeNs, TimeNs>;

ProcessKey keyOf(const FileContents& file, const ProcessRecord& process)
{
    // Without a rank, a pid says little: containers repeat them, and XLA makes them up. The files' times must agree
    // then, and their ends too where the clock is not the wall clock of a known host.
    const std::string host = hostOf(file.start, process);
    const bool hasRank = process.rank >= 0;
    return {host, process.pid, process.rank, hasRank ? 0 : file.start.startNs,
            hasRank || !host.empty() ? 0 : file.endNs};
}

} // namespace

FileContents contentsOfRecording(const std::string& path)
{
    FileContents contents;
    std::map<SourceNumber, ProcessRecord> processes;
    const auto wanted = [&](ChunkType type) {
        contents.isDigest = contents.isDigest || type == ChunkType::Digests;
        return type == ChunkType::RunStart || type == ChunkType::Processes || type == ChunkType::RunEnd;
    };
    skimRecording(path, wanted, [&](const Chunk& chunk) {
        forEachRecord<RunStartRecord>(chunk, [&](const RunStartRecord& start) {
            contents.start = start;
            contents.endNs = start.startNs;
        });
        forEachRecord<ProcessRecord>(chunk, [&](const ProcessRecord& process) { processes[chunk.source] = process; });
        forEachRecord<RunEndRecord>(chunk, [&](const RunEndRecord& end) {
            contents.endNs = end.endNs;
            contents.isWhole = true;
        });
    });
    for (auto& [source, process] : processes)
        contents.processes.push_back(std::move(process));
    return contents;
}

std::vector<DuplicateFile> findDuplicates(std::span<const FileContents> files)
{
    // The file that holds the most is kept.
    std::vector<std::size_t> order(files.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](std::size_t i) {
        const FileContents& file = files[i];
        return std::tuple(file.isWhole, !file.isDigest, file.processes.size(), !file.isTrace);
    });

    std::map<ProcessKey, std::vector<std::size_t>> holders;
    const auto originalOf = [&](std::size_t index) -> std::optional<DuplicateFile> {
        const FileContents& file = files[index];
        for (const ProcessRecord& process : file.processes) {
            for (const std::size_t other : holders[keyOf(file, process)]) {
                const TimeNs fromNs = std::max(files[other].start.startNs, file.start.startNs);
                const TimeNs toNs = std::min(files[other].endNs, file.endNs);
                // The end of one profiling cycle may reach a little into the next.
                const auto lengthOf = [](const FileContents& f) {
                    return static_cast<double>(f.endNs) - static_cast<double>(f.start.startNs);
                };
                if (files[other].start.startNs == file.start.startNs ||
                    static_cast<double>(toNs) - static_cast<double>(fromNs) >=
                        std::min(lengthOf(file), lengthOf(files[other])) / 2)
                    return DuplicateFile{index, other, process.rank};
            }
        }
        return std::nullopt;
    };
    std::vector<DuplicateFile> duplicates;
    for (const std::size_t index : order) {
        if (const auto duplicate = originalOf(index)) {
            duplicates.push_back(*duplicate);
            continue;
        }
        for (const ProcessRecord& process : files[index].processes)
            holders[keyOf(files[index], process)].push_back(index);
    }
    return duplicates;
}

} // namespace wg
