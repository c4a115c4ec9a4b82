#include "core/store/run_loader.h"

namespace wg {

Result<RunLoader> RunLoader::open(const std::string& path)
{
    auto reader = RecordingReader::open(path);
    WG_TRY(reader);
    return RunLoader(std::move(*reader));
}

RunLoader::Progress RunLoader::advance(DurationNs budgetNs)
{
    const TimeNs deadline = steadyClockNs() + budgetNs;
    // Asked before reading: a writer that leaves in between has by then written all that it will.
    const bool beingWritten = m_reader.isBeingWritten();
    while (!m_finished) {
        const auto read = m_reader.next();
        if (!read) {
            stop(read.error().message);
        } else if (const std::optional<Chunk>& chunk = *read; !chunk) {
            if (beingWritten)
                return Progress::Waiting;
            stop("the recorder was stopped, its disk was full, or the file was not copied whole");
        } else if (const Status added = m_builder.add(*chunk); !added || m_builder.hasEnded()) {
            stop(added.error().message);
        } else if (steadyClockNs() >= deadline) {
            return Progress::Reading;
        }
    }
    return Progress::Finished;
}

void RunLoader::stop(const std::string& cause)
{
    if (!std::exchange(m_finished, true))
        m_builder.finish(cause);
}

double RunLoader::fractionRead() const
{
    const std::uint64_t size = m_reader.fileSize();
    return m_finished || size == 0 ? 1 : static_cast<double>(m_reader.position()) / static_cast<double>(size);
}

Result<RunPtr> loadRun(const std::string& path)
{
    auto loader = RunLoader::open(path);
    WG_TRY(loader);
    while (loader->advance(second) == RunLoader::Progress::Reading) {
    }
    loader->stop("it is still being written");
    return loader->snapshot();
}

} // namespace wg
