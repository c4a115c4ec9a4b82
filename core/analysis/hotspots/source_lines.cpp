#include "core/analysis/hotspots/source_lines.h"

#include "core/base/symbol_names.h"
#include "core/base/system/file.h"
#include "core/code/source_paths.h"

namespace wg {
namespace {

SourceLine describe(const LineTable& lines, const Location& location)
{
    return {lines.files()[location.file].path, location.line,
            location.inlinedFunction.empty() ? "" : shortName(demangle(std::string(location.inlinedFunction)))};
}

FunctionCodePtr codeWithoutSass(const Run& run, FunctionId function)
{
    const CodeLibrary::Request request{cubinImage(run, run[function]), run[run[function].symbol]};
    return CodeLibrary(std::nullopt).functions({&request, 1}, false).front();
}

std::optional<SourceLine> lineAt(const FunctionCode& code, std::size_t index)
{
    const LocationId own =
        index < code.locations.size() ? ownLocation(code.cubin->lines, code.locations[index]) : LocationId();
    return own.valid() ? std::optional(describe(code.cubin->lines, code.cubin->lines[own])) : std::nullopt;
}

} // namespace

std::string formatSourceLine(std::string_view file, std::uint32_t line)
{
    return std::string(fileName(file)) + ':' + std::to_string(line);
}

std::vector<SourceLine> inlineChain(const LineTable& lines, LocationId location)
{
    std::vector<SourceLine> chain;
    for (; location.valid(); location = lines[location].caller) {
        if (lines[location].line != 0)
            chain.push_back(describe(lines, lines[location]));
    }
    return chain;
}

LocationId ownLocation(const LineTable& lines, LocationId location)
{
    LocationId innermost;
    for (; location.valid(); location = lines[location].caller) {
        if (lines[location].line == 0)
            continue;
        if (!isLibrarySource(lines.files()[lines[location].file].path))
            return location;
        innermost = innermost.valid() ? innermost : location;
    }
    return innermost;
}

ImagePtr cubinImage(const Run& run, const Function& function)
{
    auto found = run.cubins.find(function.cubin);
    if (found == run.cubins.end())
        found = run.cubins.find(cubinPartId(function.cubin, run[function.symbol]));
    return found == run.cubins.end() ? nullptr : found->second;
}

std::optional<SourceLine> sourceLineOf(const Run& run, FunctionId function, std::uint32_t pcOffset)
{
    return lineAt(*codeWithoutSass(run, function), pcOffset / instructionBytes);
}

std::optional<SourceLine> awaitedLineOf(const Run& run, FunctionId function, std::uint32_t pcOffset)
{
    const FunctionCodePtr code = codeWithoutSass(run, function);
    const std::size_t waiter = pcOffset / instructionBytes;
    if (waiter >= code->instructions.size())
        return std::nullopt;
    const unsigned awaited = code->instructions[waiter].scheduling.waitMask;
    for (std::size_t i = waiter; i-- > 0;) {
        if (awaited >> code->instructions[i].scheduling.writeBarrier & 1)
            return lineAt(*code, i);
    }
    return lineAt(*code, waiter);
}

std::vector<std::string_view> linesOf(const SourceFileRecord& file)
{
    std::vector<std::string_view> lines;
    for (std::string_view rest = file.content; !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        if (line.ends_with('\r'))
            line.remove_suffix(1);
        lines.push_back(line);
    }
    return lines;
}

} // namespace wg
