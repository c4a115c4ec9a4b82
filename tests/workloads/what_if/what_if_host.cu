#include "what_if.h"

// Programs that the host limits.

COMPUTE_KERNEL(assembleSystem)
COMPUTE_KERNEL(gatherStatistics)
COMPUTE_KERNEL(applyCorrection)

static void CUDART_CB solveOnHost(void* microseconds)
{
    const Range range("coarse_solve");
    computeOnHost(*static_cast<const int*>(microseconds));
}

/// A host function between two kernels, and a kernel beside it.
static void hostFunction(Change& change, const Loop& loop)
{
    int solve = change.amount(2000, {{"faster_solve", 1000}});
    const int assemble = change.amount(700, {{"faster_assembly", 350}});
    const int statistics = change.amount(600, {{"faster_statistics", 300}});
    const Stream solver, side;
    const Buffer coarse(1);
    const Event forked, joined;
    loop([&] {
        solver.wide(assembleSystem, assemble);
        solver.record(forked);
        side.wait(forked);
        side.narrow(gatherStatistics, statistics);
        side.record(joined);
        coarse.download(solver.get());
        check(cudaLaunchHostFunc(solver.get(), solveOnHost, &solve));
        coarse.upload(solver.get());
        solver.wait(joined);
        solver.wide(applyCorrection, 300);
    });
}

COMPUTE_KERNEL(sumEnergy)
COMPUTE_KERNEL(moveBody)
COMPUTE_KERNEL(pullJoint)

/// One short launch for each object, after a little arithmetic for it.
static void manyLaunches(Change& change, const Loop& loop)
{
    const int bodies = change.amount(200, {{"faster_bodies", 100}});
    const int joints = change.amount(100, {{"slower_joints", 200}});
    const int energy = change.amount(240, {{"faster_energy", 120}});
    const Stream stream;
    const auto update = [&](const char* name, Kernel kernel, int objects) {
        const Range range(name);
        for (int object = 0; object < objects; ++object) {
            computeOnHost(4);
            stream.tiny(kernel);
        }
    };
    loop([&] {
        stream.wide(sumEnergy, energy);
        update("update_bodies", moveBody, bodies);
        update("update_joints", pullJoint, joints);
    });
}

COMPUTE_KERNEL(scoreQueries)

/// The host and the GPU take turns.
static void prepareThenWait(Change& change, const Loop& loop)
{
    const int parse = change.amount(2000, {{"faster_parsing", 1000}});
    const int score = change.amount(800, {{"faster_scoring", 400}});
    const Buffer queries(8), scores(change.amount(16, {{"slower_download", 32}}));
    const Stream stream;
    loop([&] {
        {
            const Range range("parse_input");
            computeOnHost(parse);
        }
        queries.upload(stream.get());
        stream.wide(scoreQueries, score);
        scores.download(stream.get());
        check(cudaStreamSynchronize(stream.get()));
    });
}

COMPUTE_KERNEL(denoiseImage)

/// The host keeps at most one frame ahead of the GPU.
static void previousEvent(Change& change, const Loop& loop)
{
    const int decode = change.amount(1600, {{"faster_decoding", 400}});
    const int denoise = change.amount(800, {{"faster_denoising", 400}, {"slower_denoising", 3200}});
    const std::array<Buffer, 2> frames{Buffer(2), Buffer(2)};
    const std::array<Event, 2> done;
    const Stream stream;
    std::size_t slot = 0;
    loop([&] {
        {
            const Range range("decode_frame");
            computeOnHost(decode);
        }
        frames[slot].upload(stream.get());
        stream.wide(denoiseImage, denoise);
        stream.record(done[slot]);
        slot = 1 - slot;
        check(cudaEventSynchronize(done[slot].get()));
    });
}

int main(int argc, char** argv)
{
    return runPrograms(argc, argv,
                       {{"host_function", hostFunction},
                        {"many_launches", manyLaunches},
                        {"prepare_then_wait", prepareThenWait},
                        {"previous_event", previousEvent}});
}
