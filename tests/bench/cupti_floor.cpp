// An injection library that asks CUPTI for a trace of kernels and their launches, and throws it away. What it costs a
// program, in time and in memory, is CUPTI's own share of what any tracer costs. With CUPTI_FLOOR_SAMPLES set, it asks
// for PC samples too, as we do by default on an H100. With CUPTI_FLOOR_DETACH set, it detaches at the end of the
// first cudaDeviceSynchronize, which shows what no pause can take out.

#include <cupti.h>
#include <cupti_pcsampling.h>

#include <array>
#include <cstdint>
#include <cstdlib>

namespace {

void request(std::uint8_t** buffer, std::size_t* size, std::size_t* maxRecords)
{
    *size = std::size_t{512} << 10;
    *buffer = new std::uint8_t[*size];
    *maxRecords = 0;
}

void complete(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
              std::size_t /*used*/)
{
    delete[] buffer;
}

void require(CUptiResult result)
{
    if (result != CUPTI_SUCCESS)
        std::abort();
}

void sample(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data)
{
    CUcontext context = static_cast<const CUpti_ResourceData*>(data)->context;
    CUpti_PCSamplingEnableParams enable{.size = CUpti_PCSamplingEnableParamsSize, .ctx = context};
    require(cuptiPCSamplingEnable(&enable));

    static std::array<CUpti_PCSamplingStallReason, 256> stalls{};
    static CUpti_PCSamplingPCData pc{.size = sizeof pc, .stallReason = stalls.data()};
    static CUpti_PCSamplingData last{.size = sizeof last, .collectNumPcs = 1, .pPcData = &pc};
    std::array<CUpti_PCSamplingConfigurationInfo, 3> attributes{
        {{.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD},
         {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE},
         {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER}}};
    attributes[0].attributeData.samplingPeriodData = {16};
    attributes[1].attributeData.hardwareBufferSizeData = {std::size_t{64} << 20};
    attributes[2].attributeData.samplingDataBufferData = {&last};
    CUpti_PCSamplingConfigurationInfoParams configuration{.size = CUpti_PCSamplingConfigurationInfoParamsSize,
                                                          .ctx = context,
                                                          .numAttributes = attributes.size(),
                                                          .pPCSamplingConfigurationInfo = attributes.data()};
    require(cuptiPCSamplingSetConfigurationAttribute(&configuration));
}

void detach(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/, const void* data)
{
    if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_EXIT)
        return;
    require(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    require(cuptiFinalize());
}

void subscribeIf(const char* variable, CUpti_CallbackFunc function, CUpti_CallbackDomain domain, CUpti_CallbackId id)
{
    if (!std::getenv(variable)) // NOLINT(concurrency-mt-unsafe): nothing here changes the environment
        return;
    CUpti_SubscriberHandle subscriber = nullptr;
    require(cuptiSubscribe(&subscriber, function, nullptr));
    require(cuptiEnableCallback(1, subscriber, domain, id));
}

} // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks this name up.
extern "C" __attribute__((visibility("default"))) int InitializeInjection()
{
    cuptiActivityRegisterCallbacks(request, complete);
    cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000, 1);
    cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, 1);
    subscribeIf("CUPTI_FLOOR_SAMPLES", sample, CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    subscribeIf("CUPTI_FLOOR_DETACH", detach, CUPTI_CB_DOMAIN_RUNTIME_API,
                CUPTI_RUNTIME_TRACE_CBID_cudaDeviceSynchronize_v3020);
    return 1;
}
