#include "core/export/folded.h"

#include "core/base/text.h"

namespace wg {

std::string foldedText(const Flame& flame)
{
    std::vector<std::string> lines;
    for (std::uint32_t i = 1; i < flame.nodes.size(); ++i) {
        DurationNs ownNs = flame.nodes[i].totalNs;
        for (const std::uint32_t child : flame.nodes[i].children)
            ownNs -= std::min(ownNs, flame.nodes[child].totalNs);
        if (ownNs == 0)
            continue;
        std::vector<std::string> path = flame.pathOf(i);
        for (std::string& label : path) {
            label = printable(label);
            std::ranges::replace(label, ';', ',');
        }
        lines.push_back(join(path, ";") + ' ' + std::to_string(ownNs) + '\n');
    }
    std::ranges::sort(lines);
    return join(lines, "");
}

} // namespace wg
