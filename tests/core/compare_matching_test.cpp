#include "core/compare/matching.h"

#include "tests/support/text_run.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace wg::test {
namespace {

using testing::UnorderedElementsAre;

/// Each kernel is "NAME [options]", and is launched ten times unless its options say otherwise.
RunPtr runOf(const std::vector<std::string>& kernels)
{
    std::string text;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
        const std::size_t end = std::min(kernels[i].find(' '), kernels[i].size());
        text += fmt::format("kernel {} {}us 5us repeat=10 every=1ms{}\n", kernels[i].substr(0, end), 10 * i,
                            kernels[i].substr(end));
    }
    return runFromText(text);
}

/// "base/grid>new/grid:how" for each match; the grid is "*" for several variants.
std::vector<std::string> matched(const std::vector<std::string>& base, const std::vector<std::string>& next,
                                 const std::vector<NamePair>& pairs = {})
{
    const BothSides<Recordings> runs{{runOf(base)}, {runOf(next)}};
    const Result<Matching> matching = matchKernels(runs, pairs);
    if (!matching)
        return {matching.error().message};
    std::vector<std::string> found;
    for (const Match& match : matching->matches) {
        BothSides<std::string> text;
        for (std::size_t side = 0; side < 2; ++side) {
            const MatchedKernel& kernel = match.kernels[side];
            if (kernel.variants > 0)
                text[side] = kernel.shortName + '/' +
                             (kernel.variants > 1 ? "*" : std::to_string((*runs[side][0])[kernel.kernel].shape.gridX));
        }
        found.push_back(text.base + '>' + text.next + ':' + matchName(match.how));
    }
    return found;
}

TEST(CompareMatching, ShapesTellVariantsApartAcrossARebuild)
{
    EXPECT_THAT(matched({"k grid=1 cubin=1", "k grid=2 cubin=1"}, {"k grid=2 cubin=9 regs=64", "k grid=1 cubin=9"}),
                UnorderedElementsAre("k/1>k/1:shape", "k/2>k/2:shape"));
}

TEST(CompareMatching, CodeTellsVariantsOfOneShapeApart)
{
    const BothSides<Recordings> runs{{runOf({"k cubin=1", "k cubin=2"})}, {runOf({"k cubin=2", "k cubin=1"})}};
    const Matching matching = *matchKernels(runs, {});
    EXPECT_EQ(matching.matchOf.base[0][0], matching.matchOf.next[0][1]);
    EXPECT_NE(matching.matchOf.base[0][0], matching.matchOf.base[0][1]);
}

TEST(CompareMatching, ANewGridKeepsTheKernel)
{
    EXPECT_THAT(matched({"k grid=1", "k grid=2"}, {"k grid=3", "k grid=6"}),
                UnorderedElementsAre("k/1>k/3:name", "k/2>k/6:name"));
    EXPECT_THAT(matched({"k grid=1", "k grid=2"}, {"k grid=3"}), UnorderedElementsAre("k/*>k/3:name"));
}

TEST(CompareMatching, RareShapesGoTogether)
{
    EXPECT_THAT(matched({"k grid=1 repeat=2", "k grid=2 repeat=1"}, {"k grid=2 repeat=2", "k grid=5 repeat=2"}),
                UnorderedElementsAre("k/*>k/*:shape"));
}

TEST(CompareMatching, SurvivesOtherTemplateArgumentsAndParameters)
{
    EXPECT_THAT(matched({"tile<float,16> grid=1", "tile<half,16> grid=1", "_Z4scanIfEvPT_ grid=7", "_Z3addPf grid=2"},
                        {"tile<half,32> grid=2", "tile<float,32> grid=2", "_Z4scanIdEvPT_ grid=8", "_Z3addPfi grid=2"}),
                UnorderedElementsAre("tile<float,16>/1>tile<float,32>/2:template",
                                     "tile<half,16>/1>tile<half,32>/2:template",
                                     "scan<float>/7>scan<double>/8:template", "add/2>add/2:template"));
}

TEST(CompareMatching, GenericKernelsWithOtherFunctorsAreOtherKernels)
{
    EXPECT_THAT(matched({"each<4,at::native::detail::AddFunctor<float>>", "conv2 grid=1"},
                        {"each<4,at::native::detail::MulFunctor<float>>", "conv3 grid=1"}),
                UnorderedElementsAre("each<AddFunctor>/1024>:", ">each<MulFunctor>/1024:", "conv2/1>:", ">conv3/1:"));
}

TEST(CompareMatching, TritonNumbersMayShift)
{
    EXPECT_THAT(matched({"triton_add_8 grid=1", "triton_add_9 grid=1", "triton_add_10 grid=5", "triton_sum_11 grid=2"},
                        {"triton_mul_8 grid=1", "triton_add_10 grid=1", "triton_add_9 grid=1", "triton_add_11 grid=5",
                         "triton_sum_12 grid=3"}),
                UnorderedElementsAre("triton_add_8/1>triton_add_9/1:number", "triton_add_9/1>triton_add_10/1:number",
                                     "triton_add_10/5>triton_add_11/5:number", "triton_sum_11/2>triton_sum_12/3:number",
                                     ">triton_mul_8/1:"));
    EXPECT_EQ(withoutNumbering("add_kernel_0d1d2de"), "add_kernel");
    EXPECT_EQ(withoutNumbering("loop_add_fusion_12"), "loop_add_fusion");
    EXPECT_EQ(withoutNumbering("stage_2"), "stage_2");
}

TEST(CompareMatching, TheUserCanPairAnyTwo)
{
    EXPECT_THAT(matched({"old grid=1"}, {"fresh grid=2"}), UnorderedElementsAre("old/1>:", ">fresh/2:"));
    EXPECT_THAT(matched({"old grid=1"}, {"fresh grid=2"}, {{"old", "fresh"}}),
                UnorderedElementsAre("old/1>fresh/2:user"));
    EXPECT_THAT(matched({"old"}, {"fresh"}, {{"old", "typo"}}),
                UnorderedElementsAre("the new run has no kernel named \"typo\" left to pair"));
}

} // namespace
} // namespace wg::test
