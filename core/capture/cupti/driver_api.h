#pragma once

#include "core/base/result.h"
#include "core/format/run_records.h"

#include <cuda.h>

namespace wg {

/// The few functions of the CUDA driver that we call, from libcuda.so.1 at run time.
struct Driver {
    CUresult (*init)(unsigned flags) = nullptr;
    CUresult (*getVersion)(int* version) = nullptr;
    CUresult (*getErrorName)(CUresult result, const char** name) = nullptr;
    CUresult (*deviceGetCount)(int* count) = nullptr;
    CUresult (*deviceGetName)(char* name, int size, CUdevice device) = nullptr;
    CUresult (*cardGetUuid)(CUuuid* uuid, CUdevice device) = nullptr;
    CUresult (*deviceGetUuid)(CUuuid* uuid, CUdevice device) = nullptr; ///< Under MIG, that of the slice.
    CUresult (*deviceGetAttribute)(int* value, CUdevice_attribute attribute, CUdevice device) = nullptr;
    CUresult (*deviceTotalMem)(std::size_t* bytes, CUdevice device) = nullptr;
    CUresult (*primaryCtxRetain)(CUcontext* context, CUdevice device) = nullptr;
    CUresult (*primaryCtxRelease)(CUdevice device) = nullptr;
    CUresult (*primaryCtxGetState)(CUdevice device, unsigned* flags, int* active) = nullptr;
    CUresult (*ctxSetCurrent)(CUcontext context) = nullptr;
    CUresult (*ctxGetCurrent)(CUcontext* context) = nullptr;
    CUresult (*ctxSynchronize)() = nullptr;
    CUresult (*memGetInfo)(std::size_t* free, std::size_t* total) = nullptr;
    CUresult (*memGetAddressRange)(CUdeviceptr* base, std::size_t* bytes, CUdeviceptr address) = nullptr;
    CUresult (*eventCreate)(CUevent* event, unsigned flags) = nullptr;
    CUresult (*eventDestroy)(CUevent event) = nullptr;
    CUresult (*eventRecord)(CUevent event, CUstream stream) = nullptr;
    CUresult (*eventQuery)(CUevent event) = nullptr;
    CUresult (*profilerStart)() = nullptr;
    CUresult (*profilerStop)() = nullptr;

    // Null where the driver lacks them. The first form of cuGraphGetEdges refuses a graph with programmatic edges.
    CUresult (*graphGetNodes)(CUgraph graph, CUgraphNode* nodes, std::size_t* count) = nullptr;
    CUresult (*graphGetEdges)(CUgraph graph, CUgraphNode* from, CUgraphNode* to, std::size_t* count) = nullptr;
    CUresult (*graphGetEdgesWithData)(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* data,
                                      std::size_t* count) = nullptr;
    CUresult (*graphNodeGetType)(CUgraphNode node, CUgraphNodeType* type) = nullptr;
    CUresult (*ctxRecordEvent)(CUcontext context, CUevent event) = nullptr;
    CUresult (*funcGetParamInfo)(CUfunction function, std::size_t index, std::size_t* offset,
                                 std::size_t* size) = nullptr;
    CUresult (*kernelGetParamInfo)(CUfunction kernel, std::size_t index, std::size_t* offset,
                                   std::size_t* size) = nullptr;

    static Result<Driver> load();

    /// 13000 for a driver that runs CUDA 13.0.
    std::uint32_t version() const;

    /// Those with a primary context, which is the runtime's and every framework's.
    std::vector<CUdevice> devicesInUse() const;

    /// Needs no context, so it is safe while one is being created.
    DeviceRecord describeDevice(std::uint32_t ordinal) const;
};

} // namespace wg
