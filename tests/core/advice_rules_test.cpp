#include "core/advice/advice.h"
#include "core/advice/faster_kernels.h"
#include "core/advice/kernel_facts/checked_names.h"
#include "core/advice/ranking.h"
#include "core/advice/rules.h"
#include "core/compare/finding_changes.h"
#include "tests/support/test_files.h"
#include "tests/support/text_run.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

namespace wg {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

template <class Name, auto Text>
concept Compiles = requires { typename std::bool_constant<(Name(Text()), true)>; };

static_assert(Compiles<StallName, [] { return "long_scoreboard"; }> &&
              !Compiles<StallName, [] { return "long_scorebord"; }>);
static_assert(Compiles<CounterName, [] { return "gld_efficiency"; }> && !Compiles<CounterName, [] { return "gld"; }>);

TEST(Rules, TheReleasedIdsStay)
{
    EXPECT_TRUE(checkRuleIds({"gpu-idle",           "launch-bound",  "excess-sync",       "pageable-copy",
                              "small-copies",       "no-overlap",    "allocation-churn",  "small-grid",
                              "tail-wave",          "block-size",    "low-occupancy",     "register-spill",
                              "uncoalesced-access", "poor-locality", "bank-conflicts",    "divergence",
                              "memory-latency",     "barrier-stall", "atomic-contention", "slow-math",
                              "tensor-cores-unused"}));
    EXPECT_FALSE(checkRuleIds({"gpu_idle"}));
}

TEST(Rules, EachFixHasAnExampleAndItsWordsCanBeFilledIn)
{
    for (const Rule* rule : rules::all()) {
        EXPECT_NE(rule->fixes.empty(), rule->ofMemory == nullptr) << rule->id;
        for (const Fix& fix : rule->fixes) {
            Finding finding;
            const auto language = static_cast<Language>(fix.languages & (~fix.languages + 1));
            ASSERT_TRUE(rule->complete(finding, {fix.cure, {"1", "2"}}, language)) << rule->id;
            EXPECT_EQ(finding.after, fix.after) << "another fix of " << rule->id << " hides this one";
            EXPECT_THAT(finding.before, Not(IsEmpty()));
            EXPECT_NE(finding.before, finding.after);
            EXPECT_THAT(finding.fix, Not(HasSubstr("{")));
        }
    }
}

TEST(Rules, AFixThatChangesResultsNamesTheBestOneThatDoesNot)
{
    const Advice advice =
        advise(Model::of(*test::runFromText("kernel ampere_sgemm_128x64_nn 0 1ms grid=33 repeat=100 every=1ms")));
    const Finding& top = advice.findings.at(0);
    EXPECT_EQ(top.rule, "tensor-cores-unused");
    EXPECT_TRUE(top.changesResults);
    EXPECT_THAT(top.alternative, HasSubstr("small-grid"));
}

TEST(Rules, AnotherFixIsNamedOnlyIfTheFirstLeavesItNothingToSave)
{
    const RunPtr run = test::runFromText("kernel work 0 1ms repeat=100 every=1ms");
    const Evidence evidence(Model::of(*run), summarize(*run));
    const auto insteadOf = [&](Remainder first, Remainder second) {
        std::vector<Proposal> proposals;
        for (const Remainder& left : {first, second}) {
            proposals.push_back(
                {.finding = {.rule = "block-size", .kernels = {KernelId(0)}}, .rule = &rules::blockSize});
            speedUpKernels(evidence, {{KernelId(0), left}}, false, proposals.back());
        }
        return rank(evidence, std::move(proposals)).at(0).instead;
    };
    EXPECT_THAT(insteadOf({.time = 0.5, .floor = 0.5}, {.time = 0.6, .floor = 0.5}), HasSubstr("would save 40"));
    EXPECT_THAT(insteadOf({.time = 0.988}, {.time = 0.992}), IsEmpty()) << "these two add up";
}

TEST(Rules, InstructionCountsNameTheInstruction)
{
    const RunPtr run = test::openRecording("resources/examples/planted-counters.wgp");
    const Advice advice = advise(Model::of(*run));
    if (!advice.limits.empty() && advice.limits.front().find("nvdisasm") != std::string::npos)
        GTEST_SKIP() << "needs nvdisasm";
    for (const auto& [rule, words] :
         {std::pair{"uncoalesced-access", "sectors where"}, {"bank-conflicts", "wavefronts"}}) {
        const auto finding = std::ranges::find(advice.findings, rule, &Finding::rule);
        ASSERT_NE(finding, advice.findings.end()) << rule;
        EXPECT_TRUE(finding->isMeasured);
        EXPECT_THAT(finding->evidence, testing::AllOf(HasSubstr("Its worst instruction is `"), HasSubstr(words)));
    }
}

/// Each step waits 20 ms for a DataLoader, and every `compileEvery`th also 10 ms for a compiler.
Advice loadingAndCompiling(int compileEvery)
{
    std::string text = "process 7 framework=pytorch\n";
    for (int step = 0, at = 0; step < 40; ++step, at += 22'000) {
        text += fmt::format("range _SingleProcessDataLoaderIter {}us 20ms thread=7\n", at);
        if (step % compileEvery == compileEvery - 1) {
            text += fmt::format("range compile(dynamo_timed) {}us 10ms thread=7\n", at + 21'000);
            text += fmt::format("call cudaEventRecord {}us 2us thread=7\n", at + 20'000);
            at += 11'000;
        }
        text += fmt::format("call cudaLaunchKernel {}us 4us corr={} thread=7\nkernel work {}us 1980us corr={}\n"
                            "call cudaDeviceSynchronize {}us 1985us thread=7\n",
                            at + 20'004, step + 1, at + 20'010, step + 1, at + 20'009);
    }
    return advise(Model::of(*test::runFromText(text)));
}

TEST(Rules, ALoaderAndACompilerEachGetTheirOwnTimeAndOneCompilationIsNone)
{
    const Advice both = loadingAndCompiling(1);
    ASSERT_EQ(both.findings.size(), 2U);
    EXPECT_THAT(both.findings[0].fix, HasSubstr("num_workers"));
    EXPECT_NEAR(both.findings[0].steadyShare, 20.0 / 33, 0.02);
    EXPECT_EQ(both.findings[1].rule, "recompilation");
    EXPECT_NEAR(both.findings[1].steadyShare, 11.0 / 33, 0.02);
    EXPECT_THAT(loadingAndCompiling(30).findings, testing::Each(testing::Field(&Finding::rule, "gpu-idle")));
}

/// The host works beside each kernel, and then waits for it.
RunPtr besideHostWork(int kernelUs, int hostUs)
{
    const int stepUs = std::max(kernelUs, hostUs) + 20;
    return test::runFromText(fmt::format("call cudaLaunchKernel 0 4us corr=1 repeat=50 every={0}us\n"
                                         "kernel work 6us {1}us corr=1 repeat=50 every={0}us\n"
                                         "call cudaDeviceSynchronize {2}us {3}us repeat=50 every={0}us",
                                         stepUs, kernelUs, hostUs + 4, stepUs - hostUs - 8));
}

FindingChange idleAfter(const RunPtr& next)
{
    const Comparison comparison = *compareRuns({Recordings{besideHostWork(1000, 3000)}, Recordings{next}});
    return findingChanges(comparison).at(0);
}

TEST(FindingChanges, HostWorkThatASlowerKernelHidesIsNotResolved)
{
    EXPECT_EQ(idleAfter(besideHostWork(5000, 3000)).status, FindingStatus::Remains);
    const FindingChange fixed = idleAfter(besideHostWork(1000, 100));
    EXPECT_EQ(fixed.status, FindingStatus::Resolved);
    EXPECT_NEAR(fixed.predictedNs.value_or(0), 2e6, 5e4);
    EXPECT_NEAR(fixed.measuredNs.value_or(0), 2e6, 5e4);
}

} // namespace
} // namespace wg
