#include "core/format/call_kinds.h"

#include <array>

namespace wg {
namespace {

struct Family {
    std::string_view prefix;
    CallKind kind;
};

/// By the name after "cuda", "cu" or "hip". The first match wins.
constexpr auto families = std::to_array<Family>({
    {"LaunchKernel", CallKind::Launch},
    {"LaunchCooperativeKernel", CallKind::Launch},
    {"LaunchGrid", CallKind::Launch},
    {"ModuleLaunchKernel", CallKind::Launch},
    {"ExtModuleLaunchKernel", CallKind::Launch},
    {"ExtLaunchKernel", CallKind::Launch},
    {"GraphLaunch", CallKind::GraphLaunch},
    {"Memcpy", CallKind::Copy},
    {"MemPrefetch", CallKind::Copy},
    {"Memset", CallKind::Memset},
    {"DeviceSynchronize", CallKind::Sync},
    {"ThreadSynchronize", CallKind::Sync},
    {"CtxSynchronize", CallKind::Sync},
    {"ExecutionCtxSynchronize", CallKind::Sync},
    {"StreamSynchronize", CallKind::Sync},
    {"EventSynchronize", CallKind::Sync},
    {"EventRecord", CallKind::EventRecord},
    {"StreamWaitEvent", CallKind::StreamWait},
    {"LaunchHostFunc", CallKind::HostLaunch},
    {"StreamAddCallback", CallKind::HostLaunch},
    {"Malloc", CallKind::Allocate},
    {"HostAlloc", CallKind::Allocate},
    {"HostRegister", CallKind::Allocate},
    {"MemAlloc", CallKind::Allocate},
    {"MemHostAlloc", CallKind::Allocate},
    {"MemHostRegister", CallKind::Allocate},
    {"MemCreate", CallKind::Allocate},
    {"MemMap", CallKind::Allocate},
    {"Free", CallKind::Free},
    {"HostUnregister", CallKind::Free},
    {"MemFree", CallKind::Free},
    {"MemHostUnregister", CallKind::Free},
    {"MemRelease", CallKind::Free},
    {"MemUnmap", CallKind::Free},
    {"CtxCreate", CallKind::Setup},
    {"DevicePrimaryCtxRetain", CallKind::Setup},
    {"DeviceReset", CallKind::Setup},
    {"ModuleLoad", CallKind::Setup},
    {"LinkComplete", CallKind::Setup},
    {"GraphInstantiate", CallKind::Setup},
});

} // namespace

std::string_view plainCallName(std::string_view name)
{
    return name.substr(0, name.find('_', name.find_first_not_of('_')));
}

CallKind callKind(std::string_view name)
{
    for (const std::string_view api : {"cuda", "cu", "hip"}) {
        if (!name.starts_with(api))
            continue;
        for (const Family& family : families) {
            if (name.substr(api.size()).starts_with(family.prefix))
                return family.kind;
        }
    }
    return name == hostFunctionName ? CallKind::HostFunction : CallKind::Other;
}

} // namespace wg
