// The two functions of PyTorch's libc10.so to which its allocator reports. They count their calls.

#include "tests/standin/torch/reports.h"

namespace {

int reports = 0;

} // namespace

void c10::reportMemoryUsageToProfiler(void* /*address*/, std::int64_t /*bytes*/, std::size_t /*allocated*/,
                                      std::size_t /*reserved*/, Device /*device*/)
{
    ++reports;
}

void c10::reportOutOfMemoryToProfiler(std::int64_t /*bytes*/, std::size_t /*allocated*/, std::size_t /*reserved*/,
                                      Device /*device*/)
{
    ++reports;
}

extern "C" int standinReports()
{
    return reports;
}
