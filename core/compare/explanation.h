#pragma once

#include "core/analysis/counters/kernel_limits.h"
#include "core/analysis/hotspots/hotspots.h"
#include "core/compare/comparison.h"
#include "core/compare/line_pairs.h"

// What moved in a kernel. Counters and samples come from each side's first recording. They carry no verdict: `moved`
// only says that a difference is large enough to look at.

namespace wg {

/// Something known from the launch, such as the grid.
struct LaunchFact {
    std::string name;
    BothSides<std::string> text; ///< Empty where it is not known.
    bool moved = false;
};

struct PairedValue {
    std::string name;
    std::string title;
    std::string unit; ///< As formatQuantity() takes it.
    std::string description;
    BothSides<std::optional<double>> value; ///< Nothing where it was not measured.
    bool moved = false;
};

struct KernelExplanation {
    std::vector<LaunchFact> launch;
    std::vector<PairedValue> metrics; ///< Those that moved come first, by how far.
    std::vector<PairedValue> stalls;  ///< In percent of the kernel's samples, largest first.
    BothSides<std::uint64_t> samples;

    /// "grid 144 → 16384", for the most telling of all that moved.
    std::vector<std::string> whatMoved() const;
};

/// A kernel's place under the roofs on each side that measured it.
struct RooflineMove {
    const ComparedKernel* kernel = nullptr;
    BothSides<std::optional<Roofline::Point>> point;
};

/// Holds the analyses that all kernels share. The comparison must outlive it.
class Explainer {
public:
    explicit Explainer(const Comparison& comparison);

    KernelExplanation explain(const ComparedKernel& kernel) const;

    /// The code of the kernel's main variant. Null if it has neither samples nor counts on that side.
    const HotFunction* hotFunction(const ComparedKernel& kernel, std::size_t side) const;

    /// It disassembles the kernel on both sides.
    std::vector<LinePair> linesOf(const ComparedKernel& kernel, CodeLibrary& library,
                                  const std::atomic<bool>& cancelled = false) const;

    const std::optional<Roofline>& roofline(std::size_t side) const { return m_rooflines[side]; }
    std::vector<RooflineMove> rooflineMoves() const;

private:
    std::vector<PairedValue> pairMetrics(const ComparedKernel& kernel) const;
    void addStalls(const ComparedKernel& kernel, KernelExplanation& explanation) const;

    const Comparison& m_comparison;
    BothSides<MetricTable> m_metrics;
    BothSides<Hotspots> m_hotspots;
    BothSides<std::optional<Roofline>> m_rooflines;
};

} // namespace wg
