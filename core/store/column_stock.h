#pragma once

#include <cstddef>
#include <vector>

// Blank columns for full blocks, made ahead on the thread that decodes. The first touch of fresh memory is a third of
// the work of building a run, and the building thread is the one that opening waits for. Any thread may call these.

namespace wg {

/// Adds the columns that this many events will fill, up to 16 MB in all.
void stockColumnsFor(std::size_t events);
void clearColumnStock();

/// `size` blank values, from the stock if it has such a column.
template <class Value>
std::vector<Value> blankColumn(std::size_t size);

} // namespace wg
