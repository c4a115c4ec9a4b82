#pragma once

#include <cstdint>
#include <string_view>

namespace wg {

enum class CallKind : std::uint8_t {
    Other,
    Launch,
    GraphLaunch,
    Copy,
    Memset,
    Sync,
    Allocate,
    Free,
    Setup,
    EventRecord,
    StreamWait,  ///< Makes a stream wait for an event. The host goes on.
    HostLaunch,  ///< Puts a host function on a stream.
    HostFunction ///< That function running, on a thread of the driver's. It shares its launch's correlation id.
};

/// The name of every call of kind HostFunction.
constexpr std::string_view hostFunctionName = "Host function";

/// A CUDA function's name without the version and per-thread-stream suffixes that CUPTI appends.
std::string_view plainCallName(std::string_view name);

/// What a CUDA runtime or driver function (or its HIP twin) does. Calls of kind Other are not traced.
CallKind callKind(std::string_view name);

/// Whether calls of this kind put work on the GPU.
constexpr bool submitsWork(CallKind kind)
{
    return kind == CallKind::Launch || kind == CallKind::GraphLaunch || kind == CallKind::Copy ||
           kind == CallKind::Memset;
}

/// Whether calls of this kind only put work in order.
constexpr bool ordersWork(CallKind kind)
{
    return kind == CallKind::EventRecord || kind == CallKind::StreamWait;
}

} // namespace wg
