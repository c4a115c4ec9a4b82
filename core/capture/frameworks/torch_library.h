#pragma once

#include "core/base/result.h"

#include <cstdint>
#include <span>

// PyTorch's RecordFunction callbacks, reached without its headers, so that one binary serves all its versions.
//
// The functions are found by their exported names. What the headers would have given, the places of a few fields, is
// found by trial: we make an empty tensor, run one operator on it, and look for the values that we passed. A build that
// fails any part of the trial is left alone. After it, nothing here calls into an operator, throws, or enters Python.

namespace wg {

struct TorchRecord; ///< An at::RecordFunction.

/// A c10::IValue.
struct TorchValue {
    std::uintptr_t payload;
    std::uint32_t tag;
};

class TorchLibrary {
public:
    /// A value of at::RecordScope.
    enum class Scope : std::uint8_t { Operator = 0, BackwardNode = 1, Annotation = 7 };
    enum class ValueKind : std::uint8_t { Other, Tensor, Integer, Real, Truth, List };

    struct Tensor {
        std::span<const std::int64_t> sizes;
        std::span<const std::int64_t> strides;
        std::uint16_t dtype = 0; ///< A c10::ScalarType.
    };

    /// Whether the process has loaded PyTorch.
    static bool isLoaded();

    /// The first call runs the trial, so make it on a thread of ours, where the program has no dispatch modes.
    static Result<const TorchLibrary*> find();

    using Callback = void (*)(const TorchRecord&);

    /// Has `Begin` and `End` called around each call in the scope, on all threads. Returns a handle.
    template <Callback Begin, Callback End>
    std::uint64_t addCallback(Scope scope) const
    {
        const auto begin = [](const TorchRecord& record) {
            Begin(record);
            return Returned();
        };
        return add(scope, begin, [](const TorchRecord& record, void*) { End(record); });
    }

    /// A call that has begun still gets its end. Only disabling a callback would leave a cost: autograd copies the list
    /// of callbacks twice for each node.
    void removeCallback(std::uint64_t handle) const;

    const char* name(const TorchRecord& record) const { return m_name(&record); }
    bool isAsync(const TorchRecord& record) const { return m_isAsync(&record); }

    /// Only in the callback at a call's beginning.
    std::span<const TorchValue> inputs(const TorchRecord& record) const;
    ValueKind kindOf(const TorchValue& value) const;
    Tensor tensor(const TorchValue& value) const;
    static std::span<const TorchValue> list(const TorchValue& value);

    /// Autograd numbers its nodes on each thread.
    struct Node {
        std::uint64_t thread = 0;
        std::uint64_t number = 0;
    };

    std::uint64_t nextNodeNumber() const { return m_nextSequence(); }
    Node nextNode() const { return {m_currentThread(), nextNodeNumber()}; }
    Node nodeOf(const TorchRecord& backward) const;

private:
    /// Has the calling convention of a std::unique_ptr or an at::Tensor, and frees nothing.
    struct Returned {
        void* pointer = nullptr;
        ~Returned() {} // NOLINT(modernize-use-equals-default): a trivial class would be returned in a register.
    };

    struct CallbackEntry;

    Status open(const std::string& path);
    bool findRecordFields(void (*construct)(void*, Scope), void (*destroy)(void*));
    bool findTensorFields(std::uintptr_t tensor);
    static Returned beginTrial(const TorchRecord& record);
    std::uint64_t add(Scope scope, Returned (*begin)(const TorchRecord&), void (*end)(const TorchRecord&, void*)) const;

    std::uint64_t (*m_add)(CallbackEntry) = nullptr;
    void (*m_remove)(std::uint64_t) = nullptr;
    const char* (*m_name)(const TorchRecord*) = nullptr;
    bool (*m_isAsync)(const TorchRecord*) = nullptr;
    std::uint64_t (*m_currentThread)() = nullptr;
    std::uint64_t (*m_nextSequence)() = nullptr;

    // Offsets in bytes.
    std::size_t m_sequenceAt = 0; ///< The inputs follow it.
    std::size_t m_forwardThreadAt = 0;
    std::size_t m_sizesAt = 0;

    std::uint32_t m_truthTag = 0;
    std::uint32_t m_listTag = 0;
};

} // namespace wg
