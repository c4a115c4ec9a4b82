#pragma once

#include "tests/standin/switches.h"

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <array>
#include <atomic>
#include <vector>

// What the stand-in driver tells the stand-in CUPTI. No work is computed: each piece only takes its place on a stream,
// and counts as finished once the wall clock has passed its end.

struct CUctx_st {
    std::uint32_t device = 0;
    bool alive = false;
    std::atomic<std::uint64_t> busyUntilNs = 0; ///< CUPTI reads it without the driver's lock.
};

struct CUmod_st {
    std::string image;
};

struct CUfunc_st {
    std::string name;
    std::uint64_t cubin = 0;
    std::uint32_t index = 0;
    CUmodule module = nullptr;
    const char* staleName = nullptr; ///< That of an unloaded function, whose place this one has taken.
};

namespace standin {

/// A kernel, copy, memset or migration, or a whole graph.
struct Work {
    CUpti_ActivityKind kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    std::uint64_t durationNs = 0;

    CUfunction function = nullptr;
    std::array<unsigned, 3> grid{};
    std::array<unsigned, 3> block{};
    unsigned sharedBytes = 0;
    bool cooperative = false;

    std::uint64_t bytes = 0;
    CUpti_ActivityMemcpyKind direction = CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN;
    bool pinned = false;

    CUcontext context = nullptr;
    std::uint32_t stream = 0;
    std::uint32_t greenSms = 0;
    std::uint32_t graph = 0;
    std::uint64_t graphNode = 0;
    std::uint32_t correlation = 0;
    std::uint64_t startNs = 0;

    std::uint64_t endNs() const { return startNs + durationNs; }
};

/// The driver's side of CUPTI. The driver holds no lock while it calls these.
class Tool {
public:
    virtual void callback(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) = 0;
    virtual void callEnded(CUpti_CallbackDomain domain, CUpti_ActivityAPI call) = 0;
    virtual void submitted(const Work& work) = 0;

protected:
    ~Tool() = default;
};

void attach(Tool& tool);

/// Correlation ids begin at 1 again.
void restartCorrelation();

bool hasContext();
std::uint32_t streamIdOf(CUstream stream);

/// Null for a function that the stand-in lacks.
const char* callName(CUpti_CallbackDomain domain, CUpti_CallbackId id);

/// Like CUPTI's, it can be the same for different cubins: here for all of one size.
std::uint64_t checksum(std::string_view cubin);

/// Ends the process for what would hang or corrupt it on a real GPU, so that a test fails at once and says why.
[[noreturn]] void misuse(const std::string& what);

} // namespace standin
