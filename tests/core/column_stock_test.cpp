#include "core/store/block.h"
#include "core/store/column_stock.h"

#include <gtest/gtest.h>

namespace wg {
namespace {

TEST(ColumnStock, BlocksHoldTheirEventsWhetherOrNotTheirColumnsWereStocked)
{
    stockColumnsFor(2 * Block::nominalSize);
    for (const std::size_t size : {Block::nominalSize, std::size_t{5}, Block::nominalSize, Block::nominalSize}) {
        std::vector<Event> events(size);
        for (std::uint32_t i = 0; i < size; ++i)
            events[i] = {TimeNs{10} * i, i % 3, TypeId(i % 7), i, i % 2};
        const Block block(events);
        ASSERT_EQ(block.size(), size);
        const auto fields = [](const Event& e) {
            return std::tie(e.startNs, e.durationNs, e.type, e.correlation, e.bytes);
        };
        for (std::size_t i = 0; i < size; ++i)
            ASSERT_TRUE(fields(block.event(i)) == fields(events[i])) << i;
    }
    clearColumnStock();
}

} // namespace
} // namespace wg
