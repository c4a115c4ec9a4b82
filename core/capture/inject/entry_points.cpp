#include "core/base/caught_exceptions.h"
#include "core/capture/inject/nvtx_hooks.h"
#include "core/capture/inject/session.h"

// NOLINTBEGIN(readability-identifier-naming): NVIDIA's libraries look these names up.

/// Called by the CUDA driver while it initialises, through CUDA_INJECTION64_PATH. Success is always reported, since
/// the program must run whether or not it can be profiled.
extern "C" __attribute__((visibility("default"))) int InitializeInjection()
{
    try {
        if (wg::Session* session = wg::Session::obtain())
            session->startCollecting();
    } catch (...) {
        wg::noteCaughtException("starting the trace");
    }
    return 1;
}

/// Called by each copy of NVTX on its first use, through NVTX_INJECTION64_PATH. After 0, its calls do nothing.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(wg::NvtxExportTableFunction exportTable)
{
    try {
        return wg::Session::obtain() && wg::installNvtxHooks(exportTable) ? 1 : 0;
    } catch (...) {
        wg::noteCaughtException("starting NVTX");
        return 0;
    }
}

/// Called likewise for each extension of NVTX that the program uses.
extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(const void* moduleInfo)
{
    return wg::installNvtxPayloadHooks(moduleInfo) ? 1 : 0;
}

// NOLINTEND(readability-identifier-naming)
