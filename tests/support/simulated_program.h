#pragma once

#include "tests/support/text_run.h"

#include <deque>
#include <fmt/format.h>
#include <map>
#include <utility>

namespace wg::test {

/// Plays a CUDA program call by call, as a GPU with room for everything would, and writes what a trace would hold. It
/// shares no code with the model, so running a changed program gives the right answer to a what-if. Times are in µs.
class SimulatedProgram {
public:
    explicit SimulatedProgram(bool hasDependencies = true, int pid = 100)
        : m_text(fmt::format("process {} {}\n", pid, hasDependencies ? "dependencies" : "")),
          m_hasDependencies(hasDependencies), m_thread(pid)
    {}

    void launch(const std::string& name, std::int64_t us, int stream = 7, const std::string& options = "")
    {
        waitForRoom();
        const std::int64_t start = enqueue(stream, us, call("cudaLaunchKernel") + latency);
        add(fmt::format("kernel {} {}us {}us stream={} corr={} {}", name, start, us, stream, m_calls, options));
        m_queued.push_back(start + us);
    }

    /// A graph whose `branches` run side by side, before a last node of 10 µs.
    void launchGraph(const std::map<std::string, std::int64_t>& branches, int stream = 7)
    {
        const std::int64_t start = enqueue(stream, 0, call("cudaGraphLaunch", on(stream)) + latency);
        std::int64_t end = start;
        std::string after;
        for (int node = 0; const auto& [name, us] : branches) {
            add(fmt::format("kernel {} {}us {}us stream={} corr={} graph node={}", name, start, us, 50 + node, m_calls,
                            node));
            after += (after.empty() ? "" : ",") + std::to_string(node++);
            end = std::max(end, start + us);
        }
        add(fmt::format("kernel join {}us 10us stream=50 corr={} graph node=99 after={}", end + gap, m_calls, after));
        m_busyUntil[stream] = end + gap + 10;
    }

    void hostFunction(std::int64_t us, int stream = 7)
    {
        const std::int64_t start = enqueue(stream, us, call("cudaLaunchHostFunc", on(stream)) + latency);
        add(fmt::format("call HostFunction {}us {}us thread=999 corr={}", start, us, m_calls));
    }

    void record(int event, int stream)
    {
        call("cudaEventRecord", on(stream));
        m_events[event] = {m_busyUntil[stream], m_calls};
    }

    void wait(int stream, int event)
    {
        call("cudaStreamWaitEvent", on(stream) + awaits(event));
        m_busyUntil[stream] = std::max(m_busyUntil[stream], m_events[event].first);
    }

    void syncStream(int stream) { call("cudaStreamSynchronize", on(stream), m_busyUntil[stream]); }
    void syncEvent(int event) { call("cudaEventSynchronize", awaits(event), m_events[event].first); }
    void syncDevice() { call("cudaDeviceSynchronize", "", gpuEnd()); }
    void hostWork(std::int64_t us) { m_now += us; }

    void inRange(const std::string& name, const auto& body)
    {
        const std::int64_t begin = m_now;
        const int depth = m_depth++;
        body();
        m_depth = depth;
        add(fmt::format("range {} {}us {}us thread={} depth={}", name, begin, m_now - begin, m_thread, depth));
    }

    /// The calling thread waits while this one runs `body`.
    void onThread(int thread, const auto& body)
    {
        const int caller = std::exchange(m_thread, thread);
        body();
        m_thread = caller;
    }

    /// Has a stream and stream 7 wait for each other's earlier work.
    void makeBlocking(int stream)
    {
        add(fmt::format("blocking {}", stream));
        m_blocking.push_back(stream);
    }

    void limitQueue(std::size_t launches) { m_queueSize = launches; }
    void add(const std::string& line) { m_text += line + '\n'; }

    std::int64_t gpuEnd() const
    {
        std::int64_t end = 0;
        for (const auto& entry : m_busyUntil)
            end = std::max(end, entry.second);
        return end;
    }

    const std::string& text() const { return m_text; }
    RunPtr run() const { return runFromText(m_text); }

private:
    static constexpr std::int64_t callTime = 3;
    static constexpr std::int64_t latency = 6;
    static constexpr std::int64_t gap = 1;

    std::string on(int stream) const { return m_hasDependencies ? fmt::format(" on={}", stream) : ""; }
    std::string awaits(int event) { return m_hasDependencies ? fmt::format(" awaits={}", m_events[event].second) : ""; }

    /// Returns when it began to submit.
    std::int64_t call(const std::string& name, const std::string& options = "", std::int64_t blockedUntil = 0)
    {
        const std::int64_t begin = std::exchange(m_callBegin, -1);
        const std::int64_t start = begin < 0 ? m_now : begin;
        const std::int64_t submitted = m_now;
        m_now = std::max(m_now, blockedUntil) + callTime;
        ++m_calls;
        if (m_hasDependencies || (name != "cudaEventRecord" && name != "cudaStreamWaitEvent"))
            add(fmt::format("call {} {}us {}us thread={} corr={} {}", name, start, m_now - start, m_thread, m_calls,
                            options));
        return submitted;
    }

    void waitForRoom()
    {
        for (; m_queued.size() >= m_queueSize; m_queued.pop_front()) {
            if (m_queued.front() <= m_now)
                continue;
            add(fmt::format("range full {}us {}us thread={} full", m_now, m_queued.front() - m_now, m_thread));
            m_callBegin = std::exchange(m_now, m_queued.front());
        }
    }

    std::int64_t enqueue(int stream, std::int64_t us, std::int64_t earliest)
    {
        std::int64_t ready = m_busyUntil[stream];
        for (const int other : m_blocking)
            ready = std::max(ready, stream == 7 ? m_busyUntil[other] : stream == other ? m_busyUntil[7] : 0);
        const std::int64_t start = std::max(earliest, ready + gap);
        m_busyUntil[stream] = start + us;
        return start;
    }

    std::string m_text;
    bool m_hasDependencies;
    int m_thread;
    int m_calls = 0;
    int m_depth = 0;
    std::int64_t m_now = 0;
    std::int64_t m_callBegin = -1; ///< Of a call that is waiting for room.
    std::map<int, std::int64_t> m_busyUntil;
    std::map<int, std::pair<std::int64_t, int>> m_events;
    std::vector<int> m_blocking;
    std::deque<std::int64_t> m_queued;
    std::size_t m_queueSize = SIZE_MAX;
};

} // namespace wg::test
