#pragma once

#include "tests/standin/gpu.h"

namespace standin {

/// Copies a record into the client's buffer. It is unfinished until `finishedNs`: until then it holds back its buffer
/// and all later ones, and a forced flush delivers it with the start and end at `timesOffset` zeroed.
void appendRecord(const void* record, std::size_t size, std::uint64_t finishedNs = 0, std::size_t timesOffset = 0);

/// Makes each graph kernel that has not been delivered last 60 ms longer.
void spoilUnreadGraphNodes();

/// No more are asked for until their callbacks are registered again.
void forgetBuffers();

} // namespace standin
