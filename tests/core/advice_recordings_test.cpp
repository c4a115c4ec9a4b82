#include "core/advice/advice.h"
#include "core/advice/kernel_facts/kernel_load.h"
#include "core/advice/kernel_proposals.h"
#include "core/advice/rules.h"
#include "core/analysis/hotspots/source_lines.h"
#include "core/code/nvdisasm_search.h"
#include "tests/support/test_files.h"

#include <gmock/gmock.h>

// The advice on real recordings whose faults are known.

namespace wg {
namespace {

Advice adviseOn(const Run& run)
{
    return advise(Model::of(run));
}

using testing::HasSubstr;
using testing::IsEmpty;

class RecordedAdvice : public testing::Test {
protected:
    void SetUp() override
    {
        if (!findNvdisasm())
            GTEST_SKIP() << "needs nvdisasm";
    }
};

/// One of the recordings in tests/fixtures/pairs, with what the kernel rules read.
struct RecordedPair {
    explicit RecordedPair(const std::string& name) : run(test::openRecording("tests/fixtures/pairs/" + name + ".wgp"))
    {}

    RunPtr run;
    Evidence evidence{Model::of(*run), summarize(*run)};
    KernelEvidence kernels{evidence, {}};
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

TEST_F(RecordedAdvice, SamplesGiveTheMemoryLoadOfBlocksSmallerThanAWarp)
{
    const RecordedPair pair("half-warps");
    const KernelFacts& kernel = pair.kernels.facts.at(0);
    EXPECT_EQ(kernel.pattern().repeatedBytes, 0);
    EXPECT_NEAR(kernel.requestedRate, kernel.counter("dram_throughput").value(), 0.2);
}

TEST_F(RecordedAdvice, WarpsWithOneItemEachCannotBeSplitAmongMoreThreads)
{
    const RecordedPair pair("few-chains");
    KernelFacts kernel = pair.kernels.facts.at(0);
    EXPECT_TRUE(rules::lowOccupancy.ofKernel(kernel));

    InstructionMix mix = *kernel.mix;
    mix.mostPerWarp = 60;
    kernel.mix = &mix;
    EXPECT_FALSE(rules::lowOccupancy.ofKernel(kernel));
}

TEST_F(RecordedAdvice, LoadsOfOneValueForAWholeWarpNeedNoMoreBytesInFlight)
{
    const RecordedPair pair("one-value-each");
    KernelFacts kernel = pair.kernels.facts.at(0);
    EXPECT_TRUE(rules::memoryLatency.ofKernel(kernel));

    SampledCode code = *kernel.code;
    code.pattern = AccessPattern{.repeatedBytes = 0.9 * (*kernel.mix)[Operation::GlobalLoad].bytes};
    kernel.code = &code;
    EXPECT_FALSE(rules::memoryLatency.ofKernel(kernel));
}

TEST_F(RecordedAdvice, FusingSavesLittleAfterAMuchShorterKernel)
{
    const RecordedPair pair("separate-passes");
    const auto fusible = std::ranges::find_if(pair.kernels.facts, [](const KernelFacts& each) {
        return rules::unfusedElementwise.ofKernel(each).has_value();
    });
    ASSERT_NE(fusible, pair.kernels.facts.end());
    KernelFacts kernel = *fusible;
    EXPECT_LT(rules::unfusedElementwise.ofKernel(kernel).value().left, 0.5);

    kernel.row.totalNs *= 100;
    EXPECT_GT(rules::unfusedElementwise.ofKernel(kernel).value().left, 0.9);
}

TEST_F(RecordedAdvice, InstancesOfATemplateShareAFindingOnOneLine)
{
    const RunPtr run = test::openRecording("tests/fixtures/pairs/block-per-element.wgp");
    const Evidence evidence(Model::of(*run), summarize(*run));
    const auto proposalsBeside = [&](const std::string& name) {
        KernelEvidence kernels(evidence, {});
        const KernelFacts first = kernels.facts.at(0);
        Kernel other = first.kernel;
        other.symbol = other.shortName;
        kernels.facts.push_back({.evidence = evidence,
                                 .row = first.row,
                                 .kernel = other,
                                 .device = first.device,
                                 .name = name,
                                 .code = first.code,
                                 .mix = first.mix});
        return kernelProposals(evidence, kernels, std::array{&rules::emptyBlocks}).size();
    };
    EXPECT_EQ(proposalsBeside("relax<double>"), 1U);
    EXPECT_EQ(proposalsBeside("smooth<double>"), 2U);
}

TEST_F(RecordedAdvice, AtomicsThatNoWarpWaitsForAreFoundByTheEmptySms)
{
    const RecordedPair pair("one-total");
    KernelFacts kernel = pair.kernels.facts.at(0);
    // The recorded kernel, as it would look if its warps ended without waiting.
    InstructionMix mix = *kernel.mix;
    mix.parts.at(static_cast<std::size_t>(Operation::GlobalAtomic)).caused = 0;
    mix.globalWaitCycles = 0;
    kernel.mix = &mix;

    kernel.emptyShare = 0.3;
    EXPECT_FALSE(rules::atomicContention.ofKernel(kernel));
    kernel.emptyShare = 0.9;
    const KernelFinding found = rules::atomicContention.ofKernel(kernel).value();
    EXPECT_THAT(found.finding.evidence, HasSubstr("no warp left"));
    EXPECT_NEAR(found.left.value(), 0.1, 0.02);
}

TEST_F(RecordedAdvice, TwoFixesOfAKernelDoNotMakeItFasterThanItsMemory)
{
    const RunPtr run = test::openRecording("tests/fixtures/pairs/short-rows.wgp");
    const Advice advice = adviseOn(*run);
    ASSERT_EQ(advice.findings.size(), 1U);
    EXPECT_EQ(advice.findings[0].rule, "block-size");
    EXPECT_GT(advice.findings[0].line, 0U);
    const auto barrier = std::ranges::find(advice.minor, "barrier-stall", &Finding::rule);
    ASSERT_NE(barrier, advice.minor.end());
    EXPECT_GT(barrier->kernelGain, 0.4) << "by itself";
    EXPECT_EQ(barrier->savingNs, 0);
    EXPECT_THAT(advice.findings[0].instead, HasSubstr("`barrier-stall` would save 48"));
}

TEST_F(RecordedAdvice, ASecondPassIsCountedInMeasuredBytes)
{
    const RunPtr run = test::openRecording("tests/fixtures/pairs/long-rows.wgp");
    const Advice advice = adviseOn(*run);
    EXPECT_EQ(advice.findings.at(0).bars.at(1).value, "512 MiB");
    EXPECT_EQ(advice.kernels.at(0).limit, "DRAM");
}

TEST_F(RecordedAdvice, SamplesCountASecondPassAsDramTrafficOnlyIfL2CannotHoldTheRows)
{
    for (const std::string name : {"short-rows", "long-rows"}) {
        const RunPtr run = test::openRecording("tests/fixtures/pairs/" + name + ".wgp");
        const Evidence evidence(Model::of(*run), summarize(*run));
        const KernelEvidence kernels(evidence, {});
        KernelFacts sampled = kernels.facts.at(0);
        sampled.metrics = nullptr;
        addSampledLoad(sampled, kernels.hot.periodLog2);
        EXPECT_NEAR(sampled.load.dram, kernels.facts[0].counter("dram_throughput").value(), 0.1) << name;
    }
}

TEST_F(RecordedAdvice, EachPlantedFaultIsNamedAtItsLineWithAndWithoutCounters)
{
    const std::map<std::string, std::string> planted{
        {"stridedCopy", "uncoalesced-access"},  {"bankConflict", "bank-conflicts"}, {"hotAtomic", "atomic-contention"},
        {"unevenBarrier", "barrier-stall"},     {"doubleDivision", "slow-math"},    {"spilling", "register-spill"},
        {"inlinedGather", "uncoalesced-access"}};
    for (const char* path : {"tests/fixtures/planted.wgp", "tests/fixtures/planted-replays.wgp",
                             "resources/examples/planted-counters.wgp"}) {
        const RunPtr run = test::openRecording(path);
        const Advice advice = adviseOn(*run);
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
    const Advice before = adviseOn(*slow);
    const Advice after = adviseOn(*fixed);
    EXPECT_EQ(before.findings.at(0).rule, "pageable-copy");
    EXPECT_EQ(findingOn(*slow, before, "histogram").rule, "small-grid");
    EXPECT_EQ(findingOn(*slow, before, "blurColumns").rule, "low-occupancy");
    EXPECT_EQ(findingOn(*slow, before, "transposeByColumn").rule, "uncoalesced-access");
    for (const char* healthy : {"histogram", "blurColumns", "transposeTiled", "toneCurve", "denoise"})
        EXPECT_EQ(findingOn(*fixed, after, healthy).rule, "nothing") << healthy;

    const auto denoise = std::ranges::find(before.kernels, test::kernelNamed(*slow, "denoise"), &KernelVerdict::kernel);
    ASSERT_NE(denoise, before.kernels.end());
    EXPECT_EQ(denoise->kind, KernelClass::NearComputeLimit);
}

Run pair(const std::string& name)
{
    return *test::openRecording("tests/fixtures/pairs/" + name + ".wgp");
}

Run withoutCounters(Run run)
{
    run.measurements = {};
    return run;
}

TEST_F(RecordedAdvice, DivergenceShowsInCountersAndInABranchWhoseSidesBothRun)
{
    const Finding counted = adviseOn(pair("mixed-kinds")).findings.at(0);
    const Finding sampled = adviseOn(withoutCounters(pair("mixed-kinds"))).findings.at(0);
    for (const Finding& finding : {counted, sampled}) {
        EXPECT_EQ(finding.rule, "divergence");
        EXPECT_LT(finding.steadyShareOf(finding.lowNs), 0.49) << "its twin saves that much";
        EXPECT_GT(finding.steadyShareOf(finding.highNs), 0.49);
    }
    EXPECT_EQ(counted.pcOffset, sampled.pcOffset);
    EXPECT_THAT(counted.toConfirm, IsEmpty());
    EXPECT_THAT(sampled.toConfirm, HasSubstr("control_flow"));
    EXPECT_THAT(adviseOn(withoutCounters(pair("mixed-kinds-fixed"))).findings, IsEmpty());
}

TEST_F(RecordedAdvice, PoorLocalityNamesTheLevelThatLacksReuse)
{
    const Finding direct = adviseOn(pair("untiled-product")).findings.at(0);
    const Finding tiled = adviseOn(pair("untiled-product-fixed")).findings.at(0);
    EXPECT_EQ(direct.rule, "poor-locality");
    EXPECT_THAT(direct.fix, HasSubstr("load a tile into shared memory"));
    EXPECT_EQ(tiled.rule, "poor-locality");
    EXPECT_THAT(tiled.fix, HasSubstr("small tile of outputs"));
}

TEST_F(RecordedAdvice, AProductInHalfPrecisionKeepsItsTypeOnTheTensorCores)
{
    const Finding finding = adviseOn(pair("half-product")).findings.at(0);
    EXPECT_THAT(finding.evidence, HasSubstr("in FP16"));
    EXPECT_THAT(finding.fix, HasSubstr("16-bit inputs"));
}

TEST_F(RecordedAdvice, ATileLoopIsToldToDoubleBufferUnlessItCopiesAsynchronously)
{
    const RunPtr run = test::openRecording("tests/fixtures/pairs/tile-at-a-time.wgp");
    const Advice advice = adviseOn(*run);
    ASSERT_EQ(advice.findings.size(), 1U) << "its registers are all needed";
    EXPECT_THAT(advice.findings[0].title, HasSubstr("waits for each tile"));

    // The same waits, with the instructions of the fixed kernel.
    const RunPtr fixed = test::openRecording("tests/fixtures/pairs/tile-at-a-time-fixed.wgp");
    const Evidence evidence(Model::of(*run), summarize(*run));
    const Evidence fixedEvidence(Model::of(*fixed), summarize(*fixed));
    const KernelEvidence kernels(evidence, {});
    const KernelEvidence fixedKernels(fixedEvidence, {});
    KernelFacts kernel = kernels.facts.at(0);
    kernel.mix = fixedKernels.facts.at(0).mix;
    EXPECT_FALSE(kernel.waitsForEachTile());
}

TEST_F(RecordedAdvice, ASmallGainNearTheMemoryLimitIsClaimedOnlyWithCounters)
{
    const Finding finding = adviseOn(pair("stream-triad")).findings.at(0);
    EXPECT_EQ(finding.rule, "narrow-access");
    EXPECT_LT(finding.steadyShareOf(finding.lowNs), 0.085) << "its twin saves that much";
    EXPECT_GT(finding.steadyShareOf(finding.highNs), 0.085);
    EXPECT_THAT(adviseOn(withoutCounters(pair("stream-triad"))).findings, IsEmpty());
}

TEST_F(RecordedAdvice, AScatteredStoreIsFoundInTheCodeThoughTheLoadsDoTheWaiting)
{
    const Finding finding = adviseOn(withoutCounters(pair("direct-transpose"))).findings.at(0);
    EXPECT_THAT(finding.title, HasSubstr("writes global memory in scattered pieces"));
    EXPECT_THAT(finding.evidence, HasSubstr("a row apart"));
    EXPECT_EQ(finding.pcOffset, adviseOn(pair("direct-transpose")).findings.at(0).pcOffset);
}

TEST_F(RecordedAdvice, LoadsFromSamplesAreThoseOfTheCounters)
{
    for (const char* name :
         {"vector-copy", "stream-triad", "byte-at-a-time", "multiply-adds", "one-warp-works", "random-bits"}) {
        const KernelVerdict counted = adviseOn(pair(name)).kernels.at(0);
        const KernelVerdict sampled = adviseOn(withoutCounters(pair(name))).kernels.at(0);
        ASSERT_TRUE(counted.fromCounters && !sampled.fromCounters) << name;
        EXPECT_EQ(sampled.kind, counted.kind) << name;
        EXPECT_NEAR(std::max(sampled.compute, sampled.memory), std::max(counted.compute, counted.memory), 0.07) << name;
    }
}

TEST_F(RecordedAdvice, StallsAreNotBlamedForTheTimeInWhichSmsAreEmpty)
{
    // Its warps mostly wait for loads, but for most of its time they have all left, and only its atomics drain.
    const RunPtr run = test::openRecording("resources/examples/tour-fixed.wgp");
    EXPECT_EQ(findingOn(*run, adviseOn(*run), "histogram").rule, "nothing");
}

TEST_F(RecordedAdvice, ATritonKernelsFixIsInTritonsTerms)
{
    EXPECT_THAT(adviseOn(*test::openRecording("tests/fixtures/triton.wgp")).findings.at(0).fix, HasSubstr("tl.arange"));
}

TEST(TrainingAdvice, OnlyHostWorkThatEndsInAnUploadIsBlamedOnTheLoader)
{
    EXPECT_THAT(adviseOn(pair("torch-slow-loader")).findings.at(0).fix, HasSubstr("num_workers"));
    const Advice training = adviseOn(*test::openRecording("tests/fixtures/train-stacks.wgp"));
    for (const Finding& finding : training.findings)
        EXPECT_NE(finding.rule, "gpu-idle") << "Python between the operators is the cost of launching";
}

TEST(TrainingAdvice, PythonsStartUpIsNotIdleTime)
{
    const Advice advice = adviseOn(*test::openRecording("tests/fixtures/train-stacks.wgp"));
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
