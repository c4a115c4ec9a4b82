#pragma once

#include "core/base/time.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace wg {

/// Which loaded code a function's name stands for. Any thread.
///
/// A cubin is identified by our own hash of its content. CUPTI's checksum, which is all that a PC sample carries
/// besides the name, can be the same for different cubins of equal size.
class CodeIndex {
public:
    struct Code {
        std::uint64_t cubin = 0;
        bool prints = false;
        bool launchesWork = false;
    };

    /// Returns the cubin's id. Reading the image takes about a millisecond for each 5 MB.
    std::uint64_t load(std::string_view image, std::uint64_t cuptiChecksum);
    void unload(std::string_view image);

    /// The program took this function from this cubin. Returns whether that is the first that has the name.
    bool take(std::string_view symbol, std::uint64_t cubin);

    /// In this cubin, or for 0 in the first that has the name. Empty if the name is not known.
    Code find(std::string_view symbol, std::uint64_t cubin = 0) const;

    /// In the first cubin that has the name and is still loaded.
    Code findLoaded(std::string_view symbol) const;

    /// For a launch: in this cubin, or for 0 as findLoaded().
    Code launch(std::string_view symbol, std::uint64_t cubin);

    /// Whether any cubin has had a `__managed__` variable.
    bool hasManagedVariables() const { return m_hasManagedVariables; }

    /// Nothing if several cubins with this checksum and name have run lately.
    std::optional<std::uint64_t> cubinOfSamples(std::string_view symbol, std::uint64_t cuptiChecksum) const;

private:
    struct Variant {
        Code code;
        TimeNs lastLaunchNs = 0;
    };

    Variant& variantOf(std::string_view symbol, std::uint64_t cubin);

    std::atomic<bool> m_hasManagedVariables = false;
    mutable std::mutex m_mutex;
    std::unordered_map<std::uint64_t, std::vector<Variant>> m_variants; ///< By the hash of the name, as they loaded.
    std::unordered_map<std::uint64_t, std::uint64_t> m_checksums;       ///< CUPTI's, by cubin.
    std::unordered_map<std::uint64_t, std::uint64_t> m_latestCubins;    ///< By CUPTI's checksum.
    std::unordered_set<std::uint64_t> m_unloaded;
};

} // namespace wg
