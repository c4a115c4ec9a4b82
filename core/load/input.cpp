#include "core/load/input.h"

#include "core/base/file.h"
#include "core/format/recording_reader.h"
#include "core/load/job_input.h"
#include "core/load/trace_input.h"

#include <set>

namespace wg {
namespace {

constexpr std::size_t mostOpenFiles = 64;

class RecordingInput final : public Input {
public:
    explicit RecordingInput(RecordingReader reader) : m_reader(std::move(reader)) {}

    Step next() override
    {
        auto read = m_reader.next();
        if (read && !*read) {
            if (m_reader.isBeingWritten())
                return {State::Waiting};
            read = m_reader.next(); // The writer may have left only just now.
        }
        if (!read)
            return {State::Ended, {}, read.error().message};
        if (!*read)
            return {State::Ended,
                    {},
                    "the recorder was stopped, its disk was full, its ssh connection was lost, or the file was not "
                    "copied whole"};
        return {State::Chunk, std::move(**read)};
    }

    double fractionRead() const override
    {
        const std::uint64_t size = m_reader.fileSize();
        return size == 0 ? 1 : static_cast<double>(bytesRead()) / static_cast<double>(size);
    }

    std::uint64_t bytesRead() const override { return m_reader.position(); }

private:
    RecordingReader m_reader;
};

Result<std::unique_ptr<Input>> openFile(const std::string& path, const std::shared_ptr<ImportBudget>& budget,
                                        DurationNs patienceNs, bool isOneOfMany = false)
{
    const auto importer = importerFor(path);
    WG_TRY(importer);
    if (*importer)
        return startImport(path, *importer, budget, patienceNs);
    auto reader = RecordingReader::open(path);
    if (!reader && reader.error().message.ends_with("recording"))
        return Error{reader.error().message + " or a trace: it begins as neither JSON nor SQLite does"};
    WG_TRY(reader);
    if (isOneOfMany)
        reader->closeBetweenReads();
    return std::unique_ptr<Input>(std::make_unique<RecordingInput>(std::move(*reader)));
}

} // namespace

Result<std::unique_ptr<Input>> openInput(const std::vector<std::string>& paths, std::uint64_t memoryBytes)
{
    if (paths.empty())
        return Error{"there is no file to open"};
    const auto budget = std::make_shared<ImportBudget>(memoryBytes);
    if (paths.size() == 1)
        return openFile(paths.front(), budget, 50 * millisecond);

    std::set<std::string> seen;
    std::vector<JobFile> files;
    for (const std::string& path : paths) {
        auto input = openFile(path, budget, 0, paths.size() > mostOpenFiles);
        WG_TRY(input);
        if (!seen.insert(realPath(path)).second)
            return Error{path + " is named twice, and its work would count twice"};
        files.push_back({path, std::move(*input)});
    }
    return joinFiles(std::move(files));
}

} // namespace wg
