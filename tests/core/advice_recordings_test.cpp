#include "core/advice/advice.h"
#include "core/analysis/source_lines.h"
#include "core/code/nvdisasm_search.h"
#include "tests/support/test_files.h"

#include <gmock/gmock.h>

// The advice on real recordings whose faults are known.

namespace wg {
namespace {

using testing::HasSubstr;

class RecordedAdvice : public testing::Test {
protected:
    void SetUp() override
    {
        if (!findNvdisasm())
            GTEST_SKIP() << "needs nvdisasm";
    }
};

/// The first finding on a kernel, folded or not.
Finding findingOn(const Run& run, const Advice& advice, std::string_view kernel)
{
    for (const std::vector<Finding>* list : {&advice.findings, &advice.minor}) {
        for (const Finding& finding : *list) {
            if (!finding.kernels.empty() && run[run[finding.kernels.front()].shortName] == kernel)
                return finding;
        }
    }
    return {.rule = "nothing"};
}

TEST_F(RecordedAdvice, EachPlantedFaultIsNamedAtItsLineWithAndWithoutCounters)
{
    const std::map<std::string, std::string> planted{
        {"stridedCopy", "uncoalesced-access"},  {"bankConflict", "bank-conflicts"}, {"hotAtomic", "atomic-contention"},
        {"unevenBarrier", "barrier-stall"},     {"doubleDivision", "slow-math"},    {"spilling", "register-spill"},
        {"inlinedGather", "uncoalesced-access"}};
    for (const char* path : {"tests/fixtures/planted.wgp", "resources/examples/planted-counters.wgp"}) {
        const RunPtr run = test::openRecording(path);
        const Advice advice = advise(*run);
        for (const auto& [kernel, rule] : planted) {
            const Finding finding = findingOn(*run, advice, kernel);
            ASSERT_EQ(finding.rule, rule) << kernel << " in " << path;
            // Filling the spilled array costs more than the marked line that reads it.
            EXPECT_THAT(std::string(linesOf(*run->sourceFiles.at(finding.file)).at(finding.line - 1)),
                        HasSubstr(kernel == "spilling" ? "history[" : "planted: " + kernel))
                << path;
        }
        for (const Finding& finding : advice.findings)
            EXPECT_FALSE(finding.kernels.empty()) << "replays are no fault of the host: " << finding.title;
    }
}

TEST_F(RecordedAdvice, TheToursFaultsAreFoundAndAreGoneFromItsFixedTwin)
{
    const RunPtr slow = test::openRecording("tests/fixtures/tour-samples.wgp");
    const RunPtr fixed = test::openRecording("tests/fixtures/tour-fixed-samples.wgp");
    const Advice before = advise(*slow);
    const Advice after = advise(*fixed);
    EXPECT_EQ(before.findings.at(0).rule, "pageable-copy");
    EXPECT_EQ(findingOn(*slow, before, "histogram").rule, "small-grid");
    EXPECT_EQ(findingOn(*slow, before, "blurColumns").rule, "memory-latency");
    EXPECT_EQ(findingOn(*slow, before, "transposeByColumn").rule, "uncoalesced-access");
    for (const char* healthy : {"histogram", "blurColumns", "transposeTiled", "toneCurve", "denoise"})
        EXPECT_EQ(findingOn(*fixed, after, healthy).rule, "nothing") << healthy;

    const auto denoise = std::ranges::find(before.kernels, test::kernelNamed(*slow, "denoise"), &KernelVerdict::kernel);
    ASSERT_NE(denoise, before.kernels.end());
    EXPECT_EQ(denoise->kind, KernelClass::NearComputeLimit);
}

TEST(TrainingAdvice, PythonsStartUpIsNotIdleTime)
{
    const Advice advice = advise(*test::openRecording("resources/examples/train.wgp"));
    EXPECT_GE(advice.steps, 25U);
    EXPECT_LT(advice.steadyNs, advice.runNs / 4);
    EXPECT_EQ(advice.findings.at(0).rule, "launch-bound");
    EXPECT_THAT(advice.findings[0].fix, HasSubstr("torch.compile"));
    DurationNs savingNs = 0;
    for (const Finding& finding : advice.findings)
        savingNs += finding.savingNs.value_or(0);
    EXPECT_LT(savingNs, advice.steadyNs * 11 / 10);
}

} // namespace
} // namespace wg
