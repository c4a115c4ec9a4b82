#include "core/load/trace/call_arguments.h"

#include "core/load/json/json_numbers.h"

#include <algorithm>

namespace wg {

void CallArguments::note(const JsonEvent& call)
{
    if (call.bytes.empty() && call.grid[0] == 0)
        return;
    // These two take the grid in threads.
    const bool inThreads = call.name == "hipExtModuleLaunchKernel" || call.name == "hipHccModuleLaunchKernel";
    const auto blocks = [&](std::size_t axis) {
        const std::uint64_t size = inThreads ? std::max(call.block.at(axis), 1U) : 1;
        return static_cast<std::uint32_t>((call.grid.at(axis) + size - 1) / size);
    };
    const ShapeRecord shape{.gridX = blocks(0),
                            .gridY = blocks(1),
                            .gridZ = blocks(2),
                            .blockX = call.block[0],
                            .blockY = call.block[1],
                            .blockZ = call.block[2],
                            .dynamicSharedBytes = smallNumber(call.sharedBytes)};
    m_calls.push_back({smallNumber(call.correlation), shape.gridX != 0 ? m_trace.shapeId(shape) : 0,
                       static_cast<std::uint64_t>(std::max<std::int64_t>(scaledNumber(call.bytes).value_or(0), 0))});
}

void CallArguments::complete(TraceProcess& gpu)
{
    std::ranges::sort(m_calls, {}, &Call::correlation);
    const auto callOf = [&](const auto& work) {
        const auto call = std::ranges::lower_bound(m_calls, work.correlation, {}, &Call::correlation);
        return work.correlation != 0 && call != m_calls.end() && call->correlation == work.correlation ? *call : Call();
    };
    for (TransferRecord& transfer : gpu.transfers)
        transfer.bytes = transfer.bytes != 0 ? transfer.bytes : callOf(transfer).bytes;
    for (KernelRecord& kernel : gpu.kernels) {
        const std::uint32_t launched = callOf(kernel).shape;
        if (launched == 0 || m_trace.shapes[kernel.shape - 1].gridX != 0)
            continue;
        ShapeRecord shape = m_trace.shapes[launched - 1];
        shape.name = m_trace.shapes[kernel.shape - 1].name;
        kernel.shape = m_trace.shapeId(shape);
    }
    m_calls.clear();
}

} // namespace wg
