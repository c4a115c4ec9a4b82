#include "core/record/cpu/descendants.h"

#include "core/base/system/process.h"

namespace wg {

const std::set<int>& Descendants::update()
{
    const std::set<int> all = processIds();
    std::erase_if(m_descendants, [&](int pid) { return !all.contains(pid); });
    for (const int pid : all) {
        const auto status = m_allPids.contains(pid) ? std::nullopt : processStatus(pid);
        if (status && m_descendants.contains(status->parent))
            m_descendants.insert(pid);
    }
    m_allPids = all;
    return m_descendants;
}

} // namespace wg
