#pragma once

#include "tests/standin/gpu.h"
#include "tests/standin/standin.h"

#include <cupti.h>

#include <deque>
#include <mutex>

struct CUgraphNode_st {
    standin::Work work;
    std::vector<CUgraphNode> after;
};

struct CUgraph_st {
    std::uint32_t id = 0;
    std::deque<CUgraphNode_st> nodes;
};

struct CUstream_st {
    std::uint32_t id = 0;
    std::uint64_t busyUntilNs = 0;
    CUgraph capture = nullptr;
    bool captureBroken = false;
    std::vector<CUgraphNode> captureEnds; ///< What the next captured node will wait for.
    bool blocking = false;
    std::uint32_t greenSms = 0;
};

/// A recorded event is the state of its stream at that moment.
struct CUevent_st {
    CUstream_st stream;
};

namespace standin {

/// Guards every context, stream and module.
std::mutex& driverMutex();

/// Null while no CUPTI is attached.
Tool* tool();

/// Null before cuInit, on a thread that has set none, and in a child forked after cuInit.
CUcontext currentContext();

void notifyResource(CUpti_CallbackIdResource id, CUcontext context, void* descriptor = nullptr);

/// One call of the runtime or driver: fires the entry and exit callbacks, and reports the call. A call inside another
/// shares its correlation id and has no activity record.
class ApiCall {
public:
    explicit ApiCall(CUpti_CallbackId id, const void* parameters = nullptr, const char* symbol = nullptr,
                     CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_DRIVER_API);
    CUresult end(CUresult result = CUDA_SUCCESS);
    std::uint32_t correlation() const { return m_data.correlationId; }

private:
    CUpti_CallbackDomain m_domain;
    CUpti_CallbackId m_id;
    bool m_nested;
    std::uint64_t m_startNs = 0;
    std::uint64_t m_correlationData = 0;
    CUpti_CallbackData m_data{};
};

/// The stream behind a handle, which may name the default stream. Needs the driver's lock.
CUstream_st& resolve(CUstream stream);

/// Every stream that cuStreamCreate has made. Needs the driver's lock.
std::deque<CUstream_st>& createdStreams();

void waitUntil(std::uint64_t timeNs);

/// Queues the work on the stream, or adds it to the graph that the stream is capturing.
CUresult submit(Work work, CUstream stream, const ApiCall& call);

/// Returns once the stream's work is finished.
CUresult finish(CUstream stream);

} // namespace standin
