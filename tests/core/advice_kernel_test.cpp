#include "core/advice/advice.h"
#include "core/advice/kernel_facts/early_exit.h"
#include "core/advice/kernel_facts/instruction_mix.h"
#include "tests/support/text_run.h"

#include <cmath>
#include <gmock/gmock.h>

// The rules that need code are tested on real recordings, in advice_recordings_test.cpp and by
// tests/bench/advice_score.cpp.

namespace wg {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Advice adviceOn(const std::string& shape, const std::string& more = "", const std::string& name = "work")
{
    return advise(
        Model::of(*test::runFromText("kernel " + name + " 0 1ms repeat=100 every=1ms " + shape + '\n' + more)));
}

std::vector<std::string> rulesOf(const Advice& advice)
{
    std::vector<std::string> rules;
    for (const Finding& finding : advice.findings)
        rules.push_back(finding.rule);
    return rules;
}

const std::string waitingForLoads = "samples work 16 long_scoreboard 9000 not_issued=8500\nsamples work 0 selected 300";

TEST(KernelAdvice, TheLaunchShapeAloneGivesFindings)
{
    const Finding quarter = adviceOn("grid=33").findings.at(0);
    EXPECT_NEAR(quarter.steadyShare, 1 - std::pow(0.25, 0.95), 0.01);
    EXPECT_NEAR(*quarter.kernelGain, quarter.steadyShare, 0.001) << "it is the whole step";
    EXPECT_LT(quarter.lowNs, quarter.savingNs);
    EXPECT_GT(quarter.steadyShareOf(quarter.highNs), 0.75);
    EXPECT_THAT(rulesOf(adviceOn("grid=270 block=1024")), ElementsAre("tail-wave"));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000 block=48")), ElementsAre("block-size"));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000")), IsEmpty());
}

TEST(KernelAdvice, SmallerBlocksCannotSplitAWarpAmongSchedulers)
{
    const std::string busy = "samples work 0 selected 900000";
    EXPECT_THAT(rulesOf(adviceOn("grid=133 block=1024", busy)), ElementsAre("tail-wave"));
    EXPECT_THAT(rulesOf(adviceOn("grid=133 block=128", busy)), IsEmpty()) << "some scheduler must run two warps";
}

TEST(KernelAdvice, LanesThatAreOnlyPredicatedOffAreNoDivergence)
{
    const auto withActiveLanes = [](int lanes) {
        const std::string counts = "smsp__inst_executed.sum=1000 smsp__thread_inst_executed_pred_on.sum=16000 "
                                   "smsp__thread_inst_executed.sum=";
        return rulesOf(
            adviceOn("grid=100000", "measure work 5us grid=100000 " + counts + std::to_string(1000 * lanes)));
    };
    EXPECT_THAT(withActiveLanes(16), ElementsAre("divergence"));
    EXPECT_THAT(withActiveLanes(32), IsEmpty());
}

TEST(KernelAdvice, LowOccupancyHasNoEstimateUntilSamplesShowThatItMatters)
{
    const std::string shape = "grid=100000 block=128 shared=100000";
    const Finding unsure = adviceOn(shape).findings.at(0);
    EXPECT_THAT(unsure.title, HasSubstr("shared memory"));
    EXPECT_FALSE(unsure.savingNs);
    EXPECT_THAT(unsure.toConfirm, HasSubstr("hotspots"));

    const Advice sampled = adviceOn(shape, waitingForLoads);
    ASSERT_THAT(rulesOf(sampled), ElementsAre("low-occupancy")) << "the latency is its symptom";
    EXPECT_GT(sampled.findings[0].steadyShare, 0.5);
    EXPECT_THAT(rulesOf(adviceOn(shape, "samples work 0 selected 9000")), IsEmpty());
}

TEST(KernelAdvice, WaitingForMemoryIsNoFaultInAFullKernel)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=100000", waitingForLoads)), IsEmpty());
    EXPECT_THAT(rulesOf(adviceOn("grid=132 block=128", waitingForLoads)), ElementsAre("low-occupancy"));
}

TEST(KernelAdvice, TooFewThreadsAreFoundInAGridThatJustMissesSomeSms)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=128 block=128", waitingForLoads)), ElementsAre("low-occupancy"));
    EXPECT_EQ(adviceOn("grid=64 block=128", waitingForLoads).findings.at(0).rule, "small-grid");
}

TEST(KernelAdvice, TooFewThreadsCannotHideTheLatencyOfArithmeticEither)
{
    const std::string dependent = "samples work 16 wait 9000 not_issued=8000\nsamples work 0 selected 2000";
    const Finding finding = adviceOn("grid=132 block=128", dependent).findings.at(0);
    EXPECT_EQ(finding.rule, "low-occupancy");
    EXPECT_THAT(finding.evidence, HasSubstr("its previous instruction"));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000", dependent)), IsEmpty());
}

TEST(KernelAdvice, TooFewSamplesAreNotJudged)
{
    const Advice advice = adviceOn("grid=100000", "samples work 16 barrier 90 not_issued=90");
    EXPECT_THAT(advice.findings, IsEmpty());
    EXPECT_THAT(advice.limits, Contains(HasSubstr("too few PC samples")));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000", "samples work 16 barrier 9000 not_issued=9000")),
                ElementsAre("barrier-stall"));
}

TEST(KernelAdvice, BarriersAreNoFaultWhileOtherWarpsKeepTheSchedulersBusy)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=100000", "samples work 16 barrier 9000 not_issued=3000\n"
                                                "samples work 0 not_selected 5000\nsamples work 32 selected 1500")),
                IsEmpty());
}

TEST(KernelAdvice, ALibrarysKernelGetsOnlyWhatItsCallerCanChange)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=100000 block=8", "", "cudnn_winograd")), IsEmpty());
    EXPECT_THAT(adviceOn("grid=4", "", "cudnn_winograd").findings.at(0).fix, HasSubstr("batched"));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000", "", "ampere_sgemm_128x64_nn")), ElementsAre("tensor-cores-unused"));
}

TEST(KernelAdvice, AKernelThatTakesThrustsTypesIsTheUsers)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=100000 block=8", "", "mix(thrust::complex<float>*)")),
                ElementsAre("block-size"));
    EXPECT_THAT(rulesOf(adviceOn("grid=100000 block=8", "", "thrust::agent<int>(int*)")), IsEmpty());
}

TEST(KernelAdvice, SmallGridsThatRunSideBySideFillTheGpu)
{
    EXPECT_THAT(rulesOf(adviceOn("grid=66", "kernel work 1us 1ms grid=66 stream=8 repeat=100 every=1ms")), IsEmpty());
}

TEST(EarlyExit, ACheckOfTheThreadIsToldFromOneOfTheBlock)
{
    const Instruction exit{"@P0 EXIT", InstructionKind::Leave, true};
    const std::vector<Instruction> code{{"S2UR UR4, SR_CTAID.X"},
                                        {"ISETP.LE.AND P0, PT, R9, UR4, PT"},
                                        exit,
                                        {"S2R R3, SR_TID.X"},
                                        {"ISETP.GE.AND P0, PT, R3.reuse, UR6, PT"},
                                        exit,
                                        {"LDG.E R0, [R2.64]", InstructionKind::GlobalMemory},
                                        exit,
                                        {"NOP"}};
    const EarlyExit ofThread = earlyExit(code, std::array{8.0, 8.0, 8.0, 8.0, 8.0, 8.0, 2.0, 2.0, 0.1}).value();
    EXPECT_EQ(ofThread.instruction, 5U) << "the last exit depends on data";
    EXPECT_FALSE(ofThread.dependsOnBlock);
    EXPECT_EQ(ofThread.passing, 0.25);
    EXPECT_TRUE(earlyExit(code, std::array{8.0, 8.0, 8.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0}).value().dependsOnBlock);
}

TEST(InstructionMix, ManySharedAccessesBetweenBarriersAreNoTree)
{
    const auto worksInRounds = [](double accessesPerBarrier) {
        InstructionMix mix;
        mix.parts.at(static_cast<std::size_t>(Operation::Barrier)).issued = 0.05;
        mix.parts.at(static_cast<std::size_t>(Operation::Shared)).issued = 0.05 * accessesPerBarrier;
        return mix.worksInRounds();
    };
    EXPECT_TRUE(worksInRounds(3));
    EXPECT_FALSE(worksInRounds(12));
}

TEST(InstructionMix, KnowsAPreciseFunctionByOneOfItsConstants)
{
    EXPECT_THAT(preciseFunctionOf("FSETP.GE.AND P0, PT, |R0|, 105615, PT")->names, HasSubstr("sinf"));
    EXPECT_THAT(preciseFunctionOf("FFMA R7, R6.reuse, -R7, 0.14084610342979431152")->names, HasSubstr("logf"));
    EXPECT_FALSE(preciseFunctionOf("FSETP.GE.AND P0, PT, |R0|, 1056150, PT"));
    EXPECT_FALSE(preciseFunctionOf("FFMA R7, R6, R7, 0.5"));
}

TEST(InstructionMix, ReadsOperationsAndWidths)
{
    EXPECT_EQ(operationOf("@!P0 REDG.E.ADD.F32.FTZ.RN.STRONG.GPU desc[UR4][R2.64], R5"), Operation::GlobalAtomic);
    EXPECT_EQ(operationOf("HGMMA.64x128x16.F32.BF16 R24, gdesc[UR4], R24"), Operation::Tensor);
    EXPECT_EQ(operationOf("LDC.U8 R5, c[0x3][R5]"), Operation::IndexedConstant);
    EXPECT_EQ(operationOf("LDC R0, c[0x0][RZ]"), Operation::Other);
    EXPECT_EQ(operationOf("LDC.64 R2, c[0x0][0x210]"), Operation::Other);
    EXPECT_EQ(accessBytes("LDG.E.128.CONSTANT R4, desc[UR4][R4.64]"), 16U);
    EXPECT_EQ(accessBytes("STG.E.U8 desc[UR4][R2.64], R5"), 1U);
    EXPECT_EQ(accessBytes("LDG.E R4, desc[UR4][R4.64]"), 4U);
}

} // namespace
} // namespace wg
