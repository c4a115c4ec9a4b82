#include "core/capture/stacks/python_unwinder.h"

#include "core/base/text.h"
#include "core/capture/stacks/python_lines.h"

namespace wg {
namespace {

/// From 3.12 on, each entry to the interpreter puts a frame with this owner, or a later one, on the native stack.
constexpr std::uint8_t firstEntryOwner = 3;

/// 3.14 keeps flags in the low bits of a frame's references.
constexpr std::uintptr_t referenceMask = ~std::uintptr_t{3};

TorchRole roleOfFrame(const FrameRecord& frame)
{
    if (contains(frame.file, "/torch/autograd/"))
        return TorchRole::Autograd;
    const std::string method = frame.function.substr(frame.function.rfind('.') + 1);
    if (method == "_wrapped_call_impl" && frame.file.ends_with("/torch/nn/modules/module.py"))
        return TorchRole::ModuleCall;
    constexpr std::string_view methods = " forward generate encode decode training_step validation_step test_step ";
    return contains(methods, ' ' + method + ' ') ? TorchRole::ModelMethod : TorchRole::None;
}

} // namespace

PythonUnwinder::Outcome PythonUnwinder::unwind(PythonThread thread, MemoryReader& memory,
                                               std::vector<PythonFrame>& frames, Extent extent)
{
    if (memory.read(thread.state + m_layout.threadId) != thread.id)
        return Outcome::Failed;
    const unsigned minor = m_layout.minor;
    std::uintptr_t cFrame = minor <= 12 ? memory.read(thread.state + m_layout.cFrame) : 0;
    std::uintptr_t frame = memory.read((minor == 11 || minor == 12 ? cFrame : thread.state) + m_layout.currentFrame);

    std::size_t placed = frames.size();
    const auto placeAt = [&](std::uintptr_t nativeAddress) {
        for (; placed < frames.size(); ++placed)
            frames[placed].nativeAddress = nativeAddress;
    };
    for (std::size_t depth = 0; frame != 0 && depth < maxStackDepth; ++depth) {
        if (cFrame > extent.nativeEnd)
            return Outcome::Short;
        const std::uint8_t mark = minor == 10 ? 1 : memory.read<std::uint8_t>(frame + m_layout.entryMark);
        if (minor >= 12 && mark >= firstEntryOwner) {
            placeAt(frame);
            if (frame > extent.nativeEnd)
                return Outcome::Short;
        } else {
            const std::uintptr_t code = memory.read(frame + m_layout.code) & referenceMask;
            if (memory.read(code + m_layout.type) != m_runtime.codeType)
                return Outcome::Failed;
            const Known described = describe(frame, code, memory);
            if (described.id != 0)
                frames.emplace_back(described.id, described.role);
            if (described.role == TorchRole::ModuleCall || described.role == TorchRole::ModelMethod)
                frames.back().self = memory.read(frame + m_layout.locals) & referenceMask;
            if (described.role == TorchRole::ModuleCall && extent.endsAtModule)
                return Outcome::Short;
        }
        if (minor < 12 && mark != 0 && cFrame != 0) {
            placeAt(cFrame);
            cFrame = memory.read(cFrame + m_layout.previousCFrame);
        }
        frame = memory.read(frame + m_layout.previousFrame);
    }
    const bool reachedRoot =
        placed == frames.size() && (minor >= 12 || memory.read(cFrame + m_layout.previousCFrame) == 0);
    return reachedRoot || frame != 0 ? Outcome::Whole : Outcome::Short;
}

inline std::int64_t PythonUnwinder::instructionOffset(std::uintptr_t frame, std::uintptr_t code,
                                                      MemoryReader& memory) const
{
    if (m_layout.minor == 10)
        return 2 * std::int64_t{memory.read<std::int32_t>(frame + m_layout.instruction)};
    std::uintptr_t bytecode = code + m_layout.bytecode;
    if (m_layout.bytecodeCopies != 0) { // A count, and then a pointer to each copy.
        const std::uintptr_t index = memory.read<std::uint32_t>(frame + m_layout.copyIndex);
        bytecode = memory.read(memory.read(code + m_layout.bytecodeCopies) + sizeof(void*) * (1 + index));
    }
    return static_cast<std::int64_t>(memory.read(frame + m_layout.instruction) - bytecode);
}

inline PythonUnwinder::Known PythonUnwinder::describe(std::uintptr_t frame, std::uintptr_t code, MemoryReader& memory)
{
    const std::int64_t byteOffset = instructionOffset(frame, code, memory);
    const std::uint64_t version =
        m_layout.codeVersion != 0 ? memory.read<std::uint32_t>(code + m_layout.codeVersion) : 0;
    if (version == 0)
        return describeUnversioned(code, byteOffset, memory);
    const std::uint64_t key = mixHash(mixHash(1, code), version << 32 | static_cast<std::uint32_t>(byteOffset));
    return m_known.get(key, [&] { return readFrame(code, byteOffset, memory); });
}

PythonUnwinder::Known PythonUnwinder::readFrame(std::uintptr_t code, std::int64_t byteOffset, MemoryReader& memory)
{
    FrameRecord record{.kind = FrameKind::Python,
                       .function = readString(memory.read(code + m_layout.name), memory),
                       .file = readString(memory.read(code + m_layout.file), memory),
                       .line = pythonLine(m_layout.minor, readBytes(memory.read(code + m_layout.lineTable), memory),
                                          memory.read<std::int32_t>(code + m_layout.firstLine), byteOffset)};
    // The interpreter's own stubs, such as the one that 3.13 puts under a constructor.
    if (record.function.empty() || record.file == "__init__" || record.file == "<shim>")
        return {};
    const TorchRole role = roleOfFrame(record);
    const bool lasting = contains(record.file, "-packages/") && record.function != "<module>";
    return {m_table.frame(std::move(record)), role, lasting};
}

PythonUnwinder::Known PythonUnwinder::describeUnversioned(std::uintptr_t code, std::int64_t byteOffset,
                                                          MemoryReader& memory)
{
    const std::uintptr_t name = memory.read(code + m_layout.name);
    const std::uintptr_t file = memory.read(code + m_layout.file);
    const std::uintptr_t lineTable = memory.read(code + m_layout.lineTable);
    const auto read = [&] { return readFrame(code, byteOffset, memory); };
    std::uint64_t key = mixHash(memory.read<std::uint32_t>(code + m_layout.firstLine), code);
    for (const std::uint64_t word : {name, file, lineTable, static_cast<std::uint64_t>(byteOffset)})
        key = mixHash(key, word);
    if (const Known known = m_known.get(key, read); known.lasting)
        return known;

    // Other code comes and goes, as in a notebook, and new objects soon take the very same addresses.
    for (const Content content :
         {stringContent(name, memory), stringContent(file, memory), bytesContent(lineTable, memory)}) {
        std::array<std::uint64_t, 4> tail{};
        const std::size_t bytes = content.length * content.width;
        const std::size_t tailBytes = std::min(bytes, sizeof tail);
        memory.copy(content.address + bytes - tailBytes, tail.data(), tailBytes);
        for (const std::uint64_t word : tail)
            key = mixHash(key + bytes, word);
    }
    return m_known.get(key, read);
}

PythonUnwinder::Content PythonUnwinder::stringContent(std::uintptr_t object, MemoryReader& memory) const
{
    constexpr std::size_t longest = 1024;
    if (memory.read(object + m_layout.type) != m_runtime.stringType)
        return {};
    const std::uint32_t state = memory.read<std::uint32_t>(object + m_layout.stringState) >> m_layout.stringKindShift;
    const std::size_t width = state & 7;
    const bool compact = (state & 8) != 0;
    const bool ascii = (state & 16) != 0;
    if (!compact || width > 4)
        return {};
    return {object + (ascii ? m_layout.asciiData : m_layout.compactData),
            std::min(memory.read<std::size_t>(object + m_layout.length), longest), width};
}

PythonUnwinder::Content PythonUnwinder::bytesContent(std::uintptr_t object, MemoryReader& memory) const
{
    constexpr std::size_t longest = std::size_t{4} << 20;
    if (memory.read(object + m_layout.type) != m_runtime.bytesType)
        return {};
    return {object + m_layout.bytesData, std::min(memory.read<std::size_t>(object + m_layout.length), longest), 1};
}

std::string PythonUnwinder::readString(std::uintptr_t object, MemoryReader& memory) const
{
    const Content content = stringContent(object, memory);
    std::u32string text(content.length, 0);
    for (std::size_t i = 0; i < content.length; ++i) {
        if (!memory.copy(content.address + i * content.width, &text[i], content.width))
            return "";
    }
    return utf8Of(std::move(text));
}

std::string PythonUnwinder::readBytes(std::uintptr_t object, MemoryReader& memory) const
{
    const Content content = bytesContent(object, memory);
    std::string bytes(content.length, '\0');
    return memory.copy(content.address, bytes.data(), bytes.size()) ? bytes : "";
}

} // namespace wg
