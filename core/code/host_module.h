#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace wg {

struct HostLocation {
    std::string function; ///< Demangled. Empty if the module does not name it.
    std::string file;
    std::uint32_t line = 0;
};

/// Names addresses in a host program or library, from its own symbols and debug information. It opens no other file
/// and uses no network. One thread at a time.
class HostModule {
public:
    /// A file that cannot be read names nothing.
    explicit HostModule(const std::string& path);
    HostModule(const HostModule&) = delete;
    HostModule& operator=(const HostModule&) = delete;
    ~HostModule();

    /// The function at `address`, then those that were inlined into it there, outermost first. Never empty.
    std::vector<HostLocation> locate(std::uint64_t address);

private:
    struct Tables;
    std::unique_ptr<Tables> m_tables;
};

} // namespace wg
