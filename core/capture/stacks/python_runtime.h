#pragma once

#include "core/base/result.h"

#include <atomic>
#include <cstdint>
#include <memory>

namespace wg {

/// Where one version of CPython keeps what a backtrace needs: offsets in bytes.
struct PythonLayout {
    unsigned minor = 0;

    // In a thread state.
    std::size_t threadId = 0;
    std::size_t currentFrame = 0; ///< In 3.11 and 3.12 it is in the C frame instead.
    std::size_t cFrame = 0;       ///< Up to 3.12: a record on the native stack for each entry to the interpreter.

    std::size_t previousCFrame = 0;

    // In a frame.
    std::size_t previousFrame = 0;
    std::size_t code = 0;
    std::size_t instruction = 0;
    std::size_t locals = 0;
    std::size_t entryMark = 0; ///< `is_entry` in 3.11, `owner` later.
    std::size_t copyIndex = 0; ///< In a free-threaded build, each thread runs its own copy of the bytecode.

    // In a code object.
    std::size_t file = 0;
    std::size_t name = 0;
    std::size_t lineTable = 0;
    std::size_t firstLine = 0;
    std::size_t codeVersion = 0; ///< From 3.12 to 3.14: a number that no other code object gets, or 0.
    std::size_t bytecode = 0;
    std::size_t bytecodeCopies = 0;

    // In any object, in bytes and in a string.
    std::size_t type = 8;
    std::size_t length = 16;
    std::size_t bytesData = 32;
    std::size_t stringState = 32;
    std::size_t stringKindShift = 2;
    std::size_t asciiData = 0;
    std::size_t compactData = 0;
};

/// The CPython interpreter in this process. The two functions that we call need no GIL and take no lock.
struct PythonRuntime {
    PythonLayout layout;
    std::uintptr_t codeType = 0;
    std::uintptr_t stringType = 0;
    std::uintptr_t bytesType = 0;
    int (*isInitialized)() = nullptr;
    void* (*thisThreadState)() = nullptr;

    /// Set once a guarded walk has found the layout to be right. Until then no pointer is followed unguarded.
    mutable std::atomic<bool> confirmed = false;

    /// Null if the process is not Python; an error that names the version if its layout is not known.
    static Result<std::unique_ptr<PythonRuntime>> find();

    /// The calling thread's state; 0 if it has none, or the interpreter is shutting down.
    std::uintptr_t threadState() const
    {
        return isInitialized() != 0 ? reinterpret_cast<std::uintptr_t>(thisThreadState()) : 0;
    }
};

} // namespace wg
