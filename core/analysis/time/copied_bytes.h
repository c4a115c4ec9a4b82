#pragma once

#include "core/analysis/time/summary.h"
#include "core/base/units.h"

namespace wg {

/// Some traces do not give the sizes of copies. No GPU makes a copy of 0 bytes, so that stands for "not known".
inline bool knowsCopiedBytes(const Summary& summary)
{
    return summary.memcpyBytes > 0 || summary.memcpys == 0;
}

inline std::string copiedText(const Summary& summary)
{
    return knowsCopiedBytes(summary) ? formatBytes(static_cast<double>(summary.memcpyBytes)) : "unknown size";
}

} // namespace wg
