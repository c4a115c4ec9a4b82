#include "core/capture/frameworks/torch_library.h"

#include "core/base/system/file.h"
#include "core/base/system/shared_library.h"
#include "core/capture/stacks/memory_reader.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <pthread.h>

namespace wg {
namespace {

// The first tags of an IValue have never moved.
constexpr std::uint32_t tensorTag = 1;
constexpr std::uint32_t realTag = 3;
constexpr std::uint32_t integerTag = 5;

// A tensor has its number of dimensions, room for five sizes and five strides, an offset, a count and its type.
// With more dimensions, that room begins with a pointer to the sizes and strides.
constexpr std::size_t inlineDimensions = 5;
constexpr std::size_t dtypeAfterSizes = 104;

constexpr std::size_t vectorInList = 16;

// The trial is amax(tensor, dim=[2, 0], keepdim=True). The tensor has no elements, so nothing is computed.
constexpr std::array<std::int64_t, 3> trialSizes{5, 0, 7};
constexpr std::array<std::int64_t, 3> trialStrides{77, 11, 1};
constexpr std::array<std::int64_t, 2> trialDimensions{2, 0};
constexpr std::int32_t bfloat16 = 15;

struct IntegerArray {
    const std::int64_t* data;
    std::size_t size;
};

/// Held while we change PyTorch's callbacks, and by a fork: a child must not inherit PyTorch's own lock on them.
std::mutex changing;
bool isExiting = false; ///< PyTorch has destroyed its list of callbacks, or is about to.

thread_local TorchLibrary* onTrial = nullptr;

/// Empty if it is not loaded.
std::string libraryPath()
{
    const std::vector<std::string> paths = loadedLibraries();
    const auto path = std::ranges::find(paths, "libtorch_cpu.so", [](const auto& each) { return fileName(each); });
    return path != paths.end() ? *path : "";
}

std::uintptr_t addressOf(const TorchRecord& record)
{
    return reinterpret_cast<std::uintptr_t>(&record);
}

} // namespace

/// An at::RecordFunctionCallback, with zeros for what a later version may add.
struct TorchLibrary::CallbackEntry {
    Returned (*begin)(const TorchRecord&);
    void (*end)(const TorchRecord&, void*);
    double probability = 1;
    std::array<bool, 10> scopes{};
    bool needsInputs = false;
    std::array<bool, 61> rest{};
};

bool TorchLibrary::isLoaded()
{
    return !libraryPath().empty();
}

Result<const TorchLibrary*> TorchLibrary::find()
{
    static TorchLibrary library;
    static const Status& opened = *new Status(library.open(libraryPath())); // It may be asked for during the exit.
    WG_TRY(opened);
    return &library;
}

Status TorchLibrary::open(const std::string& path)
{
    const auto library = SharedLibrary::open(path);
    WG_TRY(library);
    void (*construct)(void*, Scope) = nullptr;
    void (*destroy)(void*) = nullptr;
    std::int32_t (*emptyTensor)(std::int64_t, const std::int64_t*, const std::int64_t*, std::int32_t, std::int32_t,
                                std::int32_t, std::uintptr_t*) = nullptr;
    Returned (*amax)(std::uintptr_t, IntegerArray, bool) = nullptr;
    const char* missing = nullptr;
    const auto bind = [&](auto& function, const char* name) {
        missing = library->bind(function, name) ? missing : name;
    };
    bind(construct, "_ZN2at14RecordFunctionC1ENS_11RecordScopeE");
    bind(destroy, "_ZN2at14RecordFunctionD1Ev");
    bind(m_name, "_ZNK2at14RecordFunction4nameEv");
    bind(m_isAsync, "_ZNK2at14RecordFunction7isAsyncEv");
    bind(m_currentThread, "_ZN2at14RecordFunction15currentThreadIdEv");
    bind(m_nextSequence, "_ZN2at15sequence_number4peekEv");
    bind(m_remove, "_ZN2at14removeCallbackEm");
    bind(emptyTensor, "aoti_torch_empty_strided");
    bind(amax, "_ZN2at4_ops4amax4callERKNS_6TensorEN3c108ArrayRefIlEEb");
    bind(m_add, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    if (missing)
        return Error{"this build of PyTorch lacks the function " + std::string(missing)};

    const Error unknown{"this build of PyTorch keeps its operators' inputs in a way that Warpglass does not know"};
    std::uintptr_t tensor = 0;
    if (!findRecordFields(construct, destroy) ||
        emptyTensor(trialSizes.size(), trialSizes.data(), trialStrides.data(), bfloat16, 0, 0, &tensor) != 0 ||
        !findTensorFields(MemoryReader().read(tensor)))
        return unknown;
    pthread_atfork([] { changing.lock(); }, [] { changing.unlock(); }, [] { changing.unlock(); });
    onTrial = this;
    const std::uint64_t handle = add(Scope::Operator, beginTrial, nullptr);
    // The list exists by now, so this runs before its destructor.
    std::ignore = std::atexit([] {
        const std::scoped_lock lock(changing);
        isExiting = true;
    });
    try {
        amax(tensor, {trialDimensions.data(), trialDimensions.size()}, true);
    } catch (...) {
        m_listTag = 0;
    }
    removeCallback(handle);
    onTrial = nullptr;
    return m_listTag != 0 ? Status() : unknown;
}

/// A new record has two fields that are -1: the sequence number, and a handle three words after the forward thread.
bool TorchLibrary::findRecordFields(void (*construct)(void*, Scope), void (*destroy)(void*))
{
    alignas(64) std::array<std::int64_t, 512> words{};
    construct(words.data(), Scope::Annotation);
    std::vector<std::size_t> places;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (words.at(i) == -1)
            places.push_back(i * sizeof(std::int64_t));
    }
    destroy(words.data());
    if (places.size() != 2 || places[1] < places[0] + 48)
        return false;
    m_sequenceAt = places[0];
    m_forwardThreadAt = places[1] - 24;
    return true;
}

bool TorchLibrary::findTensorFields(std::uintptr_t tensor)
{
    using Triple = std::array<std::int64_t, 3>;
    MemoryReader memory;
    for (m_sizesAt = 0; m_sizesAt < 256; m_sizesAt += 8) {
        const std::uintptr_t at = tensor + m_sizesAt;
        if (memory.read(at) == trialSizes.size() && memory.read<Triple>(at + 8) == trialSizes &&
            memory.read<Triple>(at + 8 + 8 * inlineDimensions) == trialStrides)
            return memory.read<std::uint16_t>(at + dtypeAfterSizes) == bfloat16;
    }
    return false;
}

TorchLibrary::Returned TorchLibrary::beginTrial(const TorchRecord& record)
{
    TorchLibrary* self = onTrial;
    if (!self || std::string_view(self->name(record)) != "aten::amax")
        return {};
    MemoryReader memory;
    const std::uintptr_t inputs = addressOf(record) + self->m_sequenceAt + 8;
    const auto [tensor, list, truth] = memory.read<std::array<TorchValue, 3>>(memory.read(inputs));
    const std::uintptr_t first = memory.read(list.payload + vectorInList);
    const auto entry = memory.read<TorchValue>(first);
    if (memory.read(inputs + 8) == 3 && tensor.tag == tensorTag &&
        memory.read(tensor.payload + self->m_sizesAt) == trialSizes.size() && (truth.payload & 0xFF) == 1 &&
        memory.read(list.payload + vectorInList + 8) == first + sizeof entry * trialDimensions.size() &&
        entry.tag == integerTag && std::cmp_equal(entry.payload, trialDimensions[0])) {
        self->m_truthTag = truth.tag;
        self->m_listTag = list.tag;
    }
    return {};
}

std::uint64_t TorchLibrary::add(Scope scope, Returned (*begin)(const TorchRecord&),
                                void (*end)(const TorchRecord&, void*)) const
{
    CallbackEntry entry{.begin = begin, .end = end, .needsInputs = scope == Scope::Operator};
    entry.scopes.at(static_cast<std::size_t>(scope)) = true;
    const std::scoped_lock lock(changing);
    return isExiting ? 0 : m_add(entry);
}

void TorchLibrary::removeCallback(std::uint64_t handle) const
{
    if (const std::scoped_lock lock(changing); !isExiting)
        m_remove(handle);
}

std::span<const TorchValue> TorchLibrary::inputs(const TorchRecord& record) const
{
    const std::uintptr_t at = addressOf(record) + m_sequenceAt + 8;
    return {reinterpret_cast<const TorchValue*>(fieldAt(at)), fieldAt(at + 8)};
}

TorchLibrary::ValueKind TorchLibrary::kindOf(const TorchValue& value) const
{
    if (value.tag == tensorTag)
        return ValueKind::Tensor;
    if (value.tag == integerTag || value.tag == realTag)
        return value.tag == realTag ? ValueKind::Real : ValueKind::Integer;
    return value.tag == m_truthTag ? ValueKind::Truth : value.tag == m_listTag ? ValueKind::List : ValueKind::Other;
}

TorchLibrary::Tensor TorchLibrary::tensor(const TorchValue& value) const
{
    const std::uintptr_t at = value.payload + m_sizesAt;
    const std::size_t dimensions = fieldAt(at);
    const auto* sizes = reinterpret_cast<const std::int64_t*>(dimensions > inlineDimensions ? fieldAt(at + 8) : at + 8);
    return {{sizes, dimensions},
            {sizes + std::max(dimensions, inlineDimensions), dimensions},
            fieldAt<std::uint16_t>(at + dtypeAfterSizes)};
}

std::span<const TorchValue> TorchLibrary::list(const TorchValue& value)
{
    return {reinterpret_cast<const TorchValue*>(fieldAt(value.payload + vectorInList)),
            reinterpret_cast<const TorchValue*>(fieldAt(value.payload + vectorInList + 8))};
}

TorchLibrary::Node TorchLibrary::nodeOf(const TorchRecord& backward) const
{
    return {fieldAt(addressOf(backward) + m_forwardThreadAt), fieldAt(addressOf(backward) + m_sequenceAt)};
}

} // namespace wg
