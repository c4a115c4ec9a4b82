// Calls NVTX as NCCL does, and launches its kernels on the stand-in GPU.
//
// Usage: standin-nccl RANK COUNT
//
// It is one of two ranks, and does COUNT rounds of an all-reduce and a grouped send and receive. Then it marks a range
// of its own with each kind of payload.

#include <array>
#include <cstdint>
#include <nvtx3/nvToolsExtPayload.h>
#include <span>
#include <string>

extern "C" int standinLaunch(const char* name, int microseconds, int blocks, int threads);
extern "C" int cuCtxSynchronize();

namespace {

struct Operation {
    std::uint64_t communicator;
    std::size_t bytes;
    int last;
};

struct Creation {
    std::uint64_t communicator;
    int ranks;
    int rank;
};

std::uint64_t registerSchema(nvtxDomainHandle_t domain, std::span<const nvtxPayloadSchemaEntry_t> entries)
{
    const nvtxPayloadSchemaAttr_t schema{.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                         .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                         .entries = entries.data(),
                                         .numEntries = entries.size()};
    return nvtxPayloadSchemaRegister(domain, &schema);
}

nvtxEventAttributes_t named(const char* name)
{
    return {.version = NVTX_VERSION,
            .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
            .messageType = NVTX_MESSAGE_TYPE_ASCII,
            .message = {.ascii = name}};
}

void call(nvtxDomainHandle_t domain, const char* name, const nvtxPayloadData_t& payload, const char* kernel = nullptr)
{
    nvtxEventAttributes_t event = named(name);
    event.payloadType = payload.payload ? NVTX_PAYLOAD_TYPE_EXT : NVTX_PAYLOAD_UNKNOWN;
    event.payload.ullValue = reinterpret_cast<std::uintptr_t>(&payload);
    event.reserved0 = 1;
    nvtxDomainRangePushEx(domain, &event);
    if (kernel)
        standinLaunch(kernel, 300, 2, 288);
    nvtxDomainRangePop(domain);
}

void communicate(int rank, int count)
{
    constexpr std::uint64_t id = 0xFEED'0000'0000'0001;
    nvtxDomainHandle_t domain = nvtxDomainCreateA("NCCL");
    const std::array<nvtxPayloadEnum_t, 2> reductions{{{"Sum", 0}, {"Max", 2}}};
    const nvtxPayloadEnumAttr_t reduction{
        .entries = reductions.data(), .numEntries = reductions.size(), .sizeOfEnum = sizeof(int)};
    const auto schemaEndingIn = [&](std::uint64_t type, const char* name) {
        return registerSchema(domain, {{{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
                                        {0, NVTX_PAYLOAD_ENTRY_TYPE_SIZE, "Message size [bytes]"},
                                        {0, type, name}}});
    };
    const std::uint64_t reduces = schemaEndingIn(nvtxPayloadEnumRegister(domain, &reduction), "Reduction operation");
    const std::uint64_t sends = schemaEndingIn(NVTX_PAYLOAD_ENTRY_TYPE_INT, "Peer rank");

    const Creation creation{id, 2, rank};
    const nvtxPayloadData_t created{
        registerSchema(domain, {{{0, NVTX_PAYLOAD_ENTRY_TYPE_UINT64, "NCCL communicator ID"},
                                 {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "No. of ranks"},
                                 {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "Rank"}}}),
        sizeof creation, &creation};
    const nvtxEventAttributes_t init = named("ncclCommInitRank");
    nvtxDomainRangePushEx(domain, &init);
    nvtxRangePopPayload(domain, &created, 1);

    for (int round = 0; round < count; ++round) {
        const Operation allReduce{id, std::size_t{5} << 30, 2};
        const Operation message{id, 1000, 1 - rank};
        call(domain, "ncclAllReduce", {reduces, sizeof allReduce, &allReduce},
             "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
        call(domain, "ncclGroupStart", {});
        call(domain, "ncclSend", {sends, sizeof message, &message});
        call(domain, "ncclRecv", {sends, sizeof message, &message});
        call(domain, "ncclGroupEnd", {}, "ncclDevKernel_SendRecv");
        cuCtxSynchronize();
    }
}

void markPayloads()
{
    nvtxEventAttributes_t event = named("loss");
    event.payloadType = NVTX_PAYLOAD_TYPE_DOUBLE;
    event.payload.dValue = 0.25;
    nvtxMarkEx(&event);

    const struct {
        std::int8_t small = -3;
        const char* name = "batch";
        const char* text = "=ten";
        float ratio = 1.5F;
        int beyond = 7;
    } values;
    constexpr std::uint64_t pointer = NVTX_PAYLOAD_ENTRY_FLAG_POINTER;
    const std::uint64_t schema = registerSchema(
        nullptr, {{{0, NVTX_PAYLOAD_ENTRY_TYPE_INT8, "small"},
                   {pointer | NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "name"},
                   {pointer, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, "text"},
                   {0, NVTX_PAYLOAD_ENTRY_TYPE_FLOAT, "ratio"},
                   {0, NVTX_PAYLOAD_ENTRY_TYPE_INT, "beyond"}}});
    const nvtxPayloadData_t payload{schema, sizeof values - sizeof(int), &values};
    nvtxRangePushPayload(nullptr, &payload, 1);
    nvtxRangePop();
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 3)
        return 2;
    communicate(std::atoi(argv[1]), std::atoi(argv[2])); // NOLINT(bugprone-unchecked-string-to-number-conversion)
    markPayloads();
    return 0;
}
