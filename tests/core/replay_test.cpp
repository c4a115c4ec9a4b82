#include "core/model/critical_path.h"
#include "core/model/what_if.h"
#include "tests/support/simulated_program.h"

#include <gmock/gmock.h>
#include <random>

namespace wg::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

/// One step of a program, in which what is named "target" takes its time divided by `factor`.
using Step = std::function<void(SimulatedProgram&, std::int64_t factor)>;

constexpr int stepCount = 24;

SimulatedProgram play(const Step& step, std::int64_t factor, bool hasDependencies = true, int steps = stepCount)
{
    SimulatedProgram program(hasDependencies);
    for (int i = 0; i < steps; ++i)
        program.inRange("step", [&] { step(program, factor); });
    return program;
}

double trueStepNs(const Step& step, std::int64_t factor)
{
    const std::int64_t us = play(step, factor).gpuEnd() - play(step, factor, true, stepCount / 2).gpuEnd();
    return 1000.0 * static_cast<double>(us) / (stepCount / 2.0);
}

double predictedStepNs(const wg::Run& run, double factor)
{
    return predict(Model::of(run), std::array{SpeedUp{"target", factor}})->predictedStepNs;
}

void expectRightAnswers(const Step& step, double tolerance = 0.01)
{
    const RunPtr run = play(step, 1).run();
    const Model& model = Model::of(*run);
    EXPECT_NEAR(model.perStep(model.times().explainedNs) / trueStepNs(step, 1), 1, tolerance);
    for (const std::int64_t factor : {2, 10})
        EXPECT_NEAR(predictedStepNs(*run, static_cast<double>(factor)) / trueStepNs(step, factor), 1, tolerance)
            << factor;
}

void forkAndJoin(SimulatedProgram& p, std::int64_t factor)
{
    p.launch("first", 100);
    p.record(1, 7);
    p.wait(8, 1);
    p.launch("target", 1000 / factor);
    p.launch("side", 300, 8);
    p.launch("side", 400, 8);
    p.record(2, 8);
    p.wait(7, 2);
    p.launch("last", 100);
}

/// The side stream's work ends early by chance: nothing waits for it until the step's end.
void unrelatedStreams(SimulatedProgram& p, std::int64_t factor)
{
    p.launch("side", 900, 8);
    p.launch("target", 1000 / factor);
    p.launch("last", 1000);
    p.syncDevice();
}

TEST(Replay, AFasterBranchGainsOnlyUntilTheOtherIsTheLongerOne)
{
    expectRightAnswers(forkAndJoin);
    EXPECT_NEAR(predictedStepNs(*play(forkAndJoin, 1).run(), 10), 904'000, 2000);
}

TEST(Replay, StreamsThatDoNotWaitForEachOtherAreFree)
{
    expectRightAnswers(unrelatedStreams);
    EXPECT_THAT(Model::of(*play(unrelatedStreams, 1).run()).limits(), IsEmpty());
}

TEST(Replay, WithoutDependenciesKeepsTheObservedOrderAndSaysSo)
{
    const RunPtr run = play(unrelatedStreams, 1, false).run();
    EXPECT_NEAR(predictedStepNs(*run, 10), 1'910'000, 10'000);
    EXPECT_THAT(Model::of(*run).limits(), testing::ElementsAre(HasSubstr("order that was observed")));
    EXPECT_NEAR(predictedStepNs(*play(forkAndJoin, 1, false).run(), 10), 904'000, 3000);
}

TEST(Replay, TheHostWaitsOnlyForTheStreamOrTheEventThatItNames)
{
    for (const bool byEvent : {false, true}) {
        expectRightAnswers([byEvent](SimulatedProgram& p, std::int64_t factor) {
            p.launch("side", 900, 8);
            p.launch("target", 1000 / factor);
            p.record(1, 7);
            byEvent ? p.syncEvent(1) : p.syncStream(7);
            p.hostWork(1000);
        });
    }
}

TEST(Replay, TheDefaultStreamOrdersBlockingStreams)
{
    expectRightAnswers([](SimulatedProgram& p, std::int64_t factor) {
        p.makeBlocking(8);
        p.makeBlocking(9);
        p.launch("first", 100);
        p.launch("target", 1000 / factor, 8);
        p.launch("side", 400, 9);
    });
}

TEST(Replay, FollowsTheEdgesOfAGraph)
{
    expectRightAnswers([](SimulatedProgram& p, std::int64_t factor) {
        p.launchGraph({{"target", 1000 / factor}, {"other", 400}});
        p.launch("after", 50);
    });
}

TEST(Replay, AHostFunctionHoldsUpItsStream)
{
    expectRightAnswers([](SimulatedProgram& p, std::int64_t factor) {
        p.launch("target", 1000 / factor);
        p.hostFunction(700);
        p.launch("last", 100);
    });
}

TEST(Replay, AFullQueueKeepsTheHostFromRunningAhead)
{
    const Step step = [](SimulatedProgram& p, std::int64_t factor) {
        p.limitQueue(20);
        for (int i = 0; i < 60; ++i)
            p.launch("target", 200 / factor);
        p.hostWork(6000);
    };
    // With a queue of any depth, the step would be the GPU's 12 ms.
    EXPECT_GT(trueStepNs(step, 1), 14e6);
    expectRightAnswers(step, 0.02);
}

TEST(Replay, ARangeCoversTheBackwardPassOnAutogradsThread)
{
    expectRightAnswers(
        [](SimulatedProgram& p, std::int64_t factor) {
            p.add("thread 101 pt_autograd_0");
            p.launch("forward", 5);
            p.inRange("target", [&] {
                p.onThread(101, [&] {
                    for (int layer = 0; layer < 20 / factor; ++layer) {
                        p.hostWork(100);
                        p.launch("backward", 5, 8);
                    }
                });
            });
            p.hostWork(500);
            p.launch("update", 5);
        },
        0.02);
}

TEST(Replay, AgreesWithTheSimulationOfRandomPrograms)
{
    for (unsigned seed = 0; seed < 60; ++seed) {
        SCOPED_TRACE(seed);
        expectRightAnswers(
            [seed](SimulatedProgram& p, std::int64_t factor) {
                std::minstd_rand random(seed + 1);
                const auto below = [&](unsigned count) { return static_cast<int>(random() % count); };
                p.launch("target", 2000 / factor, 7 + below(3));
                for (int i = 0; i < 30; ++i) {
                    const int stream = 7 + below(3);
                    const int choice = below(12);
                    const std::int64_t us = std::int64_t{100} * (1 + below(9));
                    if (choice < 6) {
                        p.launch(choice == 0 ? "target" : "other", choice == 0 ? us / factor : us, stream);
                    } else if (choice < 10) {
                        p.record(i, 7 + below(3));
                        p.wait(stream, i);
                    } else if (choice == 10) {
                        p.syncStream(stream);
                    } else {
                        p.hostWork(us / 6);
                    }
                }
                p.syncDevice();
            },
            0.02);
    }
}

TEST(Replay, AWaitThatTheTraceDoesNotExplainShowsInTheReplay)
{
    SimulatedProgram program;
    for (int step = 0; step < 10; ++step)
        program.add(fmt::format("call cudaLaunchKernel {0}ms 3us corr={1}\nkernel late {0}.5ms 400us corr={1}\n"
                                "call cudaDeviceSynchronize {0}.01ms 895us",
                                step, step + 1));
    const RunPtr run = program.run();
    const Model& model = Model::of(*run);
    EXPECT_NEAR(model.perStep(model.times().replayedNs), 1e6, 1000);
    EXPECT_LT(model.perStep(model.times().explainedNs), 0.6e6);
    EXPECT_THAT(model.limits(), testing::ElementsAre(HasSubstr("the trace does not show")));
    EXPECT_EQ(criticalPath(model).front().kind, PathKind::Unexplained);
}

TEST(Replay, ACollectiveWaitsForTheSlowestRank)
{
    std::string text;
    for (const int rank : {0, 1}) {
        text += fmt::format("process {} dependencies\n", 200 + rank);
        text += fmt::format("kernel {} 0 {}us repeat=20 every=1102us device={}\n", rank == 0 ? "early" : "target",
                            rank == 0 ? 600 : 1000, rank);
        text += fmt::format("kernel ncclDevKernel_AllReduce {}us {}us repeat=20 every=1102us device={}\n",
                            rank == 0 ? 601 : 1001, rank == 0 ? 500 : 100, rank);
    }
    const RunPtr run = runFromText(text);
    EXPECT_NEAR(predictedStepNs(*run, 10), 702'000, 1000);
    EXPECT_NEAR(predict(Model::of(*run), std::array{SpeedUp{"early", 10}})->predictedStepNs, 1'102'000, 1000);
    EXPECT_EQ(criticalPath(Model::of(*run)).front().name, "target");
}

TEST(Replay, ALongRunIsReplayedFromWindows)
{
    const RunPtr run = play(forkAndJoin, 1, true, 12'000).run();
    EXPECT_FALSE(Model::of(*run).graph().isWhole);
    EXPECT_NEAR(predictedStepNs(*run, 10) / trueStepNs(forkAndJoin, 10), 1, 0.01);
}

TEST(CriticalPath, AddsUpToTheStepAndMovesWithAChange)
{
    const RunPtr run = play(forkAndJoin, 1).run();
    const Model& model = Model::of(*run);
    const auto namesOn = [&](const Edit& edit, double stepNs) {
        std::vector<std::string> names;
        double totalNs = 0;
        for (const PathItem& item : criticalPath(model, edit)) {
            totalNs += item.timeNs;
            if (item.kind == PathKind::Kernel)
                names.push_back(item.name);
        }
        EXPECT_NEAR(totalNs, stepNs, 1);
        return names;
    };
    const Prediction prediction = *predict(model, std::array{SpeedUp{"target", 10}});
    EXPECT_THAT(namesOn({}, prediction.stepNs), testing::ElementsAre("target", "first", "last"));
    EXPECT_THAT(namesOn(prediction.edit, prediction.predictedStepNs), testing::ElementsAre("side", "first", "last"));
}

TEST(CriticalPath, MarksTheWaitsBetweenStreams)
{
    const RunPtr run = play(forkAndJoin, 1).run();
    const Model& model = Model::of(*run);
    std::vector<std::string> waits;
    for (const PathMarks::Wait& wait : pathMarks(model, model.steps().bounds[5]).waits)
        waits.push_back((*run)[(*run)[wait.from.type].name] + '>' + (*run)[(*run)[wait.to.type].name]);
    EXPECT_THAT(waits, testing::ElementsAre("first>side", "side>last"));
}

TEST(WhatIf, ReadsAPatternAndAFactor)
{
    EXPECT_EQ(*parseSpeedUp("bs=32=1.5"), (SpeedUp{"bs=32", 1.5}));
    for (const char* bad : {"gemm", "=2", "gemm=", "gemm=0", "gemm=-1", "gemm=2x", "gemm=nan"})
        EXPECT_FALSE(parseSpeedUp(bad)) << bad;
    EXPECT_FALSE(predict(Model::of(*play(forkAndJoin, 1).run()), std::array{SpeedUp{"absent", 2}}));
}

} // namespace
} // namespace wg::test
