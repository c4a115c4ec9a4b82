#include "core/base/system/file.h"
#include "core/code/live_registers.h"
#include "core/code/register_use.h"
#include "core/code/sass_parser.h"
#include "core/code/stall_causes.h"
#include "tests/support/test_files.h"
#include "tests/support/tiny_code.h"

#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::size_t storedInstructions = 480;

/// What nvdisasm 13.0 printed for doubleDivision of tests/workloads/planted.cu.
std::string storedOutput()
{
    return *readFile(sourcePath("tests/fixtures/double_division.sass"));
}

std::vector<Instruction> parsed(std::string_view output)
{
    std::vector<Instruction> instructions(storedInstructions);
    const SassPiece piece{0, instructions};
    parseSass(output, {&piece, 1});
    return instructions;
}

RegisterSet registers(std::initializer_list<const char*> names)
{
    RegisterSet set;
    for (const char* name : names)
        set.set(registerIndex(name).value());
    return set;
}

std::vector<std::pair<int, int>> loopsOf(const ControlFlow& flow)
{
    std::vector<std::pair<int, int>> loops;
    for (const ControlFlow::Loop& loop : flow.loops())
        loops.emplace_back(loop.head, loop.last);
    return loops;
}

TEST(SassParser, ReadsStoredOutput)
{
    const std::vector<Instruction> code = parsed(storedOutput());
    EXPECT_TRUE(std::ranges::none_of(code, [](const Instruction& i) { return i.text.empty(); }));
    EXPECT_EQ(code[0x8].text, "LDG.E R2, desc[UR4][R2.64]");
    EXPECT_EQ(code[0x8].kind, InstructionKind::GlobalMemory);
    EXPECT_EQ(code[0xa].text, "UMOV UR6, 0xdb8bac71");
    EXPECT_EQ(code[0x14].text, "BSSY B1, 0x270");
    EXPECT_FALSE(code[0x14].target);
    EXPECT_EQ(code[0x20].text, "@P0 BRA P2, 0x260");
    EXPECT_TRUE(code[0x20].conditional);
    EXPECT_EQ(code[0x20].target, 0x260U);
    EXPECT_EQ(code[0x25].kind, InstructionKind::Call);
    EXPECT_EQ(code[0x25].target, 0x1790U);
    EXPECT_EQ(code.back().text, "NOP");
    EXPECT_EQ(ControlFlow(code).loops().size(), 1U);
}

TEST(SassParser, AddressesFollowThePieceThatHoldsThem)
{
    std::vector<Instruction> first(1);
    std::vector<Instruction> other(1);
    const std::vector<SassPiece> pieces{{0, first}, {0x100, other}};
    parseSass("/*5a5000000000*/ NOP ;\n/*5a5000000010*/ BRA 0x5a4fffffff30 ;\n/*5a5000000020*/ EXIT ;", pieces);
    EXPECT_EQ(first[0].text, "NOP");
    EXPECT_EQ(other[0].text, "BRA 0x20");
}

TEST(SassParser, MutatedOutputGivesAConsistentFlow)
{
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): the test must repeat
    const std::string stored = storedOutput();
    for (int round = 0; round < 150; ++round) {
        std::string output = stored;
        for (int i = 0; i < 40 && !output.empty(); ++i)
            output.replace(0, output.size() / 2, mutated(output, random).substr(0, output.size() / 2));
        std::vector<Instruction> code = parsed(mutated(output + ' ', random));
        for (Instruction& instruction : code)
            instruction.scheduling = decodeScheduling(mutated(std::string(256, 'x'), random) + std::string(16, '\xFF'));
        const ControlFlow flow(code);
        CauseFinder finder(code, flow);
        for (std::uint32_t i = round % 7; i < code.size(); i += 7) {
            ASSERT_TRUE(flow.blockOf(i).begin <= i && i < flow.blockOf(i).end);
            for (const Cause& cause : finder.causesOf(i, static_cast<Dependency>(random() % 10)))
                ASSERT_LT(cause.instruction, code.size());
        }
    }
}

TEST(Scheduling, IsReadFromTheEncoding)
{
    // LDG.E R2, desc[UR4][R2.64], and an instruction that waits for it.
    const std::array<std::uint64_t, 4> words{0x0000000402027981, 0x000ea2000c1e1900, 0x0000000200047310,
                                             0x004e240000201800};
    const std::string_view bytes(reinterpret_cast<const char*>(words.data()), sizeof words);
    const Scheduling load = decodeScheduling(bytes);
    EXPECT_EQ(load.writeBarrier, 2);
    EXPECT_EQ(load.readBarrier, Scheduling::noBarrier);
    EXPECT_EQ(load.waitMask, 0);
    EXPECT_EQ(load.stallCycles, 1);
    EXPECT_EQ(decodeScheduling(bytes.substr(instructionBytes)).waitMask, 1 << 2);
}

TEST(RegisterUse, TellsSourcesFromDestinations)
{
    const auto expectUse = [](const char* text, const RegisterSet& writes, const RegisterSet& reads) {
        EXPECT_EQ(registerUse(text).writes, writes) << text;
        EXPECT_EQ(registerUse(text).reads, reads) << text;
    };
    expectUse("@!P1 LDG.E.128 R4, desc[UR6][R2.64+0x10]", registers({"R4", "R5", "R6", "R7"}),
              registers({"P1", "UR6", "R2", "R3"}));
    expectUse("STG.E.64 [R2.64], R8", {}, registers({"R2", "R3", "R8", "R9"}));
    expectUse("IADD3 R16, P1, R16.reuse, UR4, RZ", registers({"R16", "P1"}), registers({"R16", "UR4"}));
    expectUse("IMAD.X R3, RZ, RZ, UR7, P0", registers({"R3"}), registers({"UR7", "P0"}));
    expectUse("ISETP.GE.AND P0, PT, R3, UR4, !P2", registers({"P0"}), registers({"R3", "UR4", "P2"}));
    expectUse("ATOMG.E.ADD PT, R3, [R6], R5", registers({"R3"}), registers({"R6", "R5"}));
    expectUse("FCHK P0, R0, R7", registers({"P0"}), registers({"R0", "R7"}));
    expectUse("DMUL R10, -R4, |R2|", registers({"R10", "R11"}), registers({"R4", "R5", "R2", "R3"}));
    expectUse("@P0 BRA P2, 0x260", {}, registers({"P0", "P2"}));
    expectUse("S2R R2, SR_CTAID.X", registers({"R2"}), {});
    expectUse("IMAD.WIDE R2, R5, 0x4, R8", registers({"R2", "R3"}), registers({"R5", "R8", "R9"}));
    expectUse("F2F.F32.F64 R0, R4", registers({"R0"}), registers({"R4", "R5"}));
    expectUse("LDSM.16.M88.2 R2, [R21]", registers({"R2", "R3"}), registers({"R21"}));
    expectUse("HMMA.16816.F16 R16, R8.reuse, R20, R4", registers({"R16", "R17"}),
              registers({"R8", "R9", "R10", "R11", "R20", "R21", "R4", "R5"}));
    EXPECT_EQ(registerUse("HGMMA.64x128x16.F32.BF16 R24, gdesc[UR8], R24").writes.count(), 64U);
}

TEST(LiveRegisters, LastFromAWriteToTheLastReadAndAroundALoop)
{
    const auto code = test::codeFromText(R"(
        MOV R2, 0x1
        MOV R3, 0x2
        FADD R4, R3, R3
        FADD R2, R2, R4
        @P0 BRA #2
        @P1 MOV R6, 0x0
        STG.E [R2], R6
        EXIT)");
    EXPECT_THAT(liveRegisters(code->instructions, code->flow), testing::ElementsAre(2, 3, 4, 4, 3, 3, 3, 1));
}

TEST(LiveRegisters, OneCallersRegistersDoNotCountAtAnothers)
{
    const auto code = test::codeFromText(R"(
        MOV R0, 0x1
        CALL.REL.NOINC #7
        LDG.E.128 R8, [R0]
        MOV R0, 0x2
        CALL.REL.NOINC #7
        STG.E.128 [R0], R8
        EXIT
        FADD R0, R0, R0
        RET.REL.NODEC RZ 0x0)");
    const std::vector<std::uint16_t> live = liveRegisters(code->instructions, code->flow);
    EXPECT_EQ(live[1], 2);
    EXPECT_EQ(live[4], 6);
}

TEST(ControlFlow, FindsNestedLoops)
{
    const auto code = codeFromText("NOP\nNOP\nNOP\n@P0 BRA #2\n@P1 BRA #1\nEXIT\nBRA #6");
    EXPECT_THAT(loopsOf(code->flow), ElementsAre(std::pair(1, 4), std::pair(2, 3)));
    EXPECT_EQ(code->flow.blockOf(0).loopDepth, 0U);
    EXPECT_EQ(code->flow.blockOf(2).loopDepth, 2U);
    EXPECT_EQ(code->flow.blockOf(4).loopDepth, 1U);
    EXPECT_THAT(code->flow.blockOf(6).entries, IsEmpty());
}

TEST(ControlFlow, AJumpBackFromCodeOutOfLineIsNoLoop)
{
    const auto code = codeFromText("@P0 BRA #3\nNOP\nEXIT\nNOP\nBRA #1");
    EXPECT_THAT(loopsOf(code->flow), IsEmpty());
    EXPECT_THAT(code->flow.blockOf(1).entries, ElementsAre(0, 4));
}

TEST(ControlFlow, TheCasesOfAJumpTableFollowItsBranch)
{
    const auto code = codeFromText("BRX R4 -0x10\nEXIT\nNOP\nEXIT");
    EXPECT_THAT(code->flow.blockOf(2).entries, ElementsAre(0));
}

} // namespace
} // namespace wg::test
