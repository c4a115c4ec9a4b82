#pragma once

#include "core/store/run.h"

// Tiny runs written as text, a record a line. Times count from 0 and take ns (the default), us, ms or s. The run has
// one process (pid 100, whose main thread is 100) on an H100.
//
//   kernel NAME START DURATION [stream=7 device=0 corr=0 grid=1024 block=256 regs=32 shared=0 cubin=0 stack=a/b/c]
//                              [graph] [replayed] [node=N after=N,N]
//   copy h2d|d2h|d2d|memset START DURATION [bytes=0 stream=7 device=0 corr=0] [pageable]
//   call NAME START DURATION [thread=100 corr=0 stack=a/b/c] [on=STREAM awaits=CORR]
//   range NAME START DURATION [thread=100 depth=0] [spanning|mark|setup|full|operator]
//   pause NAME START DURATION
//   phase COLLECTOR START DURATION [calls=0 cost=0]        the run is then one of the capture plan
//   profiled                                               its times hold the cost of Warpglass
//   loss all|some START DURATION
//   chip CAPABILITY NAME                                   such as 89 GeForce, in place of the H100; it comes first
//   thread ID NAME
//   blocking STREAM                                        it waits for stream 7, and the other way round
//   host a/b/c START DURATION [thread=100] [waiting]       a frame with ".py" in its name is a Python frame
//   samples FUNCTION PC REASON COUNT [not_issued=0 cubin=0 begin=0 end=1s read=0]
//   alloc MIB START DURATION|kept [stack=a/b/c]            from cudaMalloc
//   point TRACK TIME VALUE
//   measure KERNEL TIME [the options of kernel] [launch=0] METRIC=VALUE...      a metric's name holds "__"
//   process PID [name=program framework=] [dependencies]   later lines belong to a new process
//   end TIME                                               otherwise the run ends with its last event
//
// In a stack, "#head" is a module of that name, and "aten::mm@8x4@4x2" the first launch of an operator on BF16 tensors.
//
// Lines with a START also take `repeat=N every=TIME`; corr, if given, rises by one each time.

namespace wg::test {

/// Throws on a line that it does not understand.
std::vector<Chunk> chunksFromText(std::string_view text);

RunPtr runFromText(std::string_view text);

/// Writes the run as a .wgp file.
void writeRunFromText(std::string_view text, const std::string& path);

} // namespace wg::test
