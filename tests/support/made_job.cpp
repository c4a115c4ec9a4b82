#include "tests/support/made_job.h"

#include "core/base/hash.h"
#include "core/format/names/communication.h"
#include "core/format/recording_writer.h"
#include "core/format/source_writer.h"

namespace wg::test {
namespace {

constexpr TimeNs startNs = 1'700'000'000 * second;

/// By rank: a computing kernel and one or two collectives for each step.
std::vector<std::vector<TimeRange>> simulate(const MadeJob& job, int groupSize)
{
    std::vector<std::vector<TimeRange>> kernels(static_cast<std::size_t>(job.ranks));
    const auto endOf = [&](int rank) { return kernels[rank].empty() ? millisecond : kernels[rank].back().end; };
    const auto meet = [&](int first, int stride, int count) {
        TimeNs lastNs = 0;
        for (int i = 0; i < count; ++i)
            lastNs = std::max(lastNs, endOf(first + i * stride));
        for (int i = 0; i < count; ++i)
            kernels[first + i * stride].push_back({endOf(first + i * stride), lastNs + MadeJob::transferNs});
    };
    for (int step = 0; step < job.steps; ++step) {
        for (int rank = 0; rank < job.ranks; ++rank) {
            const std::uint64_t random = mixHash(mixHash(1, job.hasCrossings ? 0 : rank / groupSize), step);
            const DurationNs computeNs =
                millisecond + static_cast<DurationNs>(random % millisecond) + (rank == job.slowRank ? job.slowNs : 0);
            kernels[rank].push_back({endOf(rank), endOf(rank) + computeNs});
        }
        for (int first = 0; first < job.ranks; first += groupSize)
            meet(first, 1, groupSize);
        for (int first = 0; job.hasCrossings && first < groupSize; ++first)
            meet(first, groupSize, job.ranks / groupSize);
    }
    return kernels;
}

void writeRank(const MadeJob& job, int rank, int groupSize, std::span<const TimeRange> times, ChunkSink& file)
{
    const TimeNs zeroNs = startNs + job.clockOffsetNs(rank / job.ranksOnHost);
    file.write(encodeOne(RunStartRecord{
        .startNs = zeroNs, .producer = "warpglass", .host = "node" + std::to_string(rank / job.ranksOnHost)}));
    SourceWriter out(file, 1);
    out.writeOne(ProcessRecord{.pid = 100, .name = "train", .rank = rank});
    out.writeOne(DeviceRecord{
        .ordinal = static_cast<std::uint32_t>(rank % job.ranksOnHost), .name = "GPU", .uuid = std::to_string(rank)});
    const std::array shapes{out.define(ShapeRecord{out.string("gemm")}),
                            out.define(ShapeRecord{out.string("ncclDevKernel_AllReduce_Sum_f32_RING_LL")})};
    const auto communicator = [&](int id, int size) {
        return out.arguments({{out.string(argument::communicator), out.string(argument::ranks)}, {0, 0}, {id, size}});
    };
    const std::array communicators{communicator(1 + rank / groupSize, groupSize),
                                   communicator(-1 - rank % groupSize, job.ranks / groupSize)};
    const std::uint32_t kernelsInStep = job.hasCrossings ? 3 : 2;
    const std::uint32_t launch = out.string("cudaLaunchKernel");
    const std::uint32_t allReduce = out.string("NCCL: ncclAllReduce");
    std::vector<KernelRecord> kernels;
    std::vector<CallRecord> calls;
    std::vector<RangeRecord> ranges;
    for (std::uint32_t i = 0; i < times.size(); ++i) {
        const std::uint32_t place = i % kernelsInStep;
        const TimeNs beginNs = zeroNs + times[i].begin;
        kernels.push_back({beginNs, times[i].length(), i + 1, shapes.at(place > 0 ? 1 : 0),
                           static_cast<std::uint32_t>(rank % job.ranksOnHost), 7});
        if (place == 0 || !job.isNumbered)
            continue;
        calls.push_back({beginNs - 9 * microsecond, 3 * microsecond, i + 1, launch, 100});
        ranges.push_back({.startNs = beginNs - 10 * microsecond,
                          .durationNs = 5 * microsecond,
                          .name = allReduce,
                          .thread = 100,
                          .arguments = communicators.at(place - 1),
                          .sequence = i / kernelsInStep + 1,
                          .bytes = MadeJob::bytes});
    }
    out.write(kernels);
    out.write(calls);
    out.write(ranges);
    file.write(encodeOne(RunEndRecord{zeroNs + times.back().end}));
}

} // namespace

std::vector<std::string> MadeJob::write(const std::string& folder) const
{
    const int size = groupSize != 0 ? groupSize : ranks;
    const std::vector<std::vector<TimeRange>> kernels = simulate(*this, size);
    std::vector<std::string> paths;
    for (int rank = 0; rank < ranks; ++rank) {
        const auto file =
            RecordingWriter::create(paths.emplace_back(folder + "/rank-" + std::to_string(rank) + ".wgp"), true);
        if (!file)
            throw std::runtime_error(file.error().message);
        writeRank(*this, rank, size, kernels[rank], **file);
    }
    return paths;
}

} // namespace wg::test
