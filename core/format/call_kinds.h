#pragma once

#include <cstdint>
#include <string_view>

namespace wg {

enum class CallKind : std::uint8_t { Other, Launch, GraphLaunch, Copy, Memset, Sync, Allocate, Free, Setup };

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

} // namespace wg
