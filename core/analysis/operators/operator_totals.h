#pragma once

#include "core/analysis/counters/kernel_limits.h"
#include "core/analysis/operators/operator_launches.h"
#include "core/model/model.h"

namespace wg {

/// A category, an operator in it, or an operator with one set of inputs: the GPU work that those launched themselves,
/// and not through another operator.
struct OperatorTotal {
    OperatorCategory category{};
    OperatorInputs inputs;   ///< Its texts are the run's. Those that the level does not fix are empty.
    std::uint64_t count = 0; ///< Calls, not launches.
    DurationNs gpuNs = 0;
    DurationNs carriedNs = 0;
    double share = 0;  ///< Of all GPU work.
    OperatorWork work; ///< Of all the calls.

    // What the work would take at the GPU's dense peak for its type, and at that of its memory; 0 if not known.
    double peakComputeNs = 0;
    double peakMemoryNs = 0;
    double peakFlopsPerSecond = 0; ///< The highest among its parts.

    OperatorLaunches main; ///< Its largest part, which stands for its module, phase and line.
    std::size_t moduleCount = 0;
    std::vector<std::pair<KernelId, DurationNs>> kernels; ///< Most time first.
    std::vector<OperatorTotal> children;                  ///< Most time first.

    /// Tells it from the other rows of all levels.
    std::string key() const;

    std::optional<double> flopsPerSecond() const;
    std::optional<double> bytesPerSecond() const;
    std::optional<double> computeShare() const; ///< Of the peak.
    std::optional<double> memoryShare() const;
};

struct OperatorTotals {
    std::vector<OperatorTotal> categories; ///< Most time first. Their children are operators, and theirs are by inputs.
    DurationNs allGpuNs = 0;
    DurationNs namedNs = 0; ///< That has an operator.
    DurationNs carriedNs = 0;

    /// Each operator with one set of inputs, most time first.
    std::vector<OperatorTotal> byInputs() const;
};

OperatorTotals operatorTotals(const Run& run, std::span<const OperatorLaunches> launches);

/// The roofs for these rows, the one with the most time first, and no points. Nothing if no row has FLOPs and a peak.
std::optional<Roofline> roofsOf(const Run& run, std::span<const OperatorTotal> rows);

/// The arithmetic of a steady step on the busiest GPU, or without steps of all its work.
struct FlopsUtilisation {
    double flops = 0;
    double flopsPerSecond = 0;
    std::optional<double> mfu; ///< The share of the time that those FLOPs would take at the peak of their types.
    double uncountedShare =
        0; ///< Of the GPU time: compiled and custom kernels, and work that lacks an operator or its inputs.
};

/// With more of the GPU time than this uncounted, users are told that the FLOPs are too few.
constexpr double notableUncountedShare = 0.05;

/// Nothing if no FLOPs are known.
std::optional<FlopsUtilisation> flopsUtilisation(const Model& model);

} // namespace wg
