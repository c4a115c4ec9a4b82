#include "core/store/type_sums.h"

namespace wg {

std::vector<TypeSum> sumByType(const Run& run, TimeRange range, std::initializer_list<LaneKind> kinds)
{
    std::vector<TypeSum> sums(run.types.size());
    for (const Lane& lane : run.lanes) {
        if (std::find(kinds.begin(), kinds.end(), lane.kind) == kinds.end())
            continue;
        for (const Row& row : lane.rows) {
            row.forEachTotal(range, [&](const TypeTotal& total) {
                sums[total.type.index()].add({total.count, total.totalNs, total.bytes});
            });
        }
    }
    return sums;
}

} // namespace wg
