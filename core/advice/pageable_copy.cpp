#include "core/advice/rules.h"
#include "core/analysis/type_sums.h"
#include "core/base/units.h"

#include <cmath>
#include <fmt/core.h>

namespace wg {
namespace {

/// What any copy costs, however small.
constexpr double copyLatencyNs = 2500;

struct Copies {
    double count = 0;
    double bytes = 0;
    double totalNs = 0;

    void add(const TypeSum& sum)
    {
        count += static_cast<double>(sum.count);
        bytes += static_cast<double>(sum.bytes);
        totalNs += static_cast<double>(sum.totalNs);
    }
    double bytesPerNs() const { return bytes / totalNs; }
};

/// What 16 lanes of the PCIe generation that came with this GPU deliver, in bytes a nanosecond.
double usualPinnedRate(const Device& device)
{
    if (device.computeMajor >= 9)
        return 50;
    return device.computeMajor == 8 ? 24 : 12;
}

TimeRange longestOf(const Run& run, const std::vector<bool>& isPageable)
{
    // Only the block with the longest such copy is read.
    const Block* block = nullptr;
    TypeTotal best;
    for (const Lane& lane : run.lanes) {
        for (const Row::Part& part :
             lane.isGpu() && !lane.rows.empty() ? lane.rows[0].parts() : std::span<const Row::Part>()) {
            for (const TypeTotal& total : part.block->totals()) {
                if (isPageable[total.type.index()] && total.maxNs > best.maxNs) {
                    best = total;
                    block = part.block.get();
                }
            }
        }
    }
    for (std::size_t i = 0; block && i < block->size(); ++i) {
        if (block->type(i) == best.type && block->durationNs(i) == best.maxNs)
            return block->event(i).range();
    }
    return run.span;
}

} // namespace

void findPageableCopies(const Evidence& evidence, std::vector<Finding>& findings)
{
    const Run& run = evidence.run;
    Copies pageable;
    Copies pinned;
    DeviceId device;
    const std::vector<TypeSum> sums = sumGpuWork(run, TimeRange::all());
    std::vector<bool> isPageable(sums.size());
    for (std::size_t i = 0; i < sums.size(); ++i) {
        const EventType& type = run.types[i];
        if (type.transfer != TransferKind::HostToDevice && type.transfer != TransferKind::DeviceToHost)
            continue;
        const MemoryKind host = type.transfer == TransferKind::HostToDevice ? type.from : type.to;
        if (host == MemoryKind::Pageable) {
            pageable.add(sums[i]);
            isPageable[i] = true;
            device = type.device;
        } else if (host == MemoryKind::Pinned) {
            pinned.add(sums[i]);
        }
    }
    if (pageable.totalNs <= 0)
        return;

    const bool measured = pinned.totalNs > 0 && pinned.bytes >= pinned.count * 0x1p20;
    const double pinnedRate = measured ? pinned.bytesPerNs() : usualPinnedRate(run[device]);
    const double savingNs = pageable.totalNs - pageable.bytes / pinnedRate - pageable.count * copyLatencyNs;
    if (savingNs <= 0)
        return;
    const std::string slow = formatQuantity(pageable.bytesPerNs() * 1e9, "B/s");
    const std::string fast = formatQuantity(pinnedRate * 1e9, "B/s");
    findings.push_back(
        {.rule = "pageable-copy",
         .title = "Copies from pageable memory run at " + slow,
         .evidence =
             fmt::format("{} moved {} in {}. The driver stages pageable memory through a buffer, and the call blocks "
                         "meanwhile. Pinned memory {} {}.",
                         formatCounted(static_cast<std::uint64_t>(pageable.count), "copy", "copies"),
                         formatBytes(pageable.bytes), formatDuration(pageable.totalNs),
                         measured ? "in this run reached" : "on this generation of GPU usually reaches", fast),
         .fix = evidence.isPyTorch
                    ? "Pin the host tensors (DataLoader(pin_memory=True), or tensor.pin_memory() once for a buffer "
                      "that is reused), and copy with .to(device, non_blocking=True)."
                    : "Allocate the host buffers with cudaMallocHost, or pin them once with cudaHostRegister, and "
                      "copy with cudaMemcpyAsync.",
         .savingNs = std::llround(savingNs / static_cast<double>(evidence.summary.gpus.size())),
         .bars = {{"Pageable", pageable.bytesPerNs() / pinnedRate, slow, true},
                  {measured ? "Pinned" : "Pinned (typical)", 1, fast}},
         .range = longestOf(run, isPageable)});
}

} // namespace wg
