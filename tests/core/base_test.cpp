#include "core/base/caught_exceptions.h"
#include "core/base/name_pattern.h"
#include "core/base/symbol_names.h"
#include "core/base/system/background_thread.h"
#include "core/base/system/process.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>
#include <gtest/gtest.h>
#include <latch>

namespace wg {
namespace {

TEST(Units, HaveThreeDigitsAndRollOver)
{
    EXPECT_EQ(formatDuration(850), "850 ns");
    EXPECT_EQ(formatDuration(12'340), "12.3 µs");
    EXPECT_EQ(formatDuration(999'900), "1.00 ms");
    EXPECT_EQ(formatDuration(135e9), "2.25 min");
    EXPECT_EQ(formatBytes(1.5 * 0x1p20), "1.50 MiB");
    EXPECT_EQ(formatQuantity(1.234e12, "B/s"), "1.23 TB/s");
    EXPECT_EQ(formatNumber(0.01234), "0.0123");
    EXPECT_EQ(formatPercent(0.1234), "12.3%");
    EXPECT_EQ(formatCount(1'234'567), "1,234,567");
}

TEST(Units, WhatWasNotMeasuredOrIsTinyIsNotZero)
{
    EXPECT_EQ(formatDuration(NAN), "–");
    EXPECT_EQ(formatPercent(1e-7), "<0.01%");
}

TEST(Text, PrintableEscapesControlsAndKeepsAccents)
{
    EXPECT_EQ(printable("é\x1B[2J\n\xC2\x9B\xFF"), "é\\x1b[2J\\x0a\\x9b\xEF\xBF\xBD");
    EXPECT_EQ(validUtf8("a\xED\xA0\x80z"), "a\uFFFDz"); // A surrogate.
    EXPECT_EQ(validUtf8("cut \xE2\x82"), "cut \uFFFD");
    EXPECT_EQ(utf8Of({U'é', 0xDC80, U'😀', 0x110000}), "é\uFFFD😀\uFFFD");
}

TEST(Text, AQuotedCommandReachesAShellUnchanged)
{
    const std::vector<std::string> words{"", "it's", "$HOME `id`", "a\nb", "*"};
    const auto echoed = runCommand({"sh", "-c", "printf '%s|' " + shellQuote(words)}, 10 * second);
    EXPECT_EQ(echoed->out, join(words, "|") + '|');
}

TEST(Process, AHelperThatHangsIsKilled)
{
    EXPECT_FALSE(runCommand({"sleep", "30"}, 50 * millisecond));
}

TEST(SymbolNames, ShortNamesKeepWhatTellsKernelsApart)
{
    EXPECT_EQ(shortName(demangle("_Z5saxpyPfS_")), "saxpy");
    EXPECT_EQ(shortName("void (anonymous namespace)::advance<3u>(unsigned int*)"), "advance<3u>");
    EXPECT_EQ(shortName("void at::native::vectorized_elementwise_kernel<4, at::native::FillFunctor<float>, "
                        "std::array<char*, 1ul> >(int)"),
              "vectorized_elementwise_kernel<FillFunctor>");
    EXPECT_EQ(shortName("triton_poi_fused_add_0"), "triton_poi_fused_add_0");
    EXPECT_EQ(shortName("_ZN7cutlass13device_kernelI" + std::string(2000, 'i')), "device_kernel<…>");
}

TEST(SymbolNames, AnyLengthIsDemangledAndNoSymbolExhaustsTheStackOrTheMemory)
{
    std::string tiles;
    for (int i = 0; i < 400; ++i)
        tiles += "4TileILi" + std::to_string(i) + "EE";
    const std::string name = demangle("_Z4longIJ" + tiles + "EEvPi");
    EXPECT_TRUE(name.starts_with("void long<Tile<0>, Tile<1>, ") && name.ends_with("Tile<399> >(int*)")) << name;
    EXPECT_EQ(shortName(demangle("_ZN8__main__6gatherB2v1B8cw51cXTLEf")), "gather");

    const std::string deep = "_Z1f" + std::string(65000, 'P') + 'i';
    EXPECT_EQ(demangle(deep), deep);
    std::string doubling = "_Z1f1A1BIS_S_E";
    for (const char part : std::string("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        doubling += std::string("S0_IS") + part + "_S" + part + "_E";
    EXPECT_EQ(demangle(doubling), doubling);
}

TEST(BackgroundThread, GoesOnAfterAnExceptionAndKeepsItForANotice)
{
    std::latch steps(2);
    int started = 0;
    {
        const BackgroundThread thread("test-thread", millisecond, [&] {
            if (++started <= 2)
                steps.count_down();
            throw std::runtime_error("no room");
        });
        steps.wait();
    }
    EXPECT_EQ(takeCaughtException(), "no room in test-thread");
    EXPECT_EQ(takeCaughtException(), std::nullopt);
}

TEST(NamePattern, IsASubstringOrARegularExpression)
{
    EXPECT_TRUE(NamePattern("add(float*").matches("void add(float*, int)"));
    EXPECT_TRUE(NamePattern("^soft|gelu$").matches("fused_gelu"));
    EXPECT_FALSE(NamePattern("^soft|gelu$").matches("gelu_backward"));
}

TEST(NamePattern, CollectivesAreKnownByTheirOwnName)
{
    EXPECT_TRUE(isCommunicationKernel("ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"));
    EXPECT_TRUE(isCommunicationKernel("void vllm::cross_device_reduce_1stage<half, 2>(vllm::RankData*)"));
    EXPECT_FALSE(isCommunicationKernel("void reduce_kernel<512, AllReduceOp>(float*)"));
    EXPECT_FALSE(isCommunicationKernel("void block_all_reduce_sum<256>(float*)"));
}

} // namespace
} // namespace wg
