#include "tests/standin/driver/driver.h"

#include <atomic>
#include <cstdio>
#include <map>
#include <sys/syscall.h>
#include <unistd.h>

namespace standin {
namespace {

std::atomic<Tool*> theTool = nullptr;
std::atomic<std::uint32_t> lastCorrelation = 0;
thread_local std::uint32_t openCorrelation = 0;

struct DriverNames {
#define NAMED(name) {CUPTI_DRIVER_TRACE_CBID_##name, #name}
    const std::map<CUpti_CallbackId, const char*> byId{NAMED(cuDevicePrimaryCtxRetain),
                                                       NAMED(cuCtxSetCurrent),
                                                       NAMED(cuCtxSynchronize),
                                                       NAMED(cuStreamSynchronize),
                                                       NAMED(cuStreamCreate),
                                                       NAMED(cuStreamWaitEvent),
                                                       NAMED(cuEventRecord),
                                                       NAMED(cuEventSynchronize),
                                                       NAMED(cuLaunchHostFunc),
                                                       NAMED(cuModuleLoad),
                                                       NAMED(cuModuleLoadData),
                                                       NAMED(cuModuleUnload),
                                                       NAMED(cuModuleGetFunction),
                                                       NAMED(cuLaunchKernel),
                                                       NAMED(cuLaunchKernelEx),
                                                       NAMED(cuLaunchCooperativeKernel),
                                                       NAMED(cuGraphLaunch),
                                                       NAMED(cuStreamBeginCapture_v2),
                                                       NAMED(cuStreamEndCapture),
                                                       NAMED(cuGraphInstantiateWithFlags),
                                                       NAMED(cuMemAlloc_v2),
                                                       NAMED(cuMemFree_v2),
                                                       NAMED(cuMemAllocAsync),
                                                       NAMED(cuMemFreeAsync),
                                                       NAMED(cuMemAllocHost_v2),
                                                       NAMED(cuMemFreeHost),
                                                       NAMED(cuMemAllocManaged),
                                                       NAMED(cuMemcpyHtoD_v2),
                                                       NAMED(cuMemcpyDtoH_v2),
                                                       NAMED(cuMemcpyDtoD_v2),
                                                       NAMED(cuMemsetD8_v2),
                                                       NAMED(cuProfilerStart),
                                                       NAMED(cuProfilerStop)};
#undef NAMED
};

} // namespace

void attach(Tool& tool)
{
    theTool = &tool;
}

void restartCorrelation()
{
    lastCorrelation = 0;
}

Tool* tool()
{
    return theTool;
}

std::mutex& driverMutex()
{
    return everlasting<std::mutex>();
}

const char* callName(CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (domain == CUPTI_CB_DOMAIN_RUNTIME_API)
        return id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000 ? "cudaLaunchKernel_v7000" : nullptr;
    const auto& names = everlasting<DriverNames>().byId;
    const auto found = names.find(id);
    return domain == CUPTI_CB_DOMAIN_DRIVER_API && found != names.end() ? found->second : nullptr;
}

void misuse(const std::string& what)
{
    std::fprintf(stderr, "stand-in: %s\n", what.c_str());
    _exit(70);
}

void notifyResource(CUpti_CallbackIdResource id, CUcontext context, void* descriptor)
{
    const CUpti_ResourceData data{.context = context, .resourceDescriptor = descriptor};
    if (Tool* attached = tool())
        attached->callback(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

ApiCall::ApiCall(CUpti_CallbackId id, const void* parameters, const char* symbol, CUpti_CallbackDomain domain)
    : m_domain(domain), m_id(id), m_nested(openCorrelation != 0)
{
    if (!m_nested)
        openCorrelation = ++lastCorrelation;
    CUcontext context = currentContext();
    m_data = {.callbackSite = CUPTI_API_ENTER,
              .functionName = callName(domain, id),
              .functionParams = parameters,
              .symbolName = symbol,
              .context = context,
              .contextUid = context ? context->device + 1 : 0,
              .correlationData = &m_correlationData,
              .correlationId = openCorrelation};
    m_startNs = nowNs();
    if (Tool* attached = tool())
        attached->callback(domain, id, &m_data);
}

CUresult ApiCall::end(CUresult result)
{
    if (Tool* attached = tool()) {
        m_data.callbackSite = CUPTI_API_EXIT;
        m_data.functionReturnValue = &result;
        attached->callback(m_domain, m_id, &m_data);
        m_data.functionReturnValue = nullptr;
        if (!m_nested)
            attached->callEnded(m_domain, {.cbid = m_id,
                                           .start = m_startNs,
                                           .end = nowNs(),
                                           .threadId = static_cast<std::uint32_t>(syscall(SYS_gettid)),
                                           .correlationId = correlation(),
                                           .returnValue = static_cast<std::uint32_t>(result)});
    }
    if (!m_nested)
        openCorrelation = 0;
    return result;
}

} // namespace standin

extern "C" CUresult cuProfilerStart()
{
    return standin::ApiCall(CUPTI_DRIVER_TRACE_CBID_cuProfilerStart).end();
}

extern "C" CUresult cuProfilerStop()
{
    return standin::ApiCall(CUPTI_DRIVER_TRACE_CBID_cuProfilerStop).end();
}
