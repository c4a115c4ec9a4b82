#include "core/load/trace/transfer_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <strings.h>

namespace wg {
namespace {

struct Direction {
    std::string_view word;
    TransferKind kind;
};

/// The first word of a kind is the one that we write. A is a CUDA array, which is device memory.
constexpr auto directions = std::to_array<Direction>({
    {"HtoD", TransferKind::HostToDevice},
    {"H2D", TransferKind::HostToDevice},
    {"HtoA", TransferKind::HostToDevice},
    {"DtoH", TransferKind::DeviceToHost},
    {"D2H", TransferKind::DeviceToHost},
    {"AtoH", TransferKind::DeviceToHost},
    {"DtoD", TransferKind::DeviceToDevice},
    {"D2D", TransferKind::DeviceToDevice},
    {"AtoA", TransferKind::DeviceToDevice},
    {"AtoD", TransferKind::DeviceToDevice},
    {"DtoA", TransferKind::DeviceToDevice},
    {"HtoH", TransferKind::HostToHost},
    {"H2H", TransferKind::HostToHost},
    {"PtoP", TransferKind::Peer},
    {"P2P", TransferKind::Peer},
    {"Memset", TransferKind::Memset},
    // Early PyTorch on ROCm has the number of the hipMemcpyKind.
    {"Memcpy 1 (", TransferKind::HostToDevice},
    {"Memcpy 2 (", TransferKind::DeviceToHost},
    {"Memcpy 3 (", TransferKind::DeviceToDevice},
});

/// By MemoryKind.
constexpr std::array<std::string_view, 5> memories{"Unknown", "Pageable", "Pinned", "Device", "Managed"};

} // namespace

MemoryKind memoryKindNamed(std::string_view word)
{
    const auto found = std::ranges::find_if(memories, [&](std::string_view memory) {
        // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both have that many characters
        return word.size() >= memory.size() && strncasecmp(word.data(), memory.data(), memory.size()) == 0;
    });
    return found == memories.end() ? MemoryKind::Unknown : static_cast<MemoryKind>(found - memories.begin());
}

void readCopyName(std::string_view name, TransferRecord& copy)
{
    const auto direction = std::ranges::find_if(directions, [&](const Direction& d) { return contains(name, d.word); });
    copy.kind = direction != directions.end() ? direction->kind : TransferKind::Unknown;
    const std::size_t bracket = name.find('(');
    const std::size_t arrow = name.find("-> ");
    if (bracket != std::string_view::npos && arrow != std::string_view::npos) {
        copy.from = memoryKindNamed(name.substr(bracket + 1));
        copy.to = memoryKindNamed(name.substr(arrow + 3));
    }
}

std::string_view transferKindName(TransferKind kind)
{
    const auto direction = std::ranges::find(directions, kind, &Direction::kind);
    return direction != directions.end() ? direction->word : "Unknown";
}

std::string_view memoryKindName(MemoryKind kind)
{
    return memories.at(static_cast<std::size_t>(kind));
}

std::string transferEventName(TransferKind kind, MemoryKind from, MemoryKind to)
{
    if (kind == TransferKind::Memset)
        return "Memset";
    std::string name = "Memcpy ";
    name.append(transferKindName(kind)).append(" (").append(memoryKindName(from));
    return name.append(" -> ").append(memoryKindName(to)) + ')';
}

} // namespace wg
