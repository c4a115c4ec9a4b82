#include "core/load/load_options.h"

#include "core/base/text.h"

#include <charconv>
#include <cmath>
#include <fstream>
#include <sys/resource.h>

namespace wg {
namespace {

std::optional<TimeNs> parseSeconds(std::string_view text, TimeNs ifEmpty)
{
    constexpr double maxSeconds = 1e8;
    if (text.empty())
        return ifEmpty;
    double seconds = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), seconds);
    if (error != std::errc() || end != text.end() || !(seconds >= 0 && seconds <= maxSeconds))
        return std::nullopt;
    return std::llround(seconds * second);
}

/// The number after `label` at the start of a line of a kernel file.
std::optional<std::uint64_t> numberIn(const std::string& path, std::string_view label = {})
{
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        if (!line.starts_with(label))
            continue;
        const std::string_view rest = trim(std::string_view(line).substr(label.size()));
        if (std::uint64_t value = 0; std::from_chars(rest.begin(), rest.end(), value).ec == std::errc())
            return value;
    }
    return std::nullopt;
}

std::uint64_t roomUnder(std::optional<std::uint64_t> limit, std::optional<std::uint64_t> used)
{
    return limit ? *limit - std::min(*limit, used.value_or(0)) : UINT64_MAX;
}

std::uint64_t roomInControlGroups()
{
    const std::string old = "/sys/fs/cgroup/memory/memory.";
    std::uint64_t room = roomUnder(numberIn(old + "limit_in_bytes"), numberIn(old + "stat", "total_rss "));
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        if (!line.starts_with("0::/"))
            continue;
        // A limit can be on any group above this one. Cached files give way, so only anonymous memory counts.
        for (std::string group = line.substr(3) + '/'; !group.empty();) {
            group.erase(group.rfind('/'));
            const std::string files = "/sys/fs/cgroup" + group + "/memory.";
            room = std::min(room, roomUnder(numberIn(files + "max"), numberIn(files + "stat", "anon ")));
        }
    }
    return room;
}

} // namespace

Result<TimeRange> parseTimeRange(std::string_view text)
{
    if (const std::size_t colon = text.find(':'); colon != std::string_view::npos) {
        const auto begin = parseSeconds(text.substr(0, colon), TimeRange::all().begin);
        const auto end = parseSeconds(text.substr(colon + 1), TimeRange::all().end);
        if (begin && end && std::max<TimeNs>(*begin, 0) < *end)
            return TimeRange{*begin, *end};
    }
    return Error{"a time range is BEGIN:END in seconds with BEGIN before END, such as 10:12.5, not \"" +
                 printable(text) + '"'};
}

std::uint64_t freeMemoryBytes()
{
    constexpr std::uint64_t kibibyte = 1024;
    std::uint64_t room = roomInControlGroups();
    if (const auto available = numberIn("/proc/meminfo", "MemAvailable:"))
        room = std::min(room, *available * kibibyte);
    for (const auto& [resource, label] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
        if (rlimit limit{}; getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            room =
                std::min(room, roomUnder(limit.rlim_cur, numberIn("/proc/self/status", label).value_or(0) * kibibyte));
    }
    return room;
}

} // namespace wg
