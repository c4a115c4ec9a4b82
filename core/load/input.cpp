#include "core/load/input.h"

#include "core/format/codec.h"
#include "core/format/recording_reader.h"
#include "core/load/files/file_formats.h"
#include "core/load/files/gather_files.h"
#include "core/load/job_input.h"
#include "core/load/trace_input.h"

#include <future>

namespace wg {
namespace {

constexpr std::size_t mostOpenFiles = 64;

class RecordingInput final : public Input {
public:
    RecordingInput(InputFile file, RecordingReader reader) : m_file(std::move(file)), m_reader(std::move(reader)) {}

    Step next() override
    {
        if (m_end)
            return {State::Chunk, *std::exchange(m_end, std::nullopt)};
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
        if ((*read)->type == ChunkType::RunEnd && m_reader.position() < m_reader.fileSize()) {
            m_end = std::move(*read);
            const std::string message = m_file.name +
                                        " goes on after the end of its run, and that part is left out. If "
                                        "recordings were joined with cat, name them one by one or use tar.";
            return {State::Chunk, encodeOne(NoticeRecord{"file-skipped", message})};
        }
        return {State::Chunk, std::move(**read)};
    }

    double fractionRead() const override
    {
        const std::uint64_t size = m_reader.fileSize();
        return size == 0 ? 1 : static_cast<double>(bytesRead()) / static_cast<double>(size);
    }

    std::uint64_t bytesRead() const override { return m_reader.position(); }

    FileContents contents() const override { return contentsOfRecording(m_file.path); }

private:
    InputFile m_file;
    RecordingReader m_reader;
    std::optional<Chunk> m_end; ///< Held back behind a notice.
};

using OpenedInput = Result<std::unique_ptr<Input>>;

OpenedInput openNow(const std::vector<std::string>& paths, std::uint64_t memoryBytes, const std::stop_token& stop)
{
    const auto files = gatherFiles(paths, stop);
    WG_TRY(files);
    return openGathered(*files, memoryBytes);
}

/// Busy until another thread has gathered the files.
class GatheringInput final : public Input {
public:
    GatheringInput(const std::vector<std::string>& paths, std::uint64_t memoryBytes)
        : m_opening(std::async(std::launch::async, openNow, paths, memoryBytes, m_stop.get_token()))
    {}
    ~GatheringInput() override { m_stop.request_stop(); }

    Step next() override
    {
        if (m_opening.valid() && m_opening.wait_for(std::chrono::milliseconds(5)) == std::future_status::ready)
            m_opened = m_opening.get();
        if (m_opening.valid())
            return {State::Busy};
        return m_opened ? (*m_opened)->next() : Step{State::Refused, {}, m_opened.error().message};
    }

    double fractionRead() const override { return m_opened ? (*m_opened)->fractionRead() : 0; }
    std::uint64_t bytesRead() const override { return m_opened ? (*m_opened)->bytesRead() : 0; }

private:
    std::stop_source m_stop;
    std::future<OpenedInput> m_opening;
    OpenedInput m_opened = Error{};
};

OpenedInput openFile(const InputFile& file, const std::shared_ptr<ImportBudget>& budget, std::size_t fileCount)
{
    if (!file.problem.empty())
        return Error{file.problem};
    const auto format = formatOf(file);
    WG_TRY(format);
    if (*format != FileFormat::Other)
        return startImport(file, *format == FileFormat::Json ? importJson : importNsight, budget,
                           fileCount == 1 ? 50 * millisecond : 0);
    auto reader = RecordingReader::open(file.path);
    if (!reader) {
        std::string message = reader.error().message;
        if (message.ends_with("recording"))
            message += " or a trace: it begins as neither JSON nor SQLite does";
        if (message.starts_with(file.path))
            message.replace(0, file.path.size(), file.name);
        return Error{message};
    }
    if (fileCount > mostOpenFiles)
        reader->closeBetweenReads();
    return std::unique_ptr<Input>(std::make_unique<RecordingInput>(file, std::move(*reader)));
}

} // namespace

OpenedInput openInput(const std::vector<std::string>& paths, std::uint64_t memoryBytes)
{
    if (needsGathering(paths))
        return std::unique_ptr<Input>(std::make_unique<GatheringInput>(paths, memoryBytes));
    return openNow(paths, memoryBytes, {});
}

OpenedInput openGathered(const std::vector<InputFile>& files, std::uint64_t memoryBytes)
{
    const auto budget = std::make_shared<ImportBudget>(memoryBytes);
    if (files.size() == 1)
        return openFile(files.front(), budget, 1);
    std::vector<JobFile> job;
    for (const InputFile& file : files) {
        OpenedInput input = openFile(file, budget, files.size());
        job.push_back(input ? JobFile{file.name, std::move(*input)}
                            : JobFile{file.name, nullptr, input.error().message});
    }
    return joinFiles(std::move(job));
}

} // namespace wg
