#pragma once

#include "core/analysis/counters/metric_table.h"

// What a kernel's counters say about its distance from the hardware's limits. Shares run from 0 to 1.

namespace wg {

enum class KernelClass : std::uint8_t { LatencyBound, ComputeBound, MemoryBound, NearComputeLimit, NearMemoryLimit };

/// "latency-bound", "near the memory limit", ...
const char* className(KernelClass kind);

/// "near the DRAM limit", "bound by FMA pipe", or without a `limit` the class's name.
std::string describeLimit(KernelClass kind, const std::string& limit);

/// Latency-bound with both under 60%; near the limit with either at 80% or more.
KernelClass classify(double compute, double memory);

/// A part of the GPU, with its load and the named metric that gives it.
struct UnitLoad {
    const char* name = "";
    const char* metric = "";
    double share = 0;
};

struct SpeedOfLight {
    double compute = 0;
    double memory = 0;
    std::vector<UnitLoad> pipes;    ///< Those that were measured, the busiest first.
    std::vector<UnitLoad> memories; ///< L1, L2 and DRAM.
    KernelClass kind{};

    /// The pipe or memory that gives the kernel its class, such as "shared memory". Empty if the load is elsewhere.
    std::string limit;
};

std::optional<SpeedOfLight> speedOfLight(const MetricTable& table, const KernelMetrics& kernel);

/// The traffic of one launch on each link of the memory system, in bytes.
struct MemoryHierarchy {
    std::optional<double> globalLoad; ///< Between the kernel and L1.
    std::optional<double> globalStore;
    std::optional<double> localLoad;
    std::optional<double> localStore;
    std::optional<double> l2Read; ///< Between L1 and L2.
    std::optional<double> l2Write;
    std::optional<double> dramRead; ///< Between L2 and device memory.
    std::optional<double> dramWrite;
    std::optional<double> l1HitRate;
    std::optional<double> l2HitRate;
    std::optional<double> sharedWavefronts;
    std::optional<double> sharedConflictShare; ///< Of the wavefronts.
};

/// Nothing if the kernel has none of these.
std::optional<MemoryHierarchy> memoryHierarchy(const MetricTable& table, const KernelMetrics& kernel);

enum class MemoryLevel : std::uint8_t { Dram, L2, L1 };

/// "DRAM", "L2" or "L1".
const char* levelName(MemoryLevel level);

struct Roofline {
    /// The peak of one kind of arithmetic. Tensor roofs are there only for the types that some kernel used.
    struct Roof {
        std::string name; ///< "FP32", "FP64", "Tensor BF16", ...
        double operationsPerSecond = 0;
        double ridge = 0; ///< The intensity at which it meets the memory roof.
    };

    /// A kernel, under the roof of the arithmetic that takes most of its time.
    struct Point {
        KernelId kernel;
        std::size_t roof = 0;
        double intensity = 0; ///< Operations for each byte of traffic at the level.
        double operationsPerSecond = 0;
        double shareOfRoof = 0; ///< Of the most that its intensity allows.
        double timeShare = 0;   ///< Of all kernel time.
    };

    double bytesPerSecond = 0; ///< The memory roof.
    std::vector<Roof> roofs;
    std::vector<Point> points; ///< A kernel that does no floating-point or tensor work has none.
    MemoryLevel level{};
};

/// Nothing without the `roofline` set.
std::optional<Roofline> roofline(const MetricTable& table, MemoryLevel level = MemoryLevel::Dram);

/// What its tensor cores did in a launch, of all types.
double tensorOperationsOf(const MetricTable& table, const KernelMetrics& kernel);

} // namespace wg
