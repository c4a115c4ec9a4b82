#pragma once

#include "core/format/source_writer.h"

#include <array>
#include <atomic>
#include <set>

namespace wg {

/// The labels of the modules around a call, outermost first, and whether the log has seen them launch work in the
/// forward and in the backward pass. Equal paths share an address.
using ModulePath = std::pair<const std::vector<std::uint32_t>, std::array<bool, 2>>*;

/// Keeps the ranges of operators and modules for the timeline until flush(). Any thread.
class OperatorLog {
public:
    explicit OperatorLog(SourceWriter& out) : m_out(out) {}

    /// A thread spent this time inside these modules. A module's range lasts from the first of its operators that
    /// launched work to the last.
    struct ModuleTime {
        ModulePath path;
        TimeRange time;
        bool isBackward;
    };

    /// What one thread has finished. A lock for each entry would cost more than making it.
    struct Batch {
        std::vector<RangeRecord> ranges;
        std::vector<ModuleTime> modules;

        std::size_t size() const { return ranges.size() + modules.size(); }
    };

    ModulePath pathOf(const std::vector<std::uint32_t>& labels);

    /// Empties the batch.
    void add(std::uint32_t thread, Batch& batch);

    /// Whether the last modules that were new have yet to come twice more, by when a whole step has been seen. The
    /// layers of a model launch the same kernels, so those cannot tell.
    bool awaitsRepeat() const { return m_repeatsLeft > 0; }

    /// With `endsModules`, the modules that are open end with their last operators.
    void flush(bool endsModules);

private:
    using Visit = std::pair<ModulePath, bool>; ///< And whether in the backward pass.

    void noteModules(std::uint32_t thread, const ModuleTime& spent);
    void countVisit(Visit visit);
    void keep(const RangeRecord& range);
    void endModules(std::vector<RangeRecord>& open, std::size_t depth);

    SourceWriter& m_out;
    std::mutex m_mutex;
    std::map<std::vector<std::uint32_t>, std::array<bool, 2>> m_paths;
    std::map<std::uint32_t, std::vector<RangeRecord>> m_openModules; ///< By thread.
    std::set<std::uint32_t> m_inBackward;                            ///< Threads.
    std::vector<RangeRecord> m_finished;
    Visit m_newest;
    int m_stay = 0; ///< Operators in a row in `m_newest`.
    std::atomic<int> m_repeatsLeft = 0;
};

} // namespace wg
