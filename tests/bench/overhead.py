"""What Warpglass costs a program, beside Nsight Systems and torch.profiler. Needs a GPU; `training` needs PyTorch.

launches      the time of an empty launch
training      the time of a launch-bound and of a GPU-bound step
plan          what the default adds to a launch-bound step once its steps are light
decoding      the same for GPT-2's decoding
models        the same for ResNet-50 and GPU-bound training
pause         what is added during a pause, beside what CUPTI leaves behind by itself
attached      the same in a program that cannot detach from CUPTI, because it has launched a CUDA graph
operators     what operators add for a whole capture, beside torch.profiler with shapes and stacks
memory        what recording every tensor adds to the trace, in time and on disk
phases        what the default adds to a whole run, over `trace`
dependencies  what recording the waits between streams adds to launch-bound steps with a side stream
long          memory in the target, file size, and the time from the program's exit to a finished file
"""

import argparse
import json
import random
import signal
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from players import NSYS, Player

ROOT = Path(__file__).resolve().parents[2]
PEERS = ["Nsight Systems"] if NSYS else []
TRAINER = [sys.executable, ROOT / "tests/workloads/train_turns.py"]
SAMPLING = "trace,hotspots"


def difference(base, other):
    """`other`'s time less `base`'s: the median over pairs of turns that were close in time, and its 95% bootstrap
    interval. Each is a list of turns for each process."""
    draw = random.Random(0).choices

    def once():
        pairs = draw(list(zip(base, other, strict=True)), k=len(base))
        return statistics.median(
            b - a for pair in pairs for a, b in draw(list(zip(*pair, strict=True)), k=len(pair[0]))
        )

    cuts = statistics.quantiles([once() for _ in range(2000)], n=40)
    return statistics.median(b - a for a, b in zip(chain(*base), chain(*other), strict=True)), cuts[0], cuts[-1]


def print_times(title, of_mode):
    base = "trace" if "trace" in of_mode else "bare"
    print(f"{title}: median (quartiles); what is added to the first line, and to `{base}` (95% interval)")
    bare = statistics.median(chain(*next(iter(of_mode.values()))))
    for mode, values in of_mode.items():
        low, median, high = statistics.quantiles(chain(*values))
        over = "{:+.1%} ({:+.1%} to {:+.1%})".format(*(each / bare for each in difference(of_mode[base], values)))
        print(
            f"  {mode:31}{median:8.2f} ({low:.2f} to {high:.2f}) {median - bare:+7.2f} {median / bare - 1:+7.1%}",
            over,
        )


def play_round(players, line, turns, of_mode):
    others = [player for player in players if player.mode != "auto"]
    for player in others:
        player.ask(line)  # They warm up at once.
    for player in others:
        player.answer()
    for player in players:
        if player.mode == "auto":  # Only one process at a time can sample a GPU.
            player.play_until_light(line)
        player.pin()
    play_turns(players, line, turns, of_mode)


def play_turns(players, line, turns, of_mode):
    """One process of each mode makes a group, which plays in a row: the host's speed changes within a second."""
    modes = dict.fromkeys(player.mode for player in players)
    groups = list(zip(*([player for player in players if player.mode == mode] for mode in modes), strict=True))
    times = {player: [] for player in players}
    shuffled = random.Random(0).sample
    for group in groups * turns:
        for player in shuffled(group, len(group)):  # A profiler may still be at work in the turn after its own.
            times[player].append(player.play(line))
    for player in players:
        of_mode.setdefault(player.mode, []).append(times[player])


def start_all(stack, options, modes):
    """`--repeat` trainers for each mode, alive at once: a difference of a few points needs many processes."""
    return [stack.enter_context(Player(options.build, mode, [*TRAINER, mode])) for mode in modes * options.repeat]


def print_turns(options, players, line, turns, title="ms a launch-bound step"):
    times = {}
    play_round(players, line, turns, times)
    print_times(title, times)
    if options.fill_heaps:
        for player in players:
            player.play("fill-heap 1")
        play_turns(players, line, turns, times := {})
        print_times("The same with every heap filled", times)


def launch_bound(options, modes, turns, line="launch-bound 2", title="ms a launch-bound step"):
    with ExitStack() as stack:
        print_turns(options, start_all(stack, options, modes), line, turns, title)


def take_turns(options, modes, command, rounds):
    """Prints the times of each mode. A round is a title, a line of input and a number of turns, for one table."""
    times = defaultdict(dict)
    # A process keeps its luck with memory and cores for life, so there are several.
    for repeat in range(options.repeat):
        with ExitStack() as stack:
            players = [stack.enter_context(Player(options.build, mode, [*command, mode])) for mode in modes]
            # PC sampling is a state of the whole GPU. It starts with a program's first turn, after the others' last.
            for group in ([p for p in players if p.mode != SAMPLING], [p for p in players if p.mode == SAMPLING]):
                for title, line, turns in rounds:
                    play_round(group, line, turns, times[title])
        print(f"After {repeat + 1} of {options.repeat} processes for each mode:")
        for title, of_mode in times.items():
            print_times(title, of_mode)
        sys.stdout.flush()


def launches(options):
    modes = ["bare", "CUPTI alone", "trace", *PEERS, "trace,stacks", SAMPLING]
    take_turns(options, modes, [options.build / "workloads/launches", "turns", 20_000], [("µs a launch", "", 5)])


def training(options):
    modes = ["bare", "trace", *PEERS, "torch.profiler", "trace,stacks", SAMPLING]
    rounds = [("ms a launch-bound step", "launch-bound 3", 14), ("ms a GPU-bound step", "gpu-bound 3", 3)]
    take_turns(options, modes, TRAINER, rounds)
    take_turns(options, ["bare", "trace", "trace,throughput"], TRAINER, rounds)  # It needs the sampler's hardware.


def plan(options):
    launch_bound(options, ["bare", "trace", *PEERS, "auto"], 30)


def decoding(options):
    launch_bound(options, ["bare", "trace", *PEERS, "auto"], 15, "decoding 1", "ms for 8 tokens of GPT-2")


def models(options):
    rounds = [("ms a step of ResNet-50", "resnet 2", 14), ("ms a GPU-bound step", "gpu-bound 2", 20)]
    take_turns(options, ["bare", "trace", *PEERS, "auto"], TRAINER, rounds)


def paused_beside(options, modes, first_line=None):
    line = "launch-bound 2"
    with ExitStack() as stack:
        players = start_all(stack, options, [*modes, "auto"])
        paused = [player for player in players if player.mode == "auto"]
        for player in players:  # One at a time: each begins to sample the GPU with its first line.
            if first_line:
                player.play(first_line)
            if player in paused:
                player.play(line)
                player.play_for(line, 0.3)
                player.pause(line)
        print_turns(options, players, line, 30)
        for player in paused:
            player.check_has_sampled()
        print("Notices:", *sorted({code for player in paused for code in player.notices()}))


def pause(options):
    paused_beside(options, ["bare", "CUPTI alone, detached", "auto --start-paused"])


def attached(options):
    paused_beside(options, ["bare", "trace"], "graph 1")


def operators(options):
    launch_bound(options, ["bare", "trace", "operators", "torch.profiler, shapes, stacks"], 8)


def memory(options):
    line, times, sizes = "launch-bound 2", {}, defaultdict(list)
    with ExitStack() as stack:
        players = start_all(stack, options, ["trace", "memory"])
        play_round(players, "launch-bound 40", 0, {})
        play_round(players, line, 25, times)
        for player in players:
            player.let_end()
        for player in players:
            player.launcher.wait()
            sizes[player.mode].append(player.recording.stat().st_size)
        allocations = players[1].section("allocations")
    print_times("ms a launch-bound step", times)
    events = len(allocations) + sum(row["end_ns"] is not None for row in allocations)
    added = statistics.median(sizes["memory"]) - statistics.median(sizes["trace"])
    print(f"{events} allocations and releases, {added / events:.1f} bytes each with their stacks")


def phases(options):
    """From before CUDA starts until the steps have long been light. One process at a time has the GPU."""
    for line in ("resnet 40", "launch-bound 150"):
        seconds = defaultdict(list)
        with ExitStack() as stack:
            players = start_all(stack, options, ["trace", "auto"])
            for player in players:
                player.ask("imports 1")
            for player in players:
                player.answer()
            for player in players:
                began = time.perf_counter()
                player.play(line)
                seconds[player.mode].append(time.perf_counter() - began)
                player.let_end()
        added = sorted(auto - trace for trace, auto in zip(seconds["trace"], seconds["auto"], strict=True))
        print(f"{line}: {statistics.median(seconds['trace']):.2f} s with `trace`; the default adds", end="")
        print(*(f" {each:+.2f}" for each in added), sep=",")


def dependencies(options):
    modes = ["trace --no-dependencies", "trace"]
    native = [options.build / "workloads/dependencies", "turns", 330]
    take_turns(options, modes, native, [("µs a step of 330 empty launches, a fork and a join", "", 10)])
    rounds = [("ms a launch-bound PyTorch step with a prefetch stream", "prefetching 4", 15)]
    take_turns(options, modes, TRAINER, rounds)


def long(options):
    command = [options.build / "workloads/launches", "turns", 250_000]
    for mode in options.modes or ("bare", "CUPTI alone", "CUPTI alone, sampling", "trace", SAMPLING):
        millions = options.millions if mode.startswith("trace") else 1
        with Player(options.build, mode, command) as player:
            sizes = [(player.play(), player.resident_mb())[1] for _ in range(4 * millions)]
            print(f"{mode}: MB after each million launches:", *(round(size) for size in sizes[3::4]))
            asked = time.perf_counter()
            player.let_end()
            gone = time.perf_counter()
            player.launcher.wait()
            print(
                f"  the exit takes {gone - asked:.2f} s; the launcher ends {time.perf_counter() - gone:.2f} s after it"
            )
            if player.recording.exists():
                report = [options.build / "bin/warpglass", "report", player.recording, "--format", "json"]
                summary = json.loads(subprocess.check_output([*report, "--section", "summary"]))["summary"]
                size = player.recording.stat().st_size / summary["kernels"]
                print(f"  {summary['kernels']} kernels, {summary['lost_records']} lost, {size:.1f} bytes each")


def main():
    every = (launches, training, plan, decoding, models, pause, attached, operators, memory, phases, dependencies, long)
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--build", type=Path, default=ROOT / "build/release")
    parser.add_argument("--repeat", type=int, default=3, help="processes for each mode")
    parser.add_argument(
        "--fill-heaps",
        action="store_true",
        help="for plan, decoding, pause, attached and operators: measure again with no holes in any heap",
    )
    parser.add_argument("--millions", type=int, default=20, help="launches of the long run")
    parser.add_argument("--modes", nargs="+", help="only these, in the long run")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # The programs must not outlive a time limit.
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
