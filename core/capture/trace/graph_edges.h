#pragma once

#include "core/capture/context/collect_context.h"

namespace wg {

/// Reads the edges of each graph that is instantiated, and gives its kernels, copies and memsets the arguments
/// "graph node" and "after node". A plain chain gets none, since its order is all there is to know. Nor does a graph
/// with child graphs, conditions or host nodes, whose work then keeps its observed order.
void watchGraphEdges(CollectContext& context);

} // namespace wg
