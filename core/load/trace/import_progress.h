#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace wg {

/// Thrown inside an importer for a file that it will not read. The text follows the file's name in the error.
struct TraceRefusal {
    std::string problem;
    bool isOutOfMemory = false;
};

/// Thrown inside an importer once its reader has gone.
struct ImportCancelled {};

/// What the imports of one job share.
struct ImportBudget {
    explicit ImportBudget(std::uint64_t limitBytes) : memoryLimit(limitBytes) {}

    std::uint64_t memoryLimit;
    std::atomic<std::uint64_t> memoryUsed = 0;
    std::atomic<unsigned> parsers = 0;
};

/// An importer's line to the thread that waits for it.
class ImportProgress {
public:
    explicit ImportProgress(ImportBudget& budget) : m_budget(budget) {}

    /// Throws if the import was cancelled, or if the job holds too much memory.
    void report(double fraction, std::uint64_t memoryBytes);

    void throwIfCancelled() const
    {
        if (isCancelled())
            throw ImportCancelled{};
    }

    void cancel() { m_cancelled = true; }
    bool isCancelled() const { return m_cancelled.load(std::memory_order_relaxed); }
    double fraction() const { return m_fraction; }

private:
    ImportBudget& m_budget;
    std::uint64_t m_memoryBytes = 0;
    std::atomic<double> m_fraction = 0;
    std::atomic<bool> m_cancelled = false;
};

} // namespace wg
