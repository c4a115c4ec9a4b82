#pragma once

#include "core/store/intake/catalog.h"

namespace wg {

/// Takes the records of digests into a run.
class DigestIntake {
public:
    DigestIntake(Run& run, Catalog& catalog) : m_run(run), m_catalog(catalog) {}

    void add(SourceIds& source, const ExchangeRecord& record);
    void add(SourceIds& source, RankTotalRecord record);
    void add(SourceIds& source, const DigestRecord& record);

private:
    struct Begun {
        ExchangeList exchanges;
        std::vector<RankTotal> totals;
    };

    std::vector<TimeRange> rangesOf(TimeNs fromNs, std::span<const DurationNs> steps) const;

    Run& m_run;
    Catalog& m_catalog;
    std::map<const SourceIds*, Begun> m_begun;
};

} // namespace wg
