"""What the collector costs a job, judged by stepdiff's verdict. A wave has one run of each arm."""

import os
import random
import signal
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from support import report, stepdiff
from turns import BASELINE, NSYS, Job, Run

WAVES = int(os.environ.get("WAVES", "8"))
SMALL_CALLS = 2000
MOST_RUNS_ALIVE = 48
BATCH_LIMIT_S = 300
PHASES = "before", "inside", "after"

SMALL_ARMS = ["floor", "torch.profiler", "window", *(["nsys"] if NSYS else [])]
MEMSET_ARMS = ["floor", "floor+memsets", "no-memsets"]
ALL_JOBS = [
    Job("small", f"small --calls {SMALL_CALLS}", 2, 33, SMALL_ARMS),
    Job("train-1024", "train --width 1024 --calls 4", 3, 24, MEMSET_ARMS),
    Job("matmul", "matmul", 16, 20, MEMSET_ARMS),
    Job("train-4096", "train", 4, 20, ["floor", "no-memsets"]),
]


def chosen(job: Job) -> Job:
    """BENCH_ARMS may list the arms to keep beside the control and stepdiff."""
    arms = [*job.other_arms, *(["baseline"] if BASELINE else [])]
    kept = [arm for arm in arms if arm in os.environ.get("BENCH_ARMS", arm).split()]
    return job._replace(other_arms=kept)


JOBS = [chosen(j) for j in ALL_JOBS if j.name in os.environ.get("BENCH_JOBS", j.name).split()]
ARMS = [(job, arm) for job in JOBS for arm in ["control", *job.other_arms, "stepdiff"]]


def run_waves(numbers: range, folder: Path) -> Iterator[list[Run]]:
    """The runs of several waves start together, since starting takes longer than measuring."""
    signal.alarm(BATCH_LIMIT_S)
    began, order = time.monotonic(), random.Random(numbers[0])
    with ExitStack() as stack:
        waves: list[list[Run]] = [[] for _ in numbers]
        for number, wave in zip(numbers, waves):
            for job, arm in order.sample(ARMS, len(ARMS)):
                wave.append(Run(job, arm, folder / f"{job.name}-{arm}-{number}"))
                stack.callback(wave[-1].kill)
        for stage in Run.connect, Run.await_turn:
            for run in (run for wave in waves for run in wave):
                stage(run)
        for number, wave in zip(numbers, waves):
            print(f"wave {number}, after {time.monotonic() - began:.0f} s", file=sys.stderr)
            for job in JOBS:
                rivals = [run for run in wave if run.job is job]
                for _ in range(job.turns):
                    for run in order.sample(rivals, len(rivals)):
                        run.take_turn()
            # Only these recordings are read. The other runs are killed, which is much quicker.
            for run in wave:
                if number == 0 and run.arm == "stepdiff":
                    run.finish()
            yield wave


def write_table(path: Path, job: Job, waves: list[list[Run]], turns: slice, arms: set[str]) -> None:
    """Of means, since a median would hide what the collector does only now and then."""
    rows = [
        f"{run.arm},{wave},{statistics.fmean(map(statistics.fmean, run.turns[turns])):.9f}\n"
        for wave, runs in enumerate(waves)
        for run in runs
        if run.job is job and run.arm in arms
    ]
    path.write_text("arm,wave,step_s\n" + "".join(sorted(rows)))


def write_tables(job: Job, waves: list[list[Run]], folder: Path) -> None:
    arms = {"control", "stepdiff", *job.other_arms}
    write_table(folder / f"{job.name}.csv", job, waves, slice(None), arms - {"window"})
    third = job.turns // 3
    for part, phase in enumerate(PHASES if "window" in arms else ()):
        # The first turn of a phase holds the window's edge, which is shown apart.
        turns = slice(part * third + 1, (part + 1) * third)
        write_table(folder / f"{phase}.csv", job, waves, turns, arms - {"floor", "torch.profiler"})


def show_table(title: str, path: Path) -> None:
    print(f"\n{title}\n\n{stepdiff('verdict', path).stdout}")


def show_ratio(table: Path, base: str, arm: str) -> None:
    """The interval is that of the difference between the two arms, in units of what `base` adds."""
    arms = {row["name"]: row for row in report("verdict", table, "--control", base)["arms"]}
    added = -arms["control"]["change_pct"]
    figures = (1 + arms[arm][key] / added for key in ("change_pct", "ci_low_pct", "ci_high_pct"))
    print("{} adds {:.2f} times ({:.2f} to {:.2f}) what {} adds.".format(arm, *figures, base))


def show_edges(job: Job, waves: list[list[Run]]) -> None:
    runs = [run for wave in waves for run in wave if run.job is job and run.arm == "window"]
    for verb, turn in ("Opening", job.turns // 3), ("Closing", job.turns // 3 * 2):
        extra = statistics.median(run.turns[turn][0] - run.turns[turn][1] for run in runs)
        print(f"{verb} the window makes one step {extra * 1e3:.0f} ms longer.")


def show_recording(job: Job, directory: Path) -> None:
    size = sum(path.stat().st_size for path in directory.glob("*.stepdiff"))
    gpu = report("summary", directory, "--skip", "0")["gpu"]
    steps = job.steps_a_turn * (job.turns + 1)
    print(
        f"A step has {gpu['kernels'] / steps:,.0f} kernels and {gpu['memsets'] / steps:,.0f} "
        f"memsets. The recording takes {size / gpu['kernels']:.1f} bytes a kernel."
    )


def show_job(job: Job, waves: list[list[Run]], folder: Path) -> None:
    table = folder / f"{job.name}.csv"
    show_table(job.name, table)
    show_recording(job, folder / f"{job.name}-stepdiff-0")
    for base, arm in ("floor", "stepdiff"), ("floor+memsets", "stepdiff"), ("floor", "no-memsets"):
        if {base, arm} <= {"stepdiff", *job.other_arms}:
            show_ratio(table, base, arm)
    if "baseline" in job.other_arms:
        print(stepdiff("verdict", table, "--control", "baseline").stdout)
    if "window" in job.other_arms:
        for phase in PHASES:
            show_table(f"{job.name}, {phase} the window", folder / f"{phase}.csv")
        show_edges(job, waves)


def main(folder: Path) -> None:
    # Interrupted, a batch that hangs kills its runs and shows where it stood.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    if not NSYS:
        print("Nsight Systems is left out; NSYS may name its nsys.", file=sys.stderr)
    waves: list[list[Run]] = []
    while len(waves) < WAVES:
        end = min(len(waves) + MOST_RUNS_ALIVE // len(ARMS), WAVES)
        for wave in run_waves(range(len(waves), end), folder):
            waves.append(wave)
            for job in JOBS:
                write_tables(job, waves, folder)
    signal.alarm(0)
    for job in JOBS:
        show_job(job, waves, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(os.environ.get("KEEP") or scratch).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        main(kept)
