#include "what_if.h"

// Programs that the GPU limits.

COMPUTE_KERNEL(splitDomain)
COMPUTE_KERNEL(relaxNorth)
COMPUTE_KERNEL(relaxSouth)
COMPUTE_KERNEL(mergeDomain)

/// Two streams of kernels that each fill the GPU, and a host that runs far ahead.
static void forkTwoDeepQueue(Change& change, const Loop& loop)
{
    const int plan = change.amount(500, {{"faster_plan", 250}, {"slower_plan", 4000}});
    const int south = change.amount(140, {{"faster_south", 70}});
    const Stream first, second;
    const Event forked, joined;
    loop([&] {
        {
            const Range range("plan_work");
            computeOnHost(plan);
        }
        first.wide(splitDomain, 100);
        first.record(forked);
        second.wait(forked);
        for (int sweep = 0; sweep < 10; ++sweep)
            first.wide(relaxNorth, 160);
        for (int sweep = 0; sweep < 8; ++sweep)
            second.wide(relaxSouth, south);
        second.record(joined);
        first.wait(joined);
        first.wide(mergeDomain, 100);
    });
}

COMPUTE_KERNEL(unpackClip)
COMPUTE_KERNEL(convolveFrames)
COMPUTE_KERNEL(attendWords)
COMPUTE_KERNEL(filterSound)
COMPUTE_KERNEL(fuseFeatures)

/// Three branches of small kernels, each in a range.
static void forkThree(Change& change, const Loop& loop)
{
    const int videoLayers = change.amount(8, {{"faster_video", 4}, {"faster_video_and_text", 4}});
    const int textLayers = change.amount(6, {{"faster_text", 3}, {"faster_video_and_text", 3}});
    const Stream video, text, audio;
    const Event forked, textDone, audioDone;
    const auto branch = [](const char* name, const Stream& stream, Kernel kernel, int layers, int microseconds) {
        const Range range(name);
        for (int layer = 0; layer < layers; ++layer)
            stream.narrow(kernel, microseconds);
    };
    loop([&] {
        video.wide(unpackClip, 200);
        video.record(forked);
        text.wait(forked);
        audio.wait(forked);
        branch("video_branch", video, convolveFrames, videoLayers, 260);
        branch("text_branch", text, attendWords, textLayers, 270);
        branch("audio_branch", audio, filterSound, 4, 180);
        text.record(textDone);
        audio.record(audioDone);
        video.wait(textDone);
        video.wait(audioDone);
        video.wide(fuseFeatures, 300);
    });
}

COMPUTE_KERNEL(transformChunk)

/// Uploads, computes and downloads on three streams, with two sets of buffers.
static void doubleBuffer(Change& change, const Loop& loop)
{
    const int in = change.amount(64, {{"faster_upload", 32}});
    const int transform = change.amount(850, {{"faster_transform", 425}, {"slower_transform", 3400}});
    const std::array<Buffer, 2> inputs{Buffer(in), Buffer(in)}, outputs{Buffer(8), Buffer(8)};
    const std::array<Event, 2> uploaded, computed, downloaded;
    const Stream up, work, down;
    std::size_t slot = 0;
    loop([&] {
        up.wait(computed[slot]);
        inputs[slot].upload(up.get());
        up.record(uploaded[slot]);
        work.wait(uploaded[slot]);
        work.wait(downloaded[slot]);
        work.wide(transformChunk, transform);
        work.record(computed[slot]);
        down.wait(computed[slot]);
        outputs[slot].download(down.get());
        down.record(downloaded[slot]);
        slot = 1 - slot;
    });
}

COMPUTE_KERNEL(advectField)
COMPUTE_KERNEL(diffuseHeat)
COMPUTE_KERNEL(applyBoundary)

/// No events: the legacy default stream orders the two blocking streams.
static void legacyStream(Change& change, const Loop& loop)
{
    const int advect = change.amount(1400, {{"faster_advect", 350}});
    const int diffuse = change.amount(800, {{"faster_diffuse", 400}});
    const int boundary = change.amount(500, {{"slower_boundary", 1000}});
    const Stream flow(Stream::Kind::Blocking), heat(Stream::Kind::Blocking), legacy(Stream::Kind::Legacy);
    loop([&] {
        flow.narrow(advectField, advect);
        heat.narrow(diffuseHeat, diffuse);
        legacy.wide(applyBoundary, boundary);
    });
}

COMPUTE_KERNEL(smoothGrid)
COMPUTE_KERNEL(limitFlux)

static void graphChain(Change& change, const Loop& loop)
{
    const int smooth = change.amount(200, {{"faster_smooth", 100}});
    const int limit = change.amount(80, {{"slower_limit", 160}});
    const Stream stream;
    const auto launchAll = [&] {
        for (int pass = 0; pass < 8; ++pass) {
            stream.wide(smoothGrid, smooth);
            stream.narrow(limitFlux, limit);
        }
    };
    loopAsGraph(stream.get(), launchAll, loop);
}

COMPUTE_KERNEL(sortAtoms)
COMPUTE_KERNEL(pairForces)
COMPUTE_KERNEL(spreadCharges)
COMPUTE_KERNEL(solveMesh)
COMPUTE_KERNEL(bondForces)
COMPUTE_KERNEL(moveAtoms)

static void graphBranches(Change& change, const Loop& loop)
{
    const int pair = change.amount(1600, {{"faster_pairs", 800}});
    const int bond = change.amount(600, {{"faster_bonds", 300}, {"slower_bonds", 2400}});
    const Stream pairs, mesh, bonds;
    const Event forked, meshDone, bondsDone;
    const auto launchAll = [&] {
        pairs.wide(sortAtoms, 200);
        pairs.record(forked);
        mesh.wait(forked);
        bonds.wait(forked);
        pairs.narrow(pairForces, pair);
        mesh.narrow(spreadCharges, 500);
        mesh.narrow(solveMesh, 650);
        bonds.narrow(bondForces, bond);
        mesh.record(meshDone);
        bonds.record(bondsDone);
        pairs.wait(meshDone);
        pairs.wait(bondsDone);
        pairs.wide(moveAtoms, 200);
    };
    loopAsGraph(pairs.get(), launchAll, loop);
}

COMPUTE_KERNEL(inferLayer)
COMPUTE_KERNEL(trackObjects)
COMPUTE_KERNEL(drawOverlay)

/// A graph, and ordinary launches beside it on another stream.
static void graphBesideStream(Change& change, const Loop& loop)
{
    const int infer = change.amount(300, {{"faster_layers", 150}});
    const int track = change.amount(1100, {{"faster_tracking", 550}});
    const Stream model, side;
    const Buffer tracks(4);
    const Event forked, joined;
    const auto launchAll = [&] {
        for (int layer = 0; layer < 6; ++layer)
            model.narrow(inferLayer, infer);
    };
    loopAsGraph(model.get(), launchAll, [&](const Step& replay) {
        loop([&] {
            model.record(forked);
            replay();
            side.wait(forked);
            side.narrow(trackObjects, track);
            tracks.download(side.get());
            side.record(joined);
            model.wait(joined);
            model.wide(drawOverlay, 250);
        });
    });
}

int main(int argc, char** argv)
{
    return runPrograms(argc, argv,
                       {{"fork_two_deep_queue", forkTwoDeepQueue},
                        {"fork_three", forkThree},
                        {"double_buffer", doubleBuffer},
                        {"legacy_stream", legacyStream},
                        {"graph_chain", graphChain},
                        {"graph_branches", graphBranches},
                        {"graph_beside_stream", graphBesideStream}});
}
