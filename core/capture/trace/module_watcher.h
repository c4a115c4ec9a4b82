#pragma once

#include "core/capture/context/collect_context.h"

#include <map>
#include <set>

namespace wg {

/// Saves each loaded cubin for the recorder, and tells apart kernels that share a name.
///
/// A kernel's activity record does not name its code. For most kernels the recorder finds it by name. But JIT
/// compilers (Triton, NVRTC) load many variants under one name, so their modules and functions are followed here. Once
/// a name has two variants, each launch is noted with the cubin of its function; until then launches pay nothing.
class ModuleWatcher {
public:
    /// With an empty `cubinFolder` no cubin is saved.
    ModuleWatcher(CollectContext& context, std::string cubinFolder);

    /// The first cubin from which the program took a function of this name, or 0.
    std::uint64_t cubinOf(std::string_view name) const;

private:
    void moduleLoaded(const CUpti_ModuleResourceData& module);
    void loadCall(const CUpti_CallbackData& call);
    void getFunctionCall(const CUpti_CallbackData& call);

    CollectContext& m_context;
    const std::string m_cubinFolder;
    mutable std::mutex m_mutex;
    std::set<std::uint64_t> m_saved;
    std::map<CUmodule, std::uint64_t> m_modules;
    std::map<std::string, std::uint64_t, std::less<>> m_firstCubins;
    std::map<CUfunction, std::uint64_t> m_laterVariants;
};

} // namespace wg
