#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/cupti/launch_calls.h"

#include <map>
#include <set>

namespace wg {

/// Decides whether a launch can be replayed without harm to the program.
///
/// Between passes CUPTI restores all memory that the GPU can reach. That includes pinned and managed memory, so it
/// undoes what another thread has written there meanwhile, such as a data loader's next batch.
class ReplaySafety {
public:
    explicit ReplaySafety(CollectContext& context);

    /// The program ran before we came, so it may hold memory that we have not seen.
    void assumeSharedMemory() { m_mayHaveUnseenMemory = true; }

    /// Whether this kernel may wait for the program, as a look at it has shown.
    void setMayWait(CUfunction function, bool mayWait);

    /// Whether the kernel is given pinned memory, where it may wait for the host.
    bool mayWaitForHost(const LaunchCall& launch);

    /// Why the launch must not be replayed, or null. It leaves a notice of each hazard, also where the user's options
    /// overrule it. Call it while other threads are kept from allocating.
    const char* refusal(const LaunchCall& launch);

    /// How long a replay may wait for earlier work. It is short once some of that may be waiting for the host.
    DurationNs patienceNs() const;

private:
    struct Allocation {
        std::size_t bytes = 0;
        bool pinned = false;
        bool registered = false; ///< The program's own pages, which it may share with another process.
        CUcontext context = nullptr;
    };

    template <class Parameters>
    void track(std::string_view function, const auto& describe);
    bool hasOtherWriters();
    bool holdsPinnedPointer(const void* bytes, std::size_t size) const;
    bool holdsPinnedArgument(const LaunchCall& launch);
    const char* judgeFreeMemory();

    CollectContext& m_context;
    const bool m_forced;
    std::atomic<bool> m_mayHaveUnseenMemory = false;
    std::atomic<bool> m_mayWaitForHost = false; ///< Whether m_mayWait has any.
    std::mutex m_mutex;
    std::map<std::uintptr_t, Allocation> m_allocations;
    std::set<CUfunction> m_mayWait;
};

} // namespace wg
