#pragma once

#include "core/base/system/background_thread.h"
#include "core/base/system/file.h"
#include "core/format/run_records.h"

#include <atomic>
#include <deque>
#include <memory>
#include <optional>

namespace wg {

/// Sends chunks to the recorder without making the program wait for it, except after a failed allocation. When the
/// queue is full, events are dropped and counted; definitions, which are few and which later events need, are kept.
/// When the recorder is gone, everything is dropped.
class SocketSender final : public ChunkSink {
public:
    static Result<std::unique_ptr<SocketSender>> connect(const std::string& path);

    void write(Chunk chunk) override;
    bool isConnected() const { return m_connected; }

    /// Whether events would be dropped now. A caller can then save defining names for them, and count them itself.
    bool isFull() const;
    void countLost(TimeRange range, std::uint64_t count);

    /// Sends what is queued. If the recorder takes nothing for `patienceNs`, it leaves the rest in a file for it.
    void finish(DurationNs patienceNs, const std::string& unsentPath);

    /// In a forked child: lets go of the parent's connection, and touches nothing else.
    void closeAfterFork();

private:
    explicit SocketSender(UniqueFd socket);
    void enqueue(const Chunk& chunk);
    std::optional<std::string> nextFrame();
    void sendQueued(DurationNs patienceNs);

    /// A program that closes all descriptors, as a daemon does, may have a file of its own under our number.
    bool ownsSocket() const;

    UniqueFd m_socket;
    const std::uint64_t m_identity;
    std::atomic<bool> m_connected = true;
    std::atomic<bool> m_hasWaitedInVain = false;
    std::mutex m_mutex;
    std::deque<std::string> m_frames;
    std::atomic<std::size_t> m_queuedBytes = 0;
    LossRecord m_loss{.cause = LossCause::SlowReader};

    std::mutex m_sendMutex; ///< Guards the next two.
    std::string m_sending;  ///< The frame in progress, and how much of it has gone.
    std::size_t m_sent = 0;
    std::optional<BackgroundThread> m_thread;
};

} // namespace wg
