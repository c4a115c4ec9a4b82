#pragma once

#include <cstdint>

namespace wg {

using NvtxExportTableFunction = const void* (*)(std::uint32_t id);

/// Points one copy of NVTX (each library of the program has its own) at our session.
///
/// We take NVTX's calls ourselves instead of passing them to CUPTI. They can come before CUDA starts, when it is too
/// early to choose a CUPTI, and CUPTI would hold them back behind unfinished kernels.
bool installNvtxHooks(NvtxExportTableFunction exportTable);

/// The same for NVTX's extension for payloads, given its nvtxExtModuleInfo_t. False for any other extension.
bool installNvtxPayloadHooks(const void* moduleInfo);

} // namespace wg
