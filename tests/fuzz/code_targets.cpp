#include "core/advice/kernel_facts/instruction_mix.h"
#include "core/analysis/hotspots/listing.h"
#include "core/base/system/file.h"
#include "core/base/text.h"
#include "core/code/name_scrubber.h"
#include "core/code/register_use.h"
#include "core/code/sass_parser.h"
#include "tests/fuzz/mutations.h"
#include "tests/support/test_files.h"
#include "tests/support/tiny_code.h"

#include <fmt/format.h>

namespace wg::fuzz {
namespace {

constexpr std::size_t sassInstructions = 160;

/// Has nothing but a stall reason for each kind of dependency.
const Run& sampledRun()
{
    static const Run run{.stallReasons = {"selected", "long_scoreboard", "short_scoreboard", "wait", "barrier",
                                          "membar", "sleeping", "branch_resolving", "gmma", "drain"}};
    return run;
}

/// Lists the code as if each of its first instructions had been sampled, and one place beyond it too.
void listSampled(const FunctionCodePtr& code, std::string_view symbol, Random& random)
{
    Run run = sampledRun();
    const StringId name(run.strings.append(std::string(symbol)));
    HotFunction function{.names = {name, name, name}, .launches = 1, .timeNs = 1000};
    for (std::uint32_t i = 0; i <= std::min(code->instructions.size(), sassInstructions); ++i) {
        PcProfile& pc = function.profile.pcs.emplace_back(PcProfile{i * instructionBytes});
        pc.stalls.add({ReasonId(0), 1 + random() % 9});
        pc.stalls.add({ReasonId(1 + random() % (run.stallReasons.size() - 1)), 20, 7});
        function.profile.stalls.add(pc.stalls);
    }
    const ListingPtr listing = makeListing(run, function, code);
    std::uint64_t waits = 0;
    std::uint64_t caused = 0;
    for (std::uint32_t i = 0; i < listing->instructions.size(); ++i) {
        waits += listing->instructions[i].cost.waits.samples;
        caused += listing->instructions[i].cost.caused.samples;
        listing->place(listing->instructions[i].line);
        listing->chain(i);
        mainCause(*listing, i);
    }
    require(waits == function.samples() && caused == waits, "blame neither makes nor loses a sample");
    instructionMix(run, *listing);
    if (CodeLibrary library(std::nullopt); code->cubin->cubin)
        ptxListing(run, *listing, library);
}

std::vector<std::string> cubinSeeds()
{
    std::vector<std::string> seeds{test::tinyCubin("_Z1kv", {{"/home/a", "a.cu", 1, 2}, {"/usr/include", "b.h"}}, "x")};
    for (const char* fixture : {"tests/fixtures/triton.wgp", "tests/fixtures/planted.wgp"})
        seeds.push_back(*test::openRecording(fixture)->cubins.begin()->second);
    return seeds;
}

/// Most of a cubin is code, which only nvdisasm reads. This aims at the rest.
std::string mutateCubin(std::string image, Random& random)
{
    const std::string original = image;
    const std::string_view whole = original;
    std::vector<std::string_view> parts{whole.substr(0, 64), whole.substr(whole.size() - whole.size() / 256 * 8)};
    if (const auto cubin = Cubin::open(whole)) {
        for (const Cubin::Section& section : cubin->sections()) {
            if (!section.bytes.empty() && (contains(section.name, "debug_line") || contains(section.name, "tab")))
                parts.insert(parts.end(), {section.bytes, section.bytes.substr(0, 160)});
        }
    }
    for (auto changes = 1 + random() % 6; changes > 0; --changes) {
        const std::string_view part = parts[random() % parts.size()];
        mutateField(std::span(image).subspan(static_cast<std::size_t>(part.data() - whole.data()), part.size()),
                    random);
    }
    return image;
}

bool readCubin(std::string_view input)
{
    const auto image = std::make_shared<const std::string>(input);
    const std::string scrubbed = NameScrubber().cubin(*image);
    require(scrubbed.empty() || scrubbed.size() == image->size(), "stripping keeps a cubin's size, or drops it");
    CodeLibrary library(std::nullopt);
    const auto opened = library.open(image);
    if (!opened->cubin || opened->cubin->functions().empty())
        return false;
    Random random(input.size()); // NOLINT(bugprone-random-generator-seed): a finding must repeat
    for (const Cubin::Function& function : {opened->cubin->functions().front(), opened->cubin->functions().back()}) {
        const CodeLibrary::Request request{image, function.symbol};
        listSampled(library.functions({&request, 1}, false).front(), function.symbol, random);
    }
    return true;
}

/// The kinds of instruction that the stored function lacks.
std::string writtenSass()
{
    std::string text;
    std::uint64_t address = sassBaseAddress;
    for (const char* instruction : {"S2UR UR4, SR_CTAID.X",
                                    "LDGSTS.E.BYPASS.128 [R3+0x100], desc[UR4][R6.64], !P1",
                                    "LDGDEPBAR",
                                    "DEPBAR.LE SB0, 0x1",
                                    "BAR.SYNC.DEFER_BLOCKING 0x0",
                                    "LDSM.16.M88.4 R252, [R3+UR4]",
                                    "STL.128 [R1], R8",
                                    "HGMMA.64x128x16.F32 R24, gdesc[UR4], R24, gsb0",
                                    "WARPGROUP.DEPBAR.LE gsb0, 0x0",
                                    "FFMA R4, R8, R9, R4",
                                    "@!UP0 BRA.U.ANY 0x5a5000000010",
                                    "ATOMG.E.ADD.64.STRONG.GPU PT, R2, [R2.64], R4",
                                    "MEMBAR.SC.GPU",
                                    "NANOSLEEP 0x64",
                                    "R2P PR, R0, 0x7f",
                                    "BRX R2 -0x100",
                                    "CALL.REL.NOINC 0x5a5000000130",
                                    "STG.E.U8 desc[UR4][R2.64], R4",
                                    "@P0 EXIT P1",
                                    "MUFU.RCP R0, R1",
                                    "RET.REL.NODEC R2 0x5a5000000000"})
        text += fmt::format("/*{:x}*/ {} ;\n", std::exchange(address, address + instructionBytes), instruction);
    return text;
}

std::vector<std::string> sassSeeds()
{
    std::vector<std::string> lines = split(*readFile(test::sourcePath("tests/fixtures/double_division.sass")), '\n');
    lines.resize(sassInstructions);
    return {join(lines, "\n"), writtenSass()};
}

bool readSass(std::string_view input)
{
    const auto code = std::make_shared<FunctionCode>();
    code->cubin = std::make_shared<OpenCubin>(std::make_shared<const std::string>());
    code->instructions.resize(sassInstructions);
    code->locations.resize(sassInstructions);
    const std::span instructions(code->instructions);
    parseSass(input, std::to_array<SassPiece>(
                         {{0, instructions.first(64)}, {64 * instructionBytes, instructions.subspan(64)}}));

    // The scheduling comes from the cubin, not from the text, so any can go with any text.
    Random random(input.size()); // NOLINT(bugprone-random-generator-seed): a finding must repeat
    std::size_t understood = 0;
    for (Instruction& instruction : instructions) {
        std::string encoding(instructionBytes, '\0');
        std::ranges::generate(encoding, [&] { return static_cast<char>(random()); });
        instruction.scheduling = decodeScheduling(encoding);
        registerUse(instruction.text);
        understood += instruction.text.empty() ? 0 : 1;
    }
    code->flow = ControlFlow(instructions);
    for (std::uint32_t i = 0; i < sassInstructions; ++i)
        require(code->flow.blockOf(i).begin <= i && i < code->flow.blockOf(i).end, "an instruction is in its block");
    listSampled(code, "k", random);
    return understood > 0;
}

} // namespace

Target cubinTarget()
{
    return {"cubin", cubinSeeds, mutateCubin, readCubin};
}

Target sassTarget()
{
    return {"sass", sassSeeds, mutateText, readSass};
}

} // namespace wg::fuzz
