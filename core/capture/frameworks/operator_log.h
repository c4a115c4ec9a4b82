#pragma once

#include "core/format/source_writer.h"

#include <set>

namespace wg {

/// The labels of the modules around a call, outermost first. Equal paths share an address.
using ModulePath = const std::vector<std::uint32_t>*;

/// Keeps the ranges of operators and modules for the timeline until flush(). Any thread.
class OperatorLog {
public:
    explicit OperatorLog(SourceWriter& out) : m_out(out) {}

    ModulePath pathOf(const std::vector<std::uint32_t>& labels);
    void add(const RangeRecord& range);

    /// The thread spent this time inside these modules. A module's range lasts from the first of its operators
    /// that launched work to the last.
    void noteModules(std::uint32_t thread, ModulePath path, TimeRange time);

    /// With `endsModules`, the modules that are open end with their last operators.
    void flush(bool endsModules);

private:
    void keep(const RangeRecord& range);
    void endModules(std::vector<RangeRecord>& open, std::size_t depth);

    SourceWriter& m_out;
    std::mutex m_mutex;
    std::set<std::vector<std::uint32_t>> m_paths;
    std::map<std::uint32_t, std::vector<RangeRecord>> m_openModules; ///< By thread.
    std::vector<RangeRecord> m_finished;
};

} // namespace wg
