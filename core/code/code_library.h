#pragma once

#include "core/code/control_flow.h"
#include "core/code/line_table.h"

#include <atomic>
#include <memory>
#include <mutex>

namespace wg {

using ImagePtr = std::shared_ptr<const std::string>;

/// A cubin with its line table, and the image that both point into.
struct OpenCubin {
    explicit OpenCubin(ImagePtr bytes);
    OpenCubin(ImagePtr bytes, LineTable table);

    ImagePtr image;
    Result<Cubin> cubin;
    LineTable lines;
};

/// All that a cubin says about one function. Instruction `i` lies at offset `i * instructionBytes`.
struct FunctionCode {
    enum class Lack : std::uint8_t {
        Nothing,
        Cubin,
        Nvdisasm,
        ReadableCode,
        Rest, ///< Only the part that was asked for first has its text.
    };

    /// Code that the compiler appended for an operation such as a division. It has no source lines of its own.
    struct Routine {
        std::uint32_t begin = 0;
        std::uint32_t end = 0;
        std::string name;
    };

    std::shared_ptr<const OpenCubin> cubin; ///< Null if the recording does not hold it.
    std::vector<Instruction> instructions;  ///< Without text unless nothing, or only the rest, is lacking.
    std::vector<LocationId> locations;      ///< For each instruction.
    std::vector<Routine> routines;
    ControlFlow flow;
    std::vector<std::uint16_t> liveRegisters; ///< For each instruction, if it has its SASS.
    Lack lack = Lack::Nothing;
    std::string problem; ///< Why the code is not readable.
    bool linesArePtx = false;

    bool hasSass() const { return lack == Lack::Nothing; }
    bool hasLines() const;
};

using FunctionCodePtr = std::shared_ptr<const FunctionCode>;

/// Opens cubins and disassembles functions on demand, and remembers both. Any thread may use it.
class CodeLibrary {
public:
    struct Request {
        ImagePtr image; ///< Null is allowed.
        std::string_view symbol;
    };

    /// Uses the nvdisasm that findNvdisasm() finds.
    CodeLibrary();
    explicit CodeLibrary(std::optional<std::string> nvdisasm);

    std::shared_ptr<const OpenCubin> open(const ImagePtr& image);

    /// One for each request, never null. Asking for many at once is far quicker than asking for each.
    std::vector<FunctionCodePtr> functions(std::span<const Request> requests, const std::atomic<bool>& cancelled);

    /// Something to show while a long function is disassembled: it has text only around `pcOffset`, and takes little
    /// more than nvdisasm's start. Null where functions() would be about as quick, or has a problem to tell of.
    FunctionCodePtr firstPart(const Request& request, std::uint32_t pcOffset);

    /// The same code with the lines of its PTX in place of the source's. Null if the cubin carries no PTX.
    FunctionCodePtr withPtxLines(const FunctionCodePtr& code, std::string_view symbol);

private:
    const std::optional<std::string> m_nvdisasm;
    std::mutex m_mutex;
    std::map<ImagePtr, std::shared_ptr<const OpenCubin>> m_cubins;
    std::map<std::pair<ImagePtr, std::string>, FunctionCodePtr> m_functions;
    std::size_t m_instructionsKept = 0;
    std::pair<FunctionCodePtr, FunctionCodePtr> m_lastPtx; ///< What withPtxLines() last took and gave.
};

} // namespace wg
