#pragma once

#include "core/base/time.h"

#include <algorithm>
#include <fmt/format.h>
#include <functional>
#include <random>

namespace wg::test {

/// A data-parallel job, as text for runFromText(). In each step every rank computes and then joins an all-reduce, which
/// ends a millisecond after the last has come. Rank r is process `firstPid + r` on a GPU of its own.
struct TextJob {
    int ranks = 4;
    int steps = 40;
    int firstPid = 200;
    DurationNs jitterNs = 0; ///< Of each rank's compute, at random.
    unsigned seed = 1;
    std::function<DurationNs(int rank, int step)> extraNs = [](int, int) { return 0; };
    std::function<TimeNs(int rank, TimeNs trueTime)> clock = [](int, TimeNs time) { return time; };
    std::function<bool(int rank, int step)> captured = [](int, int) { return true; };

    std::string text() const
    {
        std::mt19937 random(seed);
        std::vector<std::string> lines(ranks);
        TimeNs now = 0;
        for (int step = 0; step < steps; ++step) {
            std::vector<TimeNs> arrivals(ranks);
            for (int r = 0; r < ranks; ++r)
                arrivals[r] =
                    now + 10 * millisecond + extraNs(r, step) + static_cast<TimeNs>(random()) % (jitterNs + 1);
            const TimeNs end = std::ranges::max(arrivals) + millisecond;
            for (int r = 0; r < ranks; ++r) {
                const TimeNs ownEnd = end - (jitterNs > 0 ? static_cast<TimeNs>(random() % 5000) : 0);
                if (captured(r, step))
                    lines[r] += fmt::format("kernel gemm {0} {1} device={4}\n"
                                            "kernel ncclDevKernel_AllReduce {2} {3} device={4} stream=9\n",
                                            clock(r, now), arrivals[r] - now - 5000, clock(r, arrivals[r]),
                                            ownEnd - arrivals[r], firstPid + r);
            }
            now = end + 10 * microsecond;
        }
        std::string all;
        for (int r = 0; r < ranks; ++r)
            all += fmt::format("process {}\n{}", firstPid + r, lines[r]);
        return all;
    }
};

} // namespace wg::test
