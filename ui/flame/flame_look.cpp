#include "ui/flame/flame_look.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {
namespace {

QColor pale(const QColor& color)
{
    return mix(color, theme().surface, theme().dark ? 0.45 : 0.5);
}

QColor frameColor(FrameRole role)
{
    switch (role) {
    case FrameRole::Own:
        return pale(theme().accent);
    case FrameRole::Autograd:
        return pale(seriesColor(2));
    case FrameRole::Module:
        return pale(seriesColor(4));
    case FrameRole::Library:
        return mix(theme().calls, theme().surface, 0.58);
    default:
        return theme().grid;
    }
}

} // namespace

QColor flameColor(const FlameItem& item)
{
    switch (item.kind) {
    case FlameKind::Frame:
        return frameColor(item.role);
    case FlameKind::Range:
        return pale(kernelColor(item.label));
    case FlameKind::Kernel:
        return kernelColor(item.label);
    case FlameKind::Transfer:
        return item.label == "Memset" ? theme().memsets : theme().copies;
    default:
        return theme().border;
    }
}

QString flameKindName(const FlameItem& item)
{
    constexpr std::array roles{"Your code", "Autograd", "Module", "Library", "Plumbing", "CUDA call"};
    constexpr std::array kinds{"Total", "", "Range", "Kernel", "Transfer", "Not attributed", "Blocked"};
    return item.kind == FlameKind::Frame ? roles.at(static_cast<std::size_t>(item.role))
                                         : kinds.at(static_cast<std::size_t>(item.kind));
}

QString flameParticulars(const Run& run, const Flame& flame, std::uint32_t node)
{
    const FlameItem& item = flame.itemOf(node);
    std::vector<std::string> lines;
    if (item.kind == FlameKind::Kernel) {
        lines.push_back(run[run[run[flame.nodes[node].example.type].kernel].name]);
    } else if (item.kind == FlameKind::Frame) {
        const FrameRecord& frame = run[item.frame];
        if (!frame.file.empty())
            lines.push_back(frame.file + (frame.line != 0 ? ':' + std::to_string(frame.line) : ""));
        if (frame.kind == FrameKind::Native)
            lines.insert(lines.end(), {frame.module, frame.function});
    }
    std::erase_if(lines, [&](const std::string& line) { return line.empty() || line == item.label; });
    return toQt(join(lines, "\n"));
}

QString flameFigures(const Flame& flame, std::uint32_t node)
{
    if (flame.isOfBytes)
        return toQt(formatBytes(static_cast<double>(flame.nodes[node].totalNs)) + ", " +
                    formatPercent(flame.share(node)) + " of what is allocated");
    return toQt(formatDuration(static_cast<double>(flame.nodes[node].totalNs)) + ", " +
                formatPercent(flame.share(node)) +
                (flame.isOfHost ? " of this host time"
                                : " of GPU time, in " + formatCounted(flame.nodes[node].count, "launch", "launches")));
}

} // namespace wg::ui
