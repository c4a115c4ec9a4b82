#pragma once

#include "core/base/text.h"
#include "core/format/run_records.h"

// A run from one host names it in RunStartRecord::host. A job from several lists them there, each followed by a comma,
// and its processes are named NAME@HOST.

namespace wg {

inline bool spansHosts(const RunStartRecord& run)
{
    return run.host.ends_with(',');
}

inline std::vector<std::string> hostsOf(const RunStartRecord& run)
{
    std::vector<std::string> hosts = split(run.host, ',');
    std::erase(hosts, "");
    return hosts;
}

/// Empty if it is not known.
inline std::string hostOf(const RunStartRecord& run, const ProcessRecord& process)
{
    if (!spansHosts(run))
        return run.host;
    const std::size_t at = process.name.rfind('@');
    const std::string host = at == std::string::npos ? "" : process.name.substr(at + 1);
    return !host.empty() && contains(',' + run.host, ',' + host + ',') ? host : "";
}

} // namespace wg
