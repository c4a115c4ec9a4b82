#include "core/capture/stacks/python_runtime.h"

#include "core/capture/stacks/memory_reader.h"

#include <cstdlib>
#include <dlfcn.h>
#include <optional>

namespace wg {
namespace {

// clang-format off
/// From each version's headers, for a 64-bit release build.
constexpr auto fixedLayouts = std::to_array<PythonLayout>({
    {.minor = 10, .threadId = 176, .currentFrame = 24, .cFrame = 48, .previousCFrame = 8,
     .previousFrame = 24, .code = 32, .instruction = 96, .locals = 352,
     .file = 104, .name = 112, .lineTable = 120, .firstLine = 40, .asciiData = 48, .compactData = 72},
    {.minor = 11, .threadId = 152, .currentFrame = 8, .cFrame = 56, .previousCFrame = 16,
     .previousFrame = 48, .code = 32, .instruction = 56, .locals = 72, .entryMark = 68,
     .file = 112, .name = 128, .lineTable = 136, .firstLine = 72, .bytecode = 184, .asciiData = 48, .compactData = 72},
    {.minor = 12, .threadId = 136, .currentFrame = 0, .cFrame = 56, .previousCFrame = 8,
     .previousFrame = 8, .code = 0, .instruction = 56, .locals = 72, .entryMark = 70,
     .file = 112, .name = 128, .lineTable = 136, .firstLine = 68, .bytecode = 192, .asciiData = 40, .compactData = 56},
});

/// From 3.13 on, _PyRuntime opens with a table of offsets for debuggers. These are the places in that table.
constexpr auto describedLayouts = std::to_array<PythonLayout>({
    {.minor = 13, .threadId = 192, .currentFrame = 184,
     .previousFrame = 232, .code = 240, .instruction = 248, .locals = 256, .entryMark = 264,
     .file = 280, .name = 296, .lineTable = 304, .firstLine = 312, .bytecode = 344,
     .type = 360, .length = 520, .bytesData = 528, .stringState = 544, .asciiData = 560},
    {.minor = 14, .threadId = 216, .currentFrame = 208,
     .previousFrame = 256, .code = 264, .instruction = 272, .locals = 280, .entryMark = 288, .copyIndex = 304,
     .file = 320, .name = 336, .lineTable = 344, .firstLine = 352, .bytecode = 384, .bytecodeCopies = 392,
     .type = 408, .length = 600, .bytesData = 608, .stringState = 624, .asciiData = 640},
    {.minor = 15, .threadId = 240, .currentFrame = 208,
     .previousFrame = 320, .code = 328, .instruction = 336, .locals = 344, .entryMark = 352, .copyIndex = 368,
     .file = 384, .name = 400, .lineTable = 408, .firstLine = 416, .bytecode = 448, .bytecodeCopies = 456,
     .type = 472, .length = 696, .bytesData = 704, .stringState = 720, .asciiData = 736},
});
// clang-format on

template <class T = std::uintptr_t>
T symbol(const char* name)
{
    return reinterpret_cast<T>(dlsym(RTLD_DEFAULT, name));
}

std::optional<PythonLayout> readDescription(PythonLayout layout)
{
    using L = PythonLayout;
    constexpr std::size_t largestOffset = 4096;
    const std::uintptr_t table = symbol("_PyRuntime");
    MemoryReader memory;
    const auto cookie = memory.read<std::array<char, 8>>(table);
    if (std::string_view(cookie.data(), cookie.size()) != "xdebugpy")
        return std::nullopt;
    for (const auto field :
         {&L::threadId, &L::currentFrame, &L::previousFrame, &L::code, &L::instruction, &L::locals, &L::entryMark,
          &L::file, &L::name, &L::lineTable, &L::firstLine, &L::bytecode, &L::type, &L::length, &L::bytesData,
          &L::stringState, &L::asciiData, &L::copyIndex, &L::bytecodeCopies}) {
        layout.*field = layout.*field == 0 ? 0 : memory.read(table + layout.*field);
        if (layout.*field > largestOffset)
            return std::nullopt;
    }
    layout.compactData = layout.asciiData + 16;
    const bool freeThreaded = memory.read(table + 16) != 0;
    layout.stringKindShift = freeThreaded && layout.minor >= 14 ? 8 : 2;
    return layout;
}

std::optional<PythonLayout> layoutOf(std::string_view version)
{
    const auto matches = [&](const PythonLayout& layout) {
        return version.starts_with("3." + std::to_string(layout.minor) + '.');
    };
    for (const PythonLayout& layout : fixedLayouts) {
        if (matches(layout))
            return layout;
    }
    for (const PythonLayout& layout : describedLayouts) {
        if (matches(layout))
            return readDescription(layout);
    }
    return std::nullopt;
}

} // namespace

Result<std::unique_ptr<PythonRuntime>> PythonRuntime::find()
{
    const auto getVersion = symbol<const char* (*)()>("Py_GetVersion");
    if (!getVersion) {
        dlerror(); // The program must not find our error there.
        return std::unique_ptr<PythonRuntime>();
    }
    const std::string_view banner = getVersion();
    const std::string version(banner.substr(0, banner.find(' ')));

    auto runtime = std::make_unique<PythonRuntime>();
    runtime->codeType = symbol("PyCode_Type");
    runtime->stringType = symbol("PyUnicode_Type");
    runtime->bytesType = symbol("PyBytes_Type");
    runtime->isInitialized = symbol<int (*)()>("Py_IsInitialized");
    runtime->thisThreadState = symbol<void* (*)()>("PyGILState_GetThisThreadState");
    const std::optional<PythonLayout> layout = layoutOf(version);
    dlerror();
    if (!layout || runtime->codeType == 0 || !runtime->isInitialized || !runtime->thisThreadState)
        return Error{"this is Python " + version + ", and frames can be read from CPython 3.10 to 3.15"};
    runtime->layout = *layout;
    // The table for debuggers lacks co_version. It follows the first line and five counts.
    if (layout->minor >= 12 && layout->minor <= 14)
        runtime->layout.codeVersion = layout->firstLine + 6 * sizeof(std::int32_t);
    return runtime;
}

} // namespace wg
