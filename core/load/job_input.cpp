#include "core/load/job_input.h"

#include "core/format/codec.h"
#include "core/format/job_hosts.h"
#include "core/format/metric_records.h"

#include <algorithm>
#include <deque>
#include <map>
#include <utility>

namespace wg {
namespace {

constexpr std::uint64_t maxDaysApart = 300; // The store's times reach a little over a year.
constexpr std::uint64_t dayNs = 86'400 * second;

template <class Record>
std::optional<Record> firstOf(const Chunk& chunk)
{
    if (chunk.type != Record::type)
        return std::nullopt;
    const auto records = decode<Record>(chunk);
    return records && !records->empty() ? std::optional(records->front()) : std::nullopt;
}

void addMissing(std::vector<std::string>& list, const std::vector<std::string>& more)
{
    for (const std::string& word : more) {
        if (std::ranges::find(list, word) == list.end())
            list.push_back(word);
    }
}

class JobInput final : public Input {
public:
    explicit JobInput(std::vector<JobFile> files)
    {
        for (JobFile& file : files)
            m_members.push_back({std::move(file)});
    }

    Step next() override;

    double fractionRead() const override
    {
        return std::clamp(m_fractions / static_cast<double>(m_members.size()), 0.0, 1.0);
    }
    std::uint64_t bytesRead() const override { return m_bytesRead; }

private:
    struct Member {
        JobFile file;
        RunStartRecord start;
        std::optional<RunEndRecord> end;
        bool done = false;
        std::map<SourceNumber, SourceNumber> sources;
        double fractionRead = 0;
        std::uint64_t bytesRead = 0;
    };

    void addHostToNames(const Member& member, Chunk& chunk) const;
    Step take(Member& member);
    Step readStart();
    void leaveOutUnusable();
    Step startJob();
    Step readFrom(Member& member);
    void endJob();

    std::vector<Member> m_members;
    std::size_t m_started = 0;
    std::size_t m_introduced = 0;
    std::size_t m_done = 0;
    std::size_t m_begun = 0;       ///< Those that have joined the next list.
    std::deque<Member*> m_reading; ///< In the order of their turns.
    double m_fractions = 0;
    std::uint64_t m_bytesRead = 0;
    SourceNumber m_lastSource = recorderSource;
    std::vector<FileContents> m_contents; ///< Of the members that have started.
    std::vector<NoticeRecord> m_leftOut;
    std::deque<Chunk> m_closing;
    std::string m_cutCause;
    bool m_spansHosts = false;
};

Input::Step JobInput::next()
{
    if (m_started < m_members.size())
        return readStart();
    if (!m_leftOut.empty())
        return {State::Chunk, encode<NoticeRecord>(std::exchange(m_leftOut, {}))};
    // GPUs are numbered as they appear, so each file first gets as far as its own: the numbers then follow the files.
    for (; m_introduced < m_members.size(); ++m_introduced) {
        Member& member = m_members[m_introduced];
        if (Step step = member.done ? Step{State::Waiting} : readFrom(member); step.state != State::Waiting) {
            m_introduced += step.chunk.type == ChunkType::Devices ? 1 : 0;
            return step;
        }
    }
    // By turns, so that the ranks fill in together. Each holds some of its file, so of a large job only a few do.
    constexpr std::size_t mostAtOnce = 64;
    for (std::size_t waiting = 0; waiting < m_reading.size() || m_begun < m_members.size();) {
        if (m_begun < m_members.size() && m_reading.size() - waiting < mostAtOnce) {
            m_reading.push_front(&m_members[m_begun++]);
            continue;
        }
        Member& member = *m_reading.front();
        m_reading.pop_front();
        if (member.done)
            continue;
        m_reading.push_back(&member);
        if (Step step = readFrom(member); step.state != State::Waiting)
            return step;
        ++waiting;
    }
    if (m_done < m_members.size())
        return {State::Waiting};
    if (m_closing.empty())
        return {State::Ended, {}, m_cutCause};
    Step step{State::Chunk, std::move(m_closing.front())};
    m_closing.pop_front();
    return step;
}

Input::Step JobInput::take(Member& member)
{
    Input& input = *member.file.input;
    Step step = input.next();
    m_fractions -= std::exchange(member.fractionRead, input.fractionRead());
    m_fractions += member.fractionRead;
    m_bytesRead -= std::exchange(member.bytesRead, input.bytesRead());
    m_bytesRead += member.bytesRead;
    return step;
}

Input::Step JobInput::readStart()
{
    Member& member = m_members[m_started];
    if (member.file.input) {
        Step step = take(member);
        if (step.state == State::Busy || step.state == State::Waiting || step.isOutOfMemory)
            return step;
        if (const auto start = firstOf<RunStartRecord>(step.chunk))
            member.start = *start;
        else if (step.state == State::Refused)
            member.file.problem = step.cause;
        else
            member.file.problem = member.file.name + " does not begin with the start of a run";
    }
    if (member.file.problem.empty())
        m_contents.push_back(member.file.input->contents());
    if (++m_started < m_members.size())
        return {State::Busy};
    if (m_contents.empty())
        return {State::Refused,
                {},
                "none of the " + std::to_string(m_members.size()) + " files can be read: " + m_members[0].file.problem};
    leaveOutUnusable();
    return startJob();
}

void JobInput::leaveOutUnusable()
{
    const auto leaveOut = [this](const char* code) {
        constexpr std::size_t mostNamed = 8;
        std::size_t count = 0;
        for (const Member& member : m_members) {
            if (!member.file.problem.empty() && ++count <= mostNamed)
                m_leftOut.push_back({code, "A file is left out: " + member.file.problem + '.'});
        }
        if (count > mostNamed)
            m_leftOut.push_back({code, "Like these, " + std::to_string(count) + " files are left out in all."});
        std::erase_if(m_members, [](const Member& member) { return !member.file.problem.empty(); });
    };
    leaveOut("file-skipped");
    for (const DuplicateFile& duplicate : findDuplicates(std::exchange(m_contents, {}))) {
        JobFile& file = m_members[duplicate.file].file;
        file.problem = file.name + " holds " +
                       (duplicate.rank >= 0 ? "rank " + std::to_string(duplicate.rank) : "a process") + " that " +
                       m_members[duplicate.original].file.name + " holds too, and its work would count twice";
    }
    leaveOut("duplicate-rank");
    m_started = m_members.size();
    m_fractions = 0;
    for (const Member& member : m_members)
        m_fractions += member.fractionRead;
}

Input::Step JobInput::startJob()
{
    const auto [first, last] =
        std::ranges::minmax_element(m_members, {}, [](const Member& member) { return member.start.startNs; });
    const std::uint64_t days =
        (static_cast<std::uint64_t>(last->start.startNs) - static_cast<std::uint64_t>(first->start.startNs)) / dayNs;
    if (days > maxDaysApart)
        return {State::Refused,
                {},
                first->file.name + " and " + last->file.name + " are not one job: their clocks are " +
                    std::to_string(days) + " days apart. Open them one at a time, or use `warpglass compare`"};
    RunStartRecord job = first->start;
    std::vector<std::string> hosts;
    for (const Member& member : m_members) {
        addMissing(hosts, hostsOf(member.start));
        m_spansHosts = m_spansHosts || member.start.host != job.host;
        addMissing(job.collectors, member.start.collectors);
        addMissing(job.metrics, member.start.metrics);
    }
    if (m_spansHosts)
        job.host = join(hosts, ",") + ',';
    return {State::Chunk, encodeOne(job)};
}

void JobInput::addHostToNames(const Member& member, Chunk& chunk) const
{
    if (!m_spansHosts || member.start.host.empty() || spansHosts(member.start))
        return;
    const auto rename = [&]<class Record>(std::string Record::* name) {
        constexpr std::size_t longestHost = 255;
        if (chunk.type != Record::type)
            return;
        if (auto records = decode<Record>(chunk)) {
            for (Record& record : *records)
                record.*name += '@' + member.start.host.substr(0, longestHost);
            chunk = encode<Record>(*records, chunk.source);
        }
    };
    rename(&ProcessRecord::name);
    rename(&TrackRecord::processName);
}

Input::Step JobInput::readFrom(Member& member)
{
    Step step = take(member);
    member.end = firstOf<RunEndRecord>(step.chunk);
    if (step.state == State::Ended || step.chunk.type == ChunkType::RunEnd) {
        if (!member.end && m_cutCause.empty())
            m_cutCause = member.file.name + " is incomplete" + (step.cause.empty() ? "" : " (" + step.cause + ')');
        member.done = true;
        member.file.input.reset();
        if (++m_done == m_members.size())
            endJob();
        return {State::Busy};
    }
    if (step.state == State::Chunk) {
        const auto [source, isNew] = member.sources.try_emplace(step.chunk.source);
        if (isNew)
            source->second = ++m_lastSource;
        step.chunk.source = source->second;
        addHostToNames(member, step.chunk);
    }
    return step;
}

void JobInput::endJob()
{
    if (!m_cutCause.empty())
        return;
    const auto endOf = [](const Member& member) { return member.end->endNs; };
    const auto& [firstToEnd, lastToEnd] = std::ranges::minmax_element(m_members, {}, endOf);
    const auto lastToStart = std::ranges::max_element(m_members, {}, [](const Member& m) { return m.start.startNs; });
    if (endOf(*firstToEnd) < lastToStart->start.startNs)
        m_closing.push_back(encodeOne(NoticeRecord{
            "files-apart", "The files are shown as one job, but some end before others begin, so the time between "
                           "them counts as part of the run. To set two runs side by side, use `warpglass compare`."}));
    const auto failed =
        std::ranges::find_if(m_members, [](const Member& m) { return m.end->exitCode != 0 || m.end->signal != 0; });
    RunEndRecord end = failed != m_members.end() ? *failed->end : RunEndRecord();
    end.endNs = endOf(*lastToEnd);
    m_closing.push_back(encodeOne(end));
}

} // namespace

std::unique_ptr<Input> joinFiles(std::vector<JobFile> files)
{
    return std::make_unique<JobInput>(std::move(files));
}

} // namespace wg
