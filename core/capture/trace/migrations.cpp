#include "core/capture/trace/migrations.h"

#include <algorithm>

namespace wg {
namespace {

constexpr DurationNs longestJoinedGapNs = 20 * microsecond;

Status traceMigrations(const Cupti& cupti)
{
    constexpr const char* action = "tracing them";
    if (!cupti.cuptiActivityConfigureUnifiedMemoryCounter)
        return cupti.check(CUPTI_ERROR_NOT_SUPPORTED, action);
    std::vector<CUpti_ActivityUnifiedMemoryCounterConfig> counters;
    for (const auto kind : {CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD,
                            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH,
                            CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD})
        counters.push_back({CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_SCOPE_PROCESS_ALL_DEVICES, kind, 0, 1});
    WG_TRY(cupti.check(
        cupti.cuptiActivityConfigureUnifiedMemoryCounter(counters.data(), static_cast<std::uint32_t>(counters.size())),
        action));
    return cupti.check(cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER), action);
}

} // namespace

MigrationTrace::MigrationTrace(CollectContext& context) : m_context(context)
{
    context.subscription.onDriverCall("cuMemAllocManaged", [this](const CUpti_CallbackData& /*call*/) {
        if (const Status traced = start(); !traced)
            m_context.out.notice("migrations-unavailable",
                                 "The program uses managed memory, and its page migrations are missing, because " +
                                     traced.error().message + ". Their time counts as kernel time or as idle time.");
    });
}

Status MigrationTrace::start()
{
    m_hasStarted = true;
    std::call_once(m_tried, [this] { m_status = traceMigrations(m_context.cupti); });
    return m_status;
}

std::optional<TransferRecord> readMigration(const CUpti_ActivityUnifiedMemoryCounter2& counter)
{
    TransferRecord transfer{.bytes = counter.value,
                            .from = MemoryKind::Managed,
                            .to = MemoryKind::Managed,
                            .device = counter.dstId,
                            .migration = true};
    switch (counter.counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        transfer.kind = TransferKind::HostToDevice;
        return transfer;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        transfer.kind = TransferKind::DeviceToHost;
        transfer.device = counter.srcId;
        return transfer;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        transfer.kind = TransferKind::Peer;
        return transfer;
    default:
        return std::nullopt;
    }
}

std::vector<TransferRecord> joinMigrations(std::vector<TransferRecord> pieces)
{
    std::ranges::sort(pieces, {}, [](const TransferRecord& p) { return std::tuple(p.device, p.kind, p.startNs); });
    std::vector<TransferRecord> joined;
    for (const TransferRecord& piece : pieces) {
        TransferRecord* last = joined.empty() ? nullptr : &joined.back();
        if (!last || last->device != piece.device || last->kind != piece.kind ||
            piece.startNs > last->startNs + last->durationNs + longestJoinedGapNs) {
            joined.push_back(piece);
            continue;
        }
        last->durationNs = std::max(last->durationNs, piece.startNs + piece.durationNs - last->startNs);
        last->bytes += piece.bytes;
    }
    return joined;
}

} // namespace wg
