#include "core/code/code_library.h"

#include "core/base/text.h"
#include "core/code/disassembler.h"
#include "core/code/live_registers.h"
#include "core/code/nvdisasm_search.h"

#include <algorithm>

namespace wg {
namespace {

using Lack = FunctionCode::Lack;

constexpr std::uint32_t oldestArchitecture = 70;
constexpr std::size_t mostInstructionsInFunction = std::size_t{1} << 20;
constexpr std::size_t mostInstructionsAtOnce = std::size_t{1} << 23;
constexpr std::size_t mostInstructionsKept = std::size_t{1} << 21;
constexpr std::size_t instructionsInFirstPart = 2048;
constexpr std::size_t fewestInstructionsInLongFunction = 12288;

/// Such a symbol is "$__internal_0_$__cuda_sm20_div_rn_f64_full", or has the kernel's name in front.
std::vector<FunctionCode::Routine> routinesIn(const Cubin& cubin, const Cubin::Function& function)
{
    constexpr std::string_view mark = "$__cuda_";
    std::vector<FunctionCode::Routine> routines;
    for (const Cubin::Function& other : cubin.functions()) {
        const std::uint64_t offset = other.start.offset - function.start.offset;
        if (other.start.section != function.start.section || offset == 0 || offset >= function.size ||
            !contains(other.symbol, mark))
            continue;
        const std::uint64_t end = offset + std::min(other.size, function.size - offset);
        routines.push_back({static_cast<std::uint32_t>(offset / instructionBytes),
                            static_cast<std::uint32_t>(end / instructionBytes),
                            std::string(other.symbol.substr(other.symbol.find(mark) + 1))});
    }
    std::ranges::sort(routines, {}, &FunctionCode::Routine::begin);
    for (std::size_t i = 1; i < routines.size(); ++i)
        routines[i - 1].end = std::min(routines[i - 1].end, routines[i].begin);
    return routines;
}

void locate(const Cubin::Function& function, FunctionCode& code)
{
    code.locations.clear();
    for (std::size_t i = 0; i < code.instructions.size(); ++i)
        code.locations.push_back(
            code.cubin->lines.find({function.start.section, function.start.offset + i * instructionBytes}));
    for (const FunctionCode::Routine& routine : code.routines)
        std::fill(code.locations.begin() + routine.begin, code.locations.begin() + routine.end, LocationId());
}

/// Fills in what needs no disassembler, and returns the function's bytes.
Result<std::string_view> readCode(std::string_view symbol, std::size_t mostInstructions, FunctionCode& code)
{
    if (!code.cubin->cubin)
        return code.cubin->cubin.error();
    const Cubin& cubin = *code.cubin->cubin;
    const Cubin::Function* function = cubin.function(symbol);
    const std::string_view bytes = function ? cubin.code(*function) : std::string_view();
    if (bytes.size() < instructionBytes)
        return Error{"the cubin is damaged, or does not hold this function"};
    if (cubin.architecture() < oldestArchitecture)
        return Error{"code for GPUs older than Volta cannot be listed"};
    if (bytes.size() / instructionBytes > mostInstructions)
        return Error{"there is too much code to list"};

    for (std::size_t offset = 0; offset + instructionBytes <= bytes.size(); offset += instructionBytes)
        code.instructions.push_back({.scheduling = decodeScheduling(bytes.substr(offset, instructionBytes))});
    code.routines = routinesIn(cubin, *function);
    locate(*function, code);
    return bytes;
}

void markUnreadable(FunctionCode& code, const Error& error)
{
    code.lack = Lack::ReadableCode;
    code.problem = error.message;
    for (Instruction& instruction : code.instructions)
        instruction = {.scheduling = instruction.scheduling};
}

void finish(FunctionCode& code, const Status& disassembled)
{
    if (!disassembled)
        return markUnreadable(code, disassembled.error());
    if (std::ranges::all_of(code.instructions, [](const Instruction& i) { return i.text.empty(); }))
        return markUnreadable(code, {"nvdisasm printed no instructions"});
    code.flow = ControlFlow(code.instructions);
    code.liveRegisters = liveRegisters(code.instructions, code.flow);
}

} // namespace

OpenCubin::OpenCubin(ImagePtr bytes)
    : image(std::move(bytes)), cubin(Cubin::open(*image)), lines(cubin ? LineTable(*cubin) : LineTable())
{}

OpenCubin::OpenCubin(ImagePtr bytes, LineTable table)
    : image(std::move(bytes)), cubin(Cubin::open(*image)), lines(std::move(table))
{}

bool FunctionCode::hasLines() const
{
    return std::ranges::any_of(locations, &LocationId::valid);
}

CodeLibrary::CodeLibrary() : CodeLibrary(findNvdisasm()) {}

CodeLibrary::CodeLibrary(std::optional<std::string> nvdisasm) : m_nvdisasm(std::move(nvdisasm)) {}

std::shared_ptr<const OpenCubin> CodeLibrary::open(const ImagePtr& image)
{
    const std::scoped_lock lock(m_mutex);
    std::shared_ptr<const OpenCubin>& cubin = m_cubins[image];
    if (!cubin)
        cubin = std::make_shared<OpenCubin>(image);
    return cubin;
}

std::vector<FunctionCodePtr> CodeLibrary::functions(std::span<const Request> requests,
                                                    const std::atomic<bool>& cancelled)
{
    std::vector<FunctionCodePtr> results;
    std::map<std::pair<ImagePtr, std::string>, FunctionCodePtr> fresh;
    std::vector<Disassembly> work;
    std::vector<FunctionCode*> awaited;
    std::size_t total = 0;
    for (const Request& request : requests) {
        const std::pair key(request.image, std::string(request.symbol));
        if (const std::scoped_lock lock(m_mutex); m_functions.contains(key)) {
            results.push_back(m_functions[key]);
            continue;
        }
        const auto code = std::make_shared<FunctionCode>(FunctionCode{.lack = Lack::Cubin});
        results.push_back(code);
        if (!request.image)
            continue;
        code->cubin = open(request.image);
        const std::size_t room = std::min(mostInstructionsInFunction, mostInstructionsAtOnce - total);
        const auto bytes = readCode(request.symbol, room, *code);
        if (!bytes) {
            markUnreadable(*code, bytes.error());
            continue;
        }
        total += code->instructions.size();
        fresh[key] = code;
        code->lack = m_nvdisasm ? Lack::Nothing : Lack::Nvdisasm;
        if (m_nvdisasm) {
            work.push_back({code->cubin->cubin->architecture(), *bytes, code->instructions});
            awaited.push_back(code.get());
        }
    }
    if (!work.empty())
        disassemble(*m_nvdisasm, work, cancelled);
    for (std::size_t i = 0; i < work.size(); ++i)
        finish(*awaited[i], work[i].status);

    // What a cancelled request did finish is kept, since the next one often asks for the same.
    if (cancelled)
        std::erase_if(fresh, [](const auto& entry) { return !entry.second->hasSass(); });
    const std::scoped_lock lock(m_mutex);
    if (total > 0 && m_instructionsKept > mostInstructionsKept) {
        m_functions.clear();
        m_instructionsKept = 0;
    }
    m_instructionsKept += total;
    m_functions.merge(fresh);
    return results;
}

FunctionCodePtr CodeLibrary::firstPart(const Request& request, std::uint32_t pcOffset)
{
    if (const std::scoped_lock lock(m_mutex);
        !m_nvdisasm || !request.image || m_functions.contains({request.image, std::string(request.symbol)}))
        return nullptr;
    const auto code = std::make_shared<FunctionCode>(FunctionCode{.cubin = open(request.image), .lack = Lack::Rest});
    const auto bytes = readCode(request.symbol, mostInstructionsInFunction, *code);
    if (!bytes || code->instructions.size() < fewestInstructionsInLongFunction)
        return nullptr;
    constexpr std::size_t half = instructionsInFirstPart / 2;
    const std::size_t first =
        std::clamp<std::size_t>(pcOffset / instructionBytes, half, code->instructions.size() - half) - half;
    const auto offset = static_cast<std::uint32_t>(first * instructionBytes);
    Disassembly part{.architecture = code->cubin->cubin->architecture(),
                     .code = bytes->substr(offset),
                     .instructions = std::span(code->instructions).subspan(first, instructionsInFirstPart),
                     .offset = offset};
    disassemble(*m_nvdisasm, {&part, 1}, false);
    return part.status ? code : nullptr;
}

FunctionCodePtr CodeLibrary::withPtxLines(const FunctionCodePtr& code, std::string_view symbol)
{
    if (code->instructions.empty())
        return nullptr;
    if (const std::scoped_lock lock(m_mutex); m_lastPtx.first == code)
        return m_lastPtx.second;
    const Cubin& cubin = *code->cubin->cubin;
    const Cubin::Function& function = *cubin.function(symbol);
    std::shared_ptr<FunctionCode> ptx;
    if (LineTable lines = LineTable::ofPtx(cubin, function.start.section); lines.find(function.start).valid()) {
        ptx = std::make_shared<FunctionCode>(*code);
        ptx->cubin = std::make_shared<OpenCubin>(code->cubin->image, std::move(lines));
        ptx->linesArePtx = true;
        locate(function, *ptx);
    }
    const std::scoped_lock lock(m_mutex);
    m_lastPtx = {code, ptx};
    return ptx;
}

} // namespace wg
