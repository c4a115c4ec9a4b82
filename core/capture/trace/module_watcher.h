#pragma once

#include "core/capture/context/collect_context.h"
#include "core/capture/cupti/launch_calls.h"

#include <map>
#include <set>

namespace wg {

/// Indexes each loaded cubin and saves it for the recorder, and notes what a kernel's activity record would get wrong.
///
/// A record does not name its code, which is usually found by name. But JIT compilers (Triton, NVRTC) load many
/// variants under one name. And once a module has been unloaded, a record can carry the name of one of its kernels.
/// From then on, in either case, each launch is noted; until then launches pay nothing.
class ModuleWatcher {
public:
    /// With an empty `cubinFolder` no cubin is saved.
    ModuleWatcher(CollectContext& context, std::string cubinFolder);

    /// Launches are noted only while they are traced, so that they cost nothing in a long pause.
    void setTraced(bool traced);

private:
    void noteLaunches();
    void moduleLoaded(const CUpti_ModuleResourceData& module);
    void launching(const LaunchCall& launch);
    void loadCall(const CUpti_CallbackData& call);
    void getFunctionCall(const CUpti_CallbackData& call);

    CollectContext& m_context;
    const std::string m_cubinFolder;
    CallbackSwitch m_launches{m_context.subscription};
    std::atomic<bool> m_notesLaunches = false;
    std::atomic<bool> m_isTraced = false;
    std::atomic<bool> m_hasUnloaded = false;
    std::mutex m_mutex;
    std::set<std::uint64_t> m_saved;
    std::map<CUmodule, std::uint64_t> m_modules;
    std::map<CUfunction, std::uint64_t> m_laterVariants;
};

} // namespace wg
