#pragma once

#include "core/capture/cupti/driver_api.h"

#include <map>

namespace wg {

/// The CUDA contexts of this process, for profiling that begins after the program has started CUDA.
class LiveContexts {
public:
    /// Initialises CUDA, which makes no context. Fails without a GPU.
    static Result<LiveContexts> open();

    const Driver& driver() const { return m_driver; }
    int deviceCount() const { return m_deviceCount; }

    /// The primary contexts in use, which are the runtime's and every framework's, and this thread's own.
    std::vector<CUcontext> list();

    /// Waits for all their work.
    Status synchronize();

    /// Pushes the current GPU's data out of its L2 cache, by filling a buffer of twice that size.
    Status flushL2();

private:
    Status check(CUresult result, const char* action) const;

    Driver m_driver;
    int m_deviceCount = 0;
    CUresult (*m_getDevice)(CUdevice*) = nullptr;
    CUresult (*m_allocate)(CUdeviceptr*, std::size_t) = nullptr;
    CUresult (*m_free)(CUdeviceptr) = nullptr;
    CUresult (*m_fill)(CUdeviceptr, unsigned char, std::size_t) = nullptr;
    std::map<CUdevice, CUcontext> m_primaries;
};

} // namespace wg
