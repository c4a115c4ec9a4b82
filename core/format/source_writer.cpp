#include "core/format/source_writer.h"

#include "core/base/caught_exceptions.h"

#include <algorithm>

namespace wg {

std::uint32_t SourceWriter::string(std::string_view text)
{
    // A program can name every range differently, and the target's memory must stay flat.
    constexpr std::size_t maxTableBytes = std::size_t{8} << 20;
    constexpr std::size_t bytesPerEntry = 96;

    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_strings.find(text); found != m_strings.end())
        return found->second;
    if (m_stringBytes > maxTableBytes) {
        m_strings.clear();
        m_stringBytes = 0;
    }
    m_stringBytes += text.size() + bytesPerEntry;
    const std::uint32_t id = std::get<Pending<StringRecord>>(m_pending).add({std::string(text)});
    m_strings.emplace(text, id);
    return id;
}

std::uint32_t SourceWriter::arguments(const ArgumentsRecord& record)
{
    constexpr std::size_t maxTableEntries = 32768;

    const std::scoped_lock lock(m_mutex);
    if (m_arguments.size() > maxTableEntries)
        m_arguments.clear();
    std::uint32_t& id = m_arguments[record];
    if (id == 0)
        id = std::get<Pending<ArgumentsRecord>>(m_pending).add(record);
    return id;
}

void SourceWriter::notice(std::string code, std::string message, Severity severity)
{
    {
        const std::scoped_lock lock(m_mutex);
        if (std::find(m_noticeCodes.begin(), m_noticeCodes.end(), code) != m_noticeCodes.end())
            return;
        m_noticeCodes.push_back(code);
    }
    writeOne(NoticeRecord{std::move(code), std::move(message), severity});
}

void SourceWriter::noticeCaughtException()
{
    if (const std::optional<std::string> caught = takeCaughtException())
        notice("profiler-failed",
               "Part of the run may be missing, because the profiler failed (" + *caught +
                   "). The program ran on. If the host was not short of memory, please report this.",
               Severity::Error);
}

void SourceWriter::writeDefinitions()
{
    const std::scoped_lock lock(m_mutex);
    std::apply([this](auto&... pending) { (writeRecords(m_sink, std::exchange(pending.records, {}), m_source), ...); },
               m_pending);
}

} // namespace wg
