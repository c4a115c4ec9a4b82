#pragma once

#include "core/store/row.h"

namespace wg {

enum class LaneKind : std::uint8_t {
    Stream,       ///< The kernels and transfers of one stream.
    OtherStreams, ///< Those of the streams that graphs create, and of streams past the first few dozen.
    Calls,        ///< A thread's CUDA calls.
    Ranges,       ///< A thread's nested NVTX ranges and marks; row n is depth n.
    Spans,        ///< NVTX start/end ranges, by the thread that started them.
    Operators,    ///< A framework's operators, and the Python calls of an imported trace; row n is depth n.
    Setup,        ///< What the driver did inside a thread's calls: loading code, or waiting for room in the queue.
    HostSamples,  ///< Where a thread was, by timer.
    Migrations,   ///< Pages of managed memory that the driver moved. They keep a GPU busy, but belong to no launch.
    Modules,      ///< PyTorch's modules; row n is depth n.
    Mpi,          ///< A thread's MPI calls, and below them the requests that they start or complete.
    OpenMp,       ///< A thread's parallel regions, and below them its waits at barriers.
};

/// The events of one stream or thread. Events that overlap are in different rows; row 0 takes all that it can.
struct Lane {
    LaneKind kind{};
    ProcessId process;
    DeviceId device;          ///< For a GPU lane.
    std::uint32_t number = 0; ///< The stream's or the thread's id.
    std::vector<Row> rows;

    bool isGpu() const
    {
        return kind == LaneKind::Stream || kind == LaneKind::OtherStreams || kind == LaneKind::Migrations;
    }
};

} // namespace wg
