#include "core/code/warp_addresses.h"

#include "tests/support/tiny_code.h"

#include <gtest/gtest.h>

namespace wg {
namespace {

/// Of a load of floats at the index that `arithmetic` leaves in R0, which starts as the thread's number in the grid.
std::optional<WarpAddresses> loadAfter(const std::string& arithmetic,
                                       const std::array<std::uint32_t, 3>& block = {256, 1, 1})
{
    const auto code = test::codeFromText("S2R R0, SR_TID.X\n"
                                         "S2UR UR4, SR_CTAID.X\n"
                                         "LDC R3, c[0x0][RZ]\n"
                                         "IMAD R0, R3, UR4, R0\n"
                                         "ULDC.64 UR8, c[0x0][0x208]\n"
                                         "LDC.64 R4, c[0x0][0x210]\n" +
                                         arithmetic +
                                         "IMAD.WIDE.U32 R2, R0, 0x4, R4\n"
                                         "LDG.E R6, desc[UR8][R2.64+0x100]");
    return warpAddresses(*code, block).back();
}

TEST(WarpAddresses, FollowTheThreadsIndexThroughArithmetic)
{
    const WarpAddresses plain = loadAfter("").value();
    EXPECT_EQ(plain.strideBytes(), 4U);
    EXPECT_EQ(plain.efficiency(4), 1);

    const WarpAddresses column = loadAfter("SHF.L.U32 R0, R0, 0xb, RZ\nIADD3 R0, -R0, 0x7, RZ\n").value();
    EXPECT_EQ(column.strideBytes(), 8192U);
    EXPECT_EQ(column.efficiency(4), 0.125);
    EXPECT_FALSE(column.strideIsGuessed);

    EXPECT_EQ(loadAfter("LEA R0, R0, R0, 0x1\n").value().strideBytes(), 12U);
}

TEST(WarpAddresses, AStrideFromAnArgumentIsAGuess)
{
    const WarpAddresses rows = loadAfter("IMAD R0, R0, c[0x0][0x218], RZ\n").value();
    EXPECT_TRUE(rows.strideIsGuessed);
    EXPECT_EQ(rows.efficiency(4), 0.125);

    const WarpAddresses rowPerWarp = loadAfter("SHF.R.U32.HI R7, RZ, 0x5, R0\n"
                                               "LOP3.LUT R0, R0, 0x1f, RZ, 0xc0, !PT\n"
                                               "IMAD R0, R7, c[0x0][0x218], R0\n")
                                         .value();
    EXPECT_FALSE(rowPerWarp.strideIsGuessed);
    EXPECT_EQ(rowPerWarp.efficiency(4), 1);
}

TEST(WarpAddresses, TheBlocksShapeDecidesWhichThreadsAWarpHas)
{
    const std::string image = "S2R R7, SR_TID.Y\nLEA R0, R7, R0, 0xa\n";
    EXPECT_EQ(loadAfter(image, {32, 8, 1}).value().efficiency(4), 1);
    EXPECT_EQ(loadAfter(image, {2, 128, 1}).value().efficiency(4), 0.25);
}

TEST(WarpAddresses, OneWordForAllThreadsWastesNothing)
{
    EXPECT_EQ(loadAfter("MOV R0, UR4\n").value().efficiency(4), 1);
}

TEST(WarpAddresses, LoadedIndicesAndGuessedMasksAreNotKnown)
{
    EXPECT_FALSE(loadAfter("IMAD.WIDE R2, R0, 0x4, R4\nLDG.E R0, desc[UR8][R2.64]\n"));
    EXPECT_FALSE(loadAfter("LOP3.LUT R0, R0, c[0x0][0x218], RZ, 0xc0, !PT\n"));
    EXPECT_TRUE(loadAfter("LDG.E R7, desc[UR8][R4.64]\nIADD3 R0, R0, R7, RZ\n")) << "all threads load one offset";
}

TEST(WarpAddresses, AnAddressIsConstantOnlyWithoutTheThreadsOrTheBlocksIndex)
{
    EXPECT_TRUE(loadAfter("MOV R0, 0x3\n").value().isConstant);
    EXPECT_FALSE(loadAfter("MOV R0, UR4\n").value().isConstant);
    EXPECT_FALSE(loadAfter("S2R R0, SR_TID.X\n").value().isConstant);
    EXPECT_FALSE(loadAfter("LDG.E R0, desc[UR8][R4.64]\n").value().isConstant) << "another block may change it";
}

TEST(WarpAddresses, OffsetsFromOneArgumentShareIt)
{
    const std::size_t first = loadAfter("").value().argument;
    EXPECT_NE(first, 0U);
    EXPECT_EQ(loadAfter("SHF.L.U32 R0, R0, 0x2, RZ\nIADD3 R4, R4, 0x40, RZ\n").value().argument, first);
    EXPECT_NE(loadAfter("LDC.64 R4, c[0x0][0x218]\n").value().argument, first);
}

TEST(WarpAddresses, ThreadsThatMeetInABankRepeatPasses)
{
    const auto repeats = [](const std::string& pitch, const std::string& load, std::uint32_t bytes) {
        const auto code = test::codeFromText("S2R R0, SR_TID.X\nIMAD R0, R0, " + pitch + ", RZ\n" + load);
        return warpAddresses(*code, {256, 1, 1}).back().value().repeatedPasses(bytes);
    };
    EXPECT_EQ(repeats("0x80", "LDS R4, [R0+0x10]", 4), 31U);
    EXPECT_EQ(repeats("0x84", "LDS R4, [R0+0x10]", 4), 0U);
    EXPECT_EQ(repeats("0x2", "LDS R4, [R0.X4]", 4), 1U);
    EXPECT_EQ(repeats("0x10", "LDS.128 R4, [R0]", 16), 0U);
    EXPECT_EQ(repeats("0x0", "LDS R4, [R0]", 4), 0U);
}

TEST(WarpAddresses, APathThatLeavesDoesNotSpoilTheOther)
{
    EXPECT_EQ(loadAfter("@P0 BRA #9\nSHF.L.U32 R0, R0, 0xb, RZ\nEXIT\n").value().strideBytes(), 4U);
}

} // namespace
} // namespace wg
