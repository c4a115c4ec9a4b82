#include "tests/standin/cupti/cupti.h"

#include <cupti_pcsampling.h>

#include <cstdio>
#include <map>
#include <mutex>
#include <pthread.h>
#include <span>
#include <thread>
#include <utility>

// A kernel yields a sample for each microsecond. Three in four are at `hotPc`, stalled for the reason that the kernel's
// name holds, or else "wait". The rest are at `issuingPc`, and "selected".

using namespace standin;

namespace {

constexpr std::uint64_t hotPc = 0x40;
constexpr std::uint64_t issuingPc = 0x10;
constexpr std::array reasons{"selected", "wait", "long_scoreboard", "short_scoreboard", "mio_throttle", "barrier"};

/// How much kernel time fits the buffer of a switched session.
constexpr std::uint64_t bufferNs = 150'000'000;

/// Counter 0 is not a stall reason. Then each reason has one counter of all samples and one of those not issued.
constexpr std::size_t counterCount = 1 + 2 * reasons.size();

struct Session {
    std::multimap<std::uint64_t, Work> runningUntil;
    std::map<CUfunction, std::uint64_t> sampledNs;
    CUpti_PCSamplingData* configured = nullptr;
    std::uint32_t periodLog2 = 9;
    bool switched = false;
    bool running = false;
    std::uint64_t undecodedNs = 0; ///< Of kernels since a switched session last stopped.
    std::uint64_t busyUntilNs = 0;
};

struct Sampling {
    std::mutex mutex;
    std::map<CUcontext, Session> sessions;
};

std::uint32_t stallCounterOf(const std::string& kernel)
{
    std::uint32_t reason = reasons.size() - 1;
    while (reason > 1 && kernel.find(reasons.at(reason)) == std::string::npos)
        --reason;
    return 1 + 2 * reason;
}

void addPc(CUpti_PCSamplingData& data, CUfunc_st& function, std::uint64_t offset,
           std::initializer_list<CUpti_PCSamplingStallReason> stalls)
{
    CUpti_PCSamplingPCData& pc = data.pPcData[data.totalNumPcs++];
    pc.cubinCrc = function.cubin;
    pc.pcOffset = offset;
    pc.functionIndex = function.index;
    pc.functionName = function.name.data();
    pc.stallReasonCount = stalls.size();
    std::copy(stalls.begin(), stalls.end(), pc.stallReason);
    data.totalSamples += stalls.begin()->samples;
}

void fill(Session& session, CUpti_PCSamplingData& data)
{
    auto& running = session.runningUntil;
    for (const std::uint64_t now = nowNs(); !running.empty() && running.begin()->first <= now;) {
        const Work kernel = running.extract(running.begin()).mapped();
        session.sampledNs[kernel.function] += kernel.durationNs;
    }
    data.totalNumPcs = 0;
    data.totalSamples = 0;
    while (!session.sampledNs.empty() && data.totalNumPcs + 2 <= data.collectNumPcs) {
        const auto sampled = session.sampledNs.extract(session.sampledNs.begin());
        const auto samples = static_cast<std::uint32_t>(sampled.mapped() / 1000);
        const std::uint32_t issued = samples / 4;
        const std::uint32_t stalled = samples - issued;
        const std::uint32_t counter = stallCounterOf(sampled.key()->name);
        addPc(data, *sampled.key(), hotPc, {{0, stalled}, {counter, stalled}, {counter + 1, stalled}});
        addPc(data, *sampled.key(), issuingPc, {{0, issued}, {1, issued}});
    }
    data.remainingNumPcs = 2 * session.sampledNs.size();
    data.droppedSamples = data.totalNumPcs > 0 && hasFault("dropped-samples") ? 100 : 0;
}

CUptiResult withSession(CUcontext context, const auto& action)
{
    auto& sampling = everlasting<Sampling>();
    const std::scoped_lock lock(sampling.mutex);
    const auto found = sampling.sessions.find(context);
    if (found == sampling.sessions.end())
        return CUPTI_ERROR_INVALID_OPERATION;
    action(found->second);
    return CUPTI_SUCCESS;
}

void awaitSampledWork(CUcontext context)
{
    std::uint64_t untilNs = 0;
    withSession(context, [&](const Session& session) { untilNs = session.busyUntilNs; });
    while (nowNs() < untilNs)
        std::this_thread::sleep_for(std::chrono::microseconds(100));
}

} // namespace

void standin::sampleKernel(const Work& kernel)
{
    withSession(kernel.context, [&](Session& session) {
        if (session.switched && !session.running)
            return;
        session.undecodedNs += session.switched ? kernel.durationNs : 0;
        session.busyUntilNs = std::max(session.busyUntilNs, kernel.endNs());
        if (session.undecodedNs <= bufferNs)
            session.runningUntil.emplace(kernel.endNs(), kernel);
    });
}

bool standin::isPcSampling(CUcontext context)
{
    auto& sampling = everlasting<Sampling>();
    const std::scoped_lock lock(sampling.mutex);
    return context ? sampling.sessions.contains(context) : !sampling.sessions.empty();
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* params)
{
    if (hasFault("busy"))
        misuse("PC sampling was started while another tool holds the counters");
    std::array<char, 16> thread{};
    pthread_getname_np(pthread_self(), thread.data(), thread.size());
    if (std::string_view(thread.data()).starts_with("warpglass-"))
        misuse("PC sampling was started from a timer, which can hang a program that launches");
    if (const CUptiResult access = counterAccess(); access != CUPTI_SUCCESS)
        return access;
    while (nowNs() < params->ctx->busyUntilNs) // The real one makes the next launch wait.
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    auto& sampling = everlasting<Sampling>();
    const std::scoped_lock lock(sampling.mutex);
    return sampling.sessions.try_emplace(params->ctx).second ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_OPERATION;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams* params)
{
    return withSession(params->ctx, [](Session& session) { session.running = true; });
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams* params)
{
    bool overflowed = false;
    awaitSampledWork(params->ctx);
    const CUptiResult result = withSession(params->ctx, [&](Session& session) {
        session.running = false;
        overflowed = std::exchange(session.undecodedNs, 0) > bufferNs;
    });
    return overflowed ? CUPTI_ERROR_OUT_OF_MEMORY : result;
}

/// What was not read yet goes to the buffer that was configured.
CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* params)
{
    awaitSampledWork(params->ctx);
    return withSession(params->ctx, [&](Session& session) {
        if (session.configured)
            fill(session, *session.configured);
        everlasting<Sampling>().sessions.erase(params->ctx);
    });
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* params)
{
    static bool overflows = hasFault("sample-overflow");
    auto& data = *static_cast<CUpti_PCSamplingData*>(params->pcSamplingData);
    bool overflowed = false;
    const CUptiResult result = withSession(params->ctx, [&](Session& session) {
        fill(session, data);
        overflowed = data.totalNumPcs > 0 && std::exchange(overflows, false);
    });
    return overflowed ? CUPTI_ERROR_OUT_OF_MEMORY : result;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* params)
{
    return withSession(params->ctx, [&](Session& session) {
        for (const auto& info : std::span(params->pPCSamplingConfigurationInfo, params->numAttributes)) {
            if (info.attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD)
                session.periodLog2 = info.attributeData.samplingPeriodData.samplingPeriod;
            if (info.attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL)
                session.switched = info.attributeData.enableStartStopControlData.enableStartStopControl != 0;
            if (info.attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
                session.configured =
                    static_cast<CUpti_PCSamplingData*>(info.attributeData.samplingDataBufferData.samplingDataBuffer);
        }
    });
}

CUptiResult cuptiPCSamplingGetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* params)
{
    return withSession(params->ctx, [&](const Session& session) {
        params->pPCSamplingConfigurationInfo->attributeData.samplingPeriodData.samplingPeriod = session.periodLog2;
    });
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* params)
{
    *params->numStallReasons = hasFault("absurd-count") ? SIZE_MAX : counterCount;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* params)
{
    for (std::uint32_t i = 0; i < std::min(params->numStallReasons, counterCount); ++i) {
        params->stallReasonIndex[i] = i;
        const std::string name = i == 0 ? "smsp__pcsamp_sample_count"
                                        : std::string("smsp__pcsamp_warps_issue_stalled_") + reasons.at((i - 1) / 2) +
                                              (i % 2 == 0 ? "_not_issued" : "");
        std::snprintf(params->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s", name.c_str());
    }
    return CUPTI_SUCCESS;
}
