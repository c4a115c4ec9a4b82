#include "core/load/trace_input.h"

#include "core/load/trace/trace.h"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace wg {
namespace {

constexpr std::size_t maxQueuedChunks = 4;
constexpr std::chrono::milliseconds pollInterval(5);

/// Of the time that opening a trace takes. The rest goes to sorting it and passing it on.
constexpr double parsingShare = 0.8;

/// The files of a job are parsed side by side, but no more of them than there are cores.
class ParserSeat {
public:
    ParserSeat(ImportBudget& budget, const ImportProgress& progress) : m_budget(budget)
    {
        const unsigned seats = std::max(std::thread::hardware_concurrency(), 1U);
        unsigned taken = m_budget.parsers;
        while (taken >= seats || !m_budget.parsers.compare_exchange_strong(taken, taken + 1)) {
            progress.throwIfCancelled();
            std::this_thread::sleep_for(4 * pollInterval);
            taken = m_budget.parsers;
        }
    }
    ParserSeat(const ParserSeat&) = delete;
    ParserSeat& operator=(const ParserSeat&) = delete;
    ~ParserSeat() { --m_budget.parsers; }

private:
    ImportBudget& m_budget;
};

class TraceInput final : public Input, private ChunkSink {
public:
    TraceInput(const InputFile& file, Importer importer, std::shared_ptr<ImportBudget> budget)
        : m_budget(std::move(budget)), m_thread([this, file, importer] { push(run(file, importer)); })
    {}

    ~TraceInput() override
    {
        {
            const std::scoped_lock lock(m_mutex);
            m_progress.cancel();
        }
        m_changed.notify_all();
        m_thread.join();
    }

    Status awaitRefusal(DurationNs patienceNs)
    {
        std::unique_lock lock(m_mutex);
        const bool any =
            m_changed.wait_for(lock, std::chrono::nanoseconds(patienceNs), [this] { return !m_steps.empty(); });
        return any && m_steps.front().state == State::Refused ? Error{m_steps.front().cause} : Status();
    }

    Step next() override
    {
        std::unique_lock lock(m_mutex);
        if (!m_changed.wait_for(lock, pollInterval, [this] { return !m_steps.empty(); }))
            return {State::Busy};
        if (m_steps.front().state != State::Chunk)
            return m_steps.front();
        Step step = std::move(m_steps.front());
        m_steps.pop_front();
        m_changed.notify_all();
        m_bytesPassed += step.chunk.payload.size();
        return step;
    }

    double fractionRead() const override
    {
        return parsingShare * m_progress.fraction() + (1 - parsingShare) * m_fractionWritten;
    }

    std::uint64_t bytesRead() const override
    {
        return static_cast<std::uint64_t>(m_progress.fraction() * 1000) + m_bytesPassed;
    }

    FileContents contents() const override { return m_contents; }

private:
    Step run(const InputFile& file, Importer importer)
    {
        try {
            Trace trace;
            {
                const ParserSeat seat(*m_budget, m_progress);
                importer(file.path, trace, m_progress);
                settle(trace, m_progress);
            }
            describe(trace);
            writeTrace(trace, *this, m_fractionWritten);
            return {State::Ended, {}, trace.cutCause};
        } catch (const TraceRefusal& refusal) {
            return {State::Refused, {}, file.name + ' ' + refusal.problem, refusal.isOutOfMemory};
        } catch (const ImportCancelled&) {
            return {State::Ended, {}, "reading was cancelled"};
        } catch (const std::bad_alloc&) {
            return {State::Refused, {}, file.name + " is too large for this machine's memory", true};
        }
    }

    void describe(const Trace& trace)
    {
        const TimeRange span = trace.span.value_or(TimeRange());
        m_contents = {
            .start = trace.start, .endNs = trace.baseNs + span.end, .isWhole = trace.cutCause.empty(), .isTrace = true};
        m_contents.start.startNs = trace.baseNs + span.begin;
        for (const auto& [key, process] : trace.processes)
            m_contents.processes.push_back(process.record);
    }

    void write(Chunk chunk) override
    {
        m_progress.throwIfCancelled();
        push({State::Chunk, std::move(chunk)});
    }

    void push(Step step)
    {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [this] { return m_steps.size() < maxQueuedChunks || m_progress.isCancelled(); });
        m_steps.push_back(std::move(step));
        m_changed.notify_all();
    }

    std::shared_ptr<ImportBudget> m_budget;
    ImportProgress m_progress{*m_budget};
    std::atomic<double> m_fractionWritten = 0;
    std::uint64_t m_bytesPassed = 0;
    FileContents m_contents; ///< Set before the first chunk is queued.
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::deque<Step> m_steps;
    std::thread m_thread;
};

} // namespace

Result<std::unique_ptr<Input>> startImport(const InputFile& file, Importer importer,
                                           std::shared_ptr<ImportBudget> budget, DurationNs patienceNs)
{
    auto input = std::make_unique<TraceInput>(file, importer, std::move(budget));
    if (patienceNs > 0)
        WG_TRY(input->awaitRefusal(patienceNs));
    return std::unique_ptr<Input>(std::move(input));
}

} // namespace wg
