#pragma once

#include "core/capture/frameworks/operator_log.h"
#include "core/capture/frameworks/torch_library.h"

namespace wg {

/// Where a thread is in the program.
struct CallSite {
    std::uint32_t stack = 0;
    ModulePath modules = nullptr;
};

/// Where the forward pass made each of autograd's nodes. A step with more nodes than the ring holds loses its first
/// ones. Any thread, without a lock: a node is made before it runs, so only other nodes can compete for its entry.
class ForwardSites {
public:
    /// The first site of a node stays, which is the innermost operator's.
    void keep(TorchLibrary::Node node, CallSite site)
    {
        Entry& entry = m_entries[keyOf(node) % entryCount];
        std::uint64_t former = entry.key;
        if (former == keyOf(node) || former == beingWritten || !entry.key.compare_exchange_strong(former, beingWritten))
            return;
        entry.stack.store(site.stack, std::memory_order_release);
        entry.modules.store(site.modules, std::memory_order_release);
        entry.key.store(keyOf(node), std::memory_order_release);
    }

    /// Empty if it is not known.
    CallSite find(TorchLibrary::Node node) const
    {
        const Entry& entry = m_entries[keyOf(node) % entryCount];
        const CallSite site{entry.stack, entry.modules};
        return entry.key == keyOf(node) ? site : CallSite();
    }

private:
    static constexpr std::size_t entryCount = std::size_t{1} << 17;
    static constexpr std::uint64_t beingWritten = UINT64_MAX;

    struct Entry {
        std::atomic<std::uint64_t> key = 0;
        std::atomic<std::uint32_t> stack = 0;
        std::atomic<ModulePath> modules = nullptr;
    };

    static std::uint64_t keyOf(TorchLibrary::Node node) { return (node.thread * 0x9E3779B97F4A7C15) + node.number; }

    std::vector<Entry> m_entries = std::vector<Entry>(entryCount);
};

} // namespace wg
