"""Times commands side by side."""

import os
import statistics
import subprocess
import time

from support import PROGRAM

BASELINE = os.environ.get("BASELINE")
PROGRAMS = [PROGRAM, *filter(None, [BASELINE])]


def once(command, cores):
    pinned = ["taskset", "-c", ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))]
    began = time.perf_counter()
    done = subprocess.run(
        [*pinned, "/usr/bin/time", "-f", "%M", *command],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        check=True,
    )
    return time.perf_counter() - began, int(done.stderr.split()[-1]) / 1024


def race(commands, rounds=5, cores=2):
    """Runs the commands in turn, round after round. Returns median seconds and peak MiB of each."""
    results = [[once(command, cores) for command in commands] for _ in range(rounds)]
    return [
        (statistics.median(seconds for seconds, _ in own), max(memory for _, memory in own))
        for own in zip(*results)
    ]


def show(title, result, remark=""):
    print(f"{title:<44} {result[0]:8.3f} s {result[1]:7.1f} MiB  {remark}", flush=True)


def show_beside_baseline(title, arguments, remark=lambda seconds: "", peers=(), **options):
    """Races stepdiff, the program that BASELINE names and any peers. Returns our seconds.

    `arguments` may be a function that gives them for each program.
    """
    commands = [[p, *(arguments(p) if callable(arguments) else arguments)] for p in PROGRAMS]
    ours, *others = race(commands + [peer for _, peer in peers], **options)
    show(title, ours, remark(ours[0]))
    for name, theirs in zip(["BASELINE"] * bool(BASELINE) + [name for name, _ in peers], others):
        show(f"  {name}", theirs, f"{theirs[0] / ours[0]:.2f} times as long")
    return ours[0]
