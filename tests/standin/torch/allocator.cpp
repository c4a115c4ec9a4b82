// A caching allocator that reports as PyTorch's does: the smallest free block that fits is split, and when the driver
// refuses a new segment, the empty ones are given back.

#include "tests/standin/torch/reports.h"

#include <cuda.h>
#include <map>
#include <mutex>

namespace {

struct Block {
    std::size_t bytes = 0;
    CUdeviceptr segment = 0;
    bool isFree = true;
};

std::mutex mutex;
std::map<CUdeviceptr, Block> blocks;
std::size_t allocated = 0;
std::size_t reserved = 0;

void emptyCache()
{
    for (auto at = blocks.begin(); at != blocks.end();) {
        const auto next = std::next(at);
        if (at->second.isFree && at->first == at->second.segment &&
            (next == blocks.end() || next->second.segment != at->first)) {
            cuMemFree(at->first);
            reserved -= at->second.bytes;
            blocks.erase(at);
        }
        at = next;
    }
}

void joinWithNext(std::map<CUdeviceptr, Block>::iterator at)
{
    const auto next = std::next(at);
    if (next != blocks.end() && at->second.isFree && next->second.isFree && next->second.segment == at->second.segment)
        at->second.bytes += blocks.extract(next).mapped().bytes;
}

} // namespace

/// 0 if the GPU is full.
extern "C" CUdeviceptr standinTensor(std::size_t bytes)
{
    const std::scoped_lock lock(mutex);
    CUdeviceptr best = 0;
    for (const auto& [address, block] : blocks)
        best = block.isFree && block.bytes >= bytes && (best == 0 || block.bytes < blocks[best].bytes) ? address : best;
    if (best == 0) {
        if (cuMemAlloc(&best, bytes) != CUDA_SUCCESS && (emptyCache(), cuMemAlloc(&best, bytes)) != CUDA_SUCCESS) {
            c10::reportOutOfMemoryToProfiler(static_cast<std::int64_t>(bytes), allocated, reserved, {});
            return 0;
        }
        blocks[best] = {bytes, best};
        reserved += bytes;
    }
    const Block whole = blocks[best];
    if (whole.bytes > bytes)
        blocks[best + bytes] = {whole.bytes - bytes, whole.segment};
    blocks[best] = {bytes, whole.segment, false};
    allocated += bytes;
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(best), static_cast<std::int64_t>(bytes), allocated,
                                     reserved, {});
    return best;
}

extern "C" void standinFreeTensor(CUdeviceptr address)
{
    const std::scoped_lock lock(mutex);
    const auto at = blocks.find(address);
    const std::size_t bytes = at->second.bytes;
    at->second.isFree = true;
    allocated -= bytes;
    joinWithNext(at);
    if (at != blocks.begin())
        joinWithNext(std::prev(at));
    c10::reportMemoryUsageToProfiler(reinterpret_cast<void*>(address), -static_cast<std::int64_t>(bytes), allocated,
                                     reserved, {});
}
