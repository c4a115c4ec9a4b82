#include "tests/standin/cupti/activity_buffers.h"

#include "tests/standin/cupti/cupti.h"

#include <algorithm>
#include <csignal>
#include <cstring>
#include <deque>
#include <mutex>
#include <utility>

using namespace standin;

namespace {

/// Each record follows its size.
constexpr std::size_t headerBytes = sizeof(std::size_t);

struct Buffer {
    struct Times {
        std::uint64_t finishedNs;
        std::size_t offset;
    };

    std::uint8_t* bytes = nullptr;
    std::size_t size = 0;
    std::size_t used = 0;
    std::uint64_t finishedNs = 0;
    std::vector<Times> times;
};

struct Buffers {
    std::mutex delivering;
    std::mutex mutex;
    CUpti_BuffersCallbackRequestFunc request = nullptr;
    CUpti_BuffersCallbackCompleteFunc complete = nullptr;
    std::deque<Buffer> held;
    std::size_t dropped = 0;
    std::size_t kernelsToDrop = numberSwitch("STANDIN_DROP", 0);
};

} // namespace

void standin::appendRecord(const void* record, std::size_t size, std::uint64_t finishedNs, std::size_t timesOffset)
{
    auto& buffers = everlasting<Buffers>();
    const std::scoped_lock lock(buffers.mutex);
    if (!buffers.request)
        return;
    const bool isKernel = static_cast<const CUpti_Activity*>(record)->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;
    if (isKernel && std::strcmp(static_cast<const CUpti_ActivityKernel9*>(record)->name, "interrupted") == 0)
        std::raise(SIGALRM);
    if (buffers.kernelsToDrop > 0 && isKernel) {
        --buffers.kernelsToDrop;
        ++buffers.dropped;
        return;
    }
    const std::size_t needed = headerBytes + (size + 7) / 8 * 8;
    if (buffers.held.empty() || buffers.held.back().used + needed > buffers.held.back().size) {
        Buffer fresh;
        std::size_t mostRecords = 0;
        buffers.request(&fresh.bytes, &fresh.size, &mostRecords);
        if (!fresh.bytes || fresh.size < needed) {
            ++buffers.dropped;
            return;
        }
        buffers.held.push_back(fresh);
    }
    Buffer& buffer = buffers.held.back();
    std::memcpy(buffer.bytes + buffer.used, &needed, headerBytes);
    std::memcpy(buffer.bytes + buffer.used + headerBytes, record, size);
    if (finishedNs != 0)
        buffer.times.push_back({finishedNs, buffer.used + headerBytes + timesOffset});
    buffer.finishedNs = std::max(buffer.finishedNs, finishedNs);
    buffer.used += needed;
}

void standin::forgetBuffers()
{
    auto& buffers = everlasting<Buffers>();
    const std::scoped_lock lock(buffers.mutex);
    buffers.request = nullptr;
}

void standin::spoilUnreadGraphNodes()
{
    auto& buffers = everlasting<Buffers>();
    const std::scoped_lock lock(buffers.mutex);
    for (const Buffer& buffer : buffers.held) {
        for (CUpti_Activity* record = nullptr;
             cuptiActivityGetNextRecord(buffer.bytes, buffer.used, &record) == CUPTI_SUCCESS;) {
            auto* kernel = reinterpret_cast<CUpti_ActivityKernel9*>(record);
            if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && kernel->graphId != 0)
                kernel->end += 60'000'000;
        }
    }
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete)
{
    auto& buffers = everlasting<Buffers>();
    const std::scoped_lock lock(buffers.mutex);
    buffers.request = request;
    buffers.complete = complete;
    start();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(std::uint32_t flags)
{
    auto& buffers = everlasting<Buffers>();
    const bool forced = (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED) != 0;
    const std::scoped_lock delivering(buffers.delivering);
    std::unique_lock lock(buffers.mutex);
    const std::uint64_t now = nowNs();
    std::vector<Buffer> ready;
    for (; !buffers.held.empty() && (forced || buffers.held.front().finishedNs <= now); buffers.held.pop_front())
        ready.push_back(std::move(buffers.held.front()));
    lock.unlock();
    for (const Buffer& buffer : ready) {
        for (const Buffer::Times& times : buffer.times) {
            if (times.finishedNs > now)
                std::memset(buffer.bytes + times.offset, 0, 2 * sizeof(std::uint64_t));
        }
        buffers.complete(nullptr, 0, buffer.bytes, buffer.size, buffer.used);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record)
{
    std::uint8_t* next = buffer + headerBytes;
    if (*record) {
        auto* last = reinterpret_cast<std::uint8_t*>(*record);
        std::size_t size = 0;
        std::memcpy(&size, last - headerBytes, headerBytes);
        next = last + size;
    }
    if (next >= buffer + used)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = reinterpret_cast<CUpti_Activity*>(next);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/, std::size_t* dropped)
{
    auto& buffers = everlasting<Buffers>();
    const std::scoped_lock lock(buffers.mutex);
    *dropped = std::exchange(buffers.dropped, 0);
    return CUPTI_SUCCESS;
}
