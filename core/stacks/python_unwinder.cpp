#include "core/stacks/python_unwinder.h"

#include "core/base/text.h"
#include "core/stacks/python_lines.h"

namespace wg {
namespace {

/// From 3.12 on, each entry to the interpreter puts a frame with this owner, or a later one, on the native stack.
constexpr std::uint8_t firstEntryOwner = 3;

/// 3.14 keeps flags in the low bits of a frame's references.
constexpr std::uintptr_t referenceMask = ~std::uintptr_t{3};

void appendUtf8(std::string& text, std::uint32_t codePoint)
{
    const int following = codePoint < 0x80 ? 0 : codePoint < 0x800 ? 1 : codePoint < 0x10000 ? 2 : 3;
    const std::uint32_t lead = following == 0 ? 0 : 0xFF80U >> following;
    text += static_cast<char>(lead | codePoint >> (6 * following));
    for (int shift = 6 * (following - 1); shift >= 0; shift -= 6)
        text += static_cast<char>(0x80 | (codePoint >> shift & 63));
}

} // namespace

bool PythonUnwinder::unwind(PythonThread thread, MemoryReader& memory, std::vector<PythonFrame>& frames)
{
    if (memory.read(thread.state + m_layout.threadId) != thread.id)
        return false;
    const unsigned minor = m_layout.minor;
    std::uintptr_t cFrame = minor <= 12 ? memory.read(thread.state + m_layout.cFrame) : 0;
    std::uintptr_t frame = memory.read((minor == 11 || minor == 12 ? cFrame : thread.state) + m_layout.currentFrame);

    std::size_t placed = frames.size();
    const auto placeAt = [&](std::uintptr_t nativeAddress) {
        for (; placed < frames.size(); ++placed)
            frames[placed].nativeAddress = nativeAddress;
    };
    for (std::size_t depth = 0; frame != 0 && depth < maxStackDepth; ++depth) {
        const std::uint8_t mark = minor == 10 ? 1 : memory.read<std::uint8_t>(frame + m_layout.entryMark);
        if (minor >= 12 && mark >= firstEntryOwner) {
            placeAt(frame);
        } else {
            const std::uintptr_t code = memory.read(frame + m_layout.code) & referenceMask;
            if (memory.read(code + m_layout.type) != m_runtime.codeType)
                return false;
            if (const PythonFrame described = describe(frame, code, memory); described.id != 0)
                frames.push_back(described);
        }
        if (minor < 12 && mark != 0 && cFrame != 0) {
            placeAt(cFrame);
            cFrame = memory.read(cFrame + m_layout.previousCFrame);
        }
        frame = memory.read(frame + m_layout.previousFrame);
    }
    return true;
}

PythonFrame PythonUnwinder::describe(std::uintptr_t frame, std::uintptr_t code, MemoryReader& memory)
{
    const std::int64_t byteOffset =
        m_layout.minor == 10
            ? 2 * std::int64_t{memory.read<std::int32_t>(frame + m_layout.instruction)}
            : static_cast<std::int64_t>(memory.read(frame + m_layout.instruction) - code - m_layout.bytecode);
    const std::uintptr_t name = memory.read(code + m_layout.name);
    const std::uintptr_t file = memory.read(code + m_layout.file);
    const std::uintptr_t lineTable = memory.read(code + m_layout.lineTable);
    const auto firstLine = memory.read<std::int32_t>(code + m_layout.firstLine);

    // A freed code object's address is soon used again, so the key holds what it points to as well.
    std::uint64_t key = mixHash(static_cast<std::uint32_t>(firstLine), code);
    for (const std::uint64_t word : {name, file, lineTable, static_cast<std::uint64_t>(byteOffset)})
        key = mixHash(key, word);
    return m_known.get(key, [&]() -> PythonFrame {
        FrameRecord record{.kind = FrameKind::Python,
                           .function = readString(name, memory),
                           .file = readString(file, memory),
                           .line = pythonLine(m_layout.minor, readBytes(lineTable, memory), firstLine, byteOffset)};
        // 3.13 runs a constructor above a frame of its own, whose file has this name.
        if (record.function.empty() || record.file == "__init__")
            return {};
        const bool inAutograd = contains(record.file, "/torch/autograd/");
        return {m_table.frame(std::move(record)), inAutograd};
    });
}

std::string PythonUnwinder::readString(std::uintptr_t object, MemoryReader& memory) const
{
    constexpr std::size_t longest = 1024;
    if (memory.read(object + m_layout.type) != m_runtime.stringType)
        return "";
    const std::uint32_t state = memory.read<std::uint32_t>(object + m_layout.stringState) >> m_layout.stringKindShift;
    const std::size_t width = state & 7;
    const bool compact = (state & 8) != 0;
    const bool ascii = (state & 16) != 0;
    if (!compact || width > 4)
        return "";
    const std::uintptr_t data = object + (ascii ? m_layout.asciiData : m_layout.compactData);
    const std::size_t length = std::min(memory.read<std::size_t>(object + m_layout.length), longest);
    std::string text;
    for (std::size_t i = 0; i < length; ++i) {
        std::uint32_t codePoint = 0;
        if (!memory.copy(data + i * width, &codePoint, width))
            return "";
        appendUtf8(text, codePoint);
    }
    return validUtf8(text);
}

std::string PythonUnwinder::readBytes(std::uintptr_t object, MemoryReader& memory) const
{
    constexpr std::size_t longest = std::size_t{4} << 20;
    if (memory.read(object + m_layout.type) != m_runtime.bytesType)
        return "";
    std::string bytes(std::min(memory.read<std::size_t>(object + m_layout.length), longest), '\0');
    return memory.copy(object + m_layout.bytesData, bytes.data(), bytes.size()) ? bytes : "";
}

} // namespace wg
