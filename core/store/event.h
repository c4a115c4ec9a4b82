#pragma once

#include "core/base/id.h"
#include "core/base/time.h"
#include "core/format/call_kinds.h"
#include "core/format/event_records.h"

namespace wg {

using StringId = Id<struct StringTag>;
using TypeId = Id<struct TypeTag>;
using KernelId = Id<struct KernelTag>;
using ProcessId = Id<struct ProcessTag>;
using DeviceId = Id<struct DeviceTag>;
using LaneId = Id<struct LaneTag>;
using FunctionId = Id<struct FunctionTag>;
using ReasonId = Id<struct ReasonTag>;
using MetricId = Id<struct MetricTag>;
using FrameId = Id<struct FrameTag>;
using StackId = Id<struct StackTag>;
using ArgumentsId = Id<struct ArgumentsTag>;

enum class EventKind : std::uint8_t { Kernel, Transfer, Call, Range, HostSample };

/// All that is known of an event except its time. Most events repeat one of few types, so a type is stored once, and a
/// total for each type answers any question of the form "how much time by kernel, by stack, by call...".
struct EventType {
    EventKind kind{};
    StringId name; ///< The text for a label. For a kernel it is the short name.
    LaneId lane;
    StackId stack; ///< The host stack of the launch or sample, if stacks were collected.
    ArgumentsId arguments;

    // Kernels and transfers.
    DeviceId device;
    std::uint32_t stream = 0;
    bool inGraph = false;

    KernelId kernel;
    bool replayed = false; ///< A kernel whose duration is one pass of a counter replay, not a normal launch.
    TransferKind transfer{};
    MemoryKind from{};
    MemoryKind to{};
    CallKind call{};
    RangeKind range{};
    bool waiting = false; ///< A host sample in which the thread was blocked.
};

struct Event {
    TimeNs startNs = 0;
    DurationNs durationNs = 0;
    TypeId type;
    std::uint32_t correlation = 0; ///< Links a call to its GPU work within one process; 0 for none.
    std::uint64_t bytes = 0;       ///< Of a transfer or a communication. A call keeps awaitedCall() here.

    /// Of a range that communicates, or that is an OpenMP region: see RangeRecord.
    std::uint32_t sequence() const { return correlation; }

    /// Of a call that waits for an event: the correlation id of the call that recorded the event, or 0.
    std::uint32_t awaitedCall() const { return static_cast<std::uint32_t>(bytes); }
    TimeNs endNs() const { return startNs + durationNs; }
    TimeRange range() const { return {startNs, endNs()}; }
    bool operator==(const Event&) const = default;
};

} // namespace wg
