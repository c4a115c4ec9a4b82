#include "ui/hotspots/stall_text.h"

#include "core/analysis/hotspots/stall_reasons.h"
#include "core/base/units.h"
#include "ui/kit/theme/text.h"

namespace wg::ui {

QString sideTitle(Side side)
{
    return side == Side::Waits ? "Waits here" : "Caused here";
}

QString sideMeaning(Side side)
{
    return side == Side::Waits
               ? "Samples where they were taken: on the instruction that a warp was waiting to issue."
               : "Samples moved to their cause: a wait for a load counts for the load. This is the place to change.";
}

QString shareWithMargin(const Estimate& estimate)
{
    const double points = std::max(100 * estimate.margin, 0.1);
    return toQt(formatPercent(estimate.ofFunction)) + " ± " + QString::number(points, 'f', points < 9.95 ? 1 : 0);
}

QString describeStalls(const Run& run, const HotFunction& function, const StallCounts& stalls)
{
    constexpr std::size_t mostReasons = 5;
    if (stalls.samples == 0)
        return "no samples";
    QString text = QString("%1, %2 of them with nothing issued")
                       .arg(toQt(formatCounted(stalls.samples, "sample")), toQt(formatCount(stalls.notIssued)));
    for (const StallCounts::Count& count :
         std::span(stalls.byReason).first(std::min(stalls.byReason.size(), mostReasons))) {
        text += QString("\n%1  %2 (%3)")
                    .arg(toQt(formatPercent(estimate(function, count.samples).ofFunction)),
                         toQt(stallReason(run[count.reason]).title), toQt(run[count.reason]));
    }
    return text;
}

QString describeCounts(const InstructionCounts& counts)
{
    if (counts.executed == 0)
        return "Not executed";
    QString text =
        toQt(formatCount(counts.executed)) + " executed, by " +
        toQt(formatNumber(static_cast<double>(counts.threadsExecuted) / static_cast<double>(counts.executed))) +
        " threads each";
    if (counts.sectors > 0)
        text +=
            toQt('\n' + formatCounted(counts.sectors, "sector") + "; the ideal is " + formatCount(counts.idealSectors));
    if (counts.wavefronts > 0)
        text += toQt('\n' + formatCounted(counts.wavefronts, "wavefront") + "; the ideal is " +
                     formatCount(counts.idealWavefronts));
    return text;
}

QString describeCost(const Run& run, const Listing& listing, const Cost& cost)
{
    QString text = listing.function.counts ? "In one launch: " + describeCounts(cost.counts) + "\n\n" : "";
    if (listing.function.samples() == 0)
        return text;
    text += sideTitle(Side::Waits) + ": " + describeStalls(run, listing.function, cost.waits);
    if (listing.code->hasSass())
        text += "\n\n" + sideTitle(Side::Caused) + ": " + describeStalls(run, listing.function, cost.caused);
    return text;
}

QString formatOffset(std::uint32_t offset)
{
    return QString("0x%1").arg(offset, 4, 16, QChar('0'));
}

} // namespace wg::ui
