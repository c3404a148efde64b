"""What the collector costs a job, judged by stepdiff's verdict.

A card's clock and a host's speed wander by more than the cost. So the runs of a wave are alive
together and take short turns, in random order. A run that waits is stopped, threads and all.
"""

import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from support import BUILD, PROGRAM, SAMPLES, report, stepdiff

WAVES = int(os.environ.get("WAVES", "8"))
FLOOR = f"CUDA_INJECTION64_PATH={(BUILD / 'tests' / 'gpu' / 'libfloor.so').resolve()}"
SETTINGS = {"floor": [FLOOR], "floor+memsets": [FLOOR, "FLOOR_MEMSETS=1"]}
OPTIONS = {"stepdiff": [], "no-memsets": ["--no-memsets"]}
SMALL_CALLS = 2000
WAVE_LIMIT_S = 300


class Job(NamedTuple):
    name: str
    arguments: str
    steps_a_turn: int
    turns: int
    other_arms: list[str]


JOBS = [
    Job("small", f"small --calls {SMALL_CALLS}", 4, 40, ["floor", "torch.profiler"]),
    Job("matmul", "matmul", 16, 20, ["floor", "floor+memsets", "no-memsets"]),
    Job("train-4096", "train", 4, 20, ["floor", "no-memsets"]),
    Job("train-1024", "train --width 1024 --calls 4", 6, 12, ["floor"]),
]


class Run:
    """Every arm goes through `record`, so that they differ in the tracer alone."""

    def __init__(self, job: Job, arm: str, directory: Path) -> None:
        self.job, self.arm = job, arm
        self.step_seconds: list[float] = []
        command = [PROGRAM, "record", "-o", directory]
        command += OPTIONS.get(arm, ["--no-trace"])
        command += ["--", "sh", "-c", 'echo $$; exec env "$@"', "sh", *SETTINGS.get(arm, [])]
        command += [sys.executable, SAMPLES / "torch_loop.py", *job.arguments.split()]
        command += [f"--turn={job.steps_a_turn}", f"--steps={job.steps_a_turn * (job.turns + 1)}"]
        command += ["--profile"] if arm == "torch.profiler" else []
        with open(f"{directory}.err", "w") as errors:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                start_new_session=True,
            )
        self.errors = Path(errors.name)
        self.pid = int(self.read_line())

    def read_line(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        assert line, self.errors.read_text()
        return line

    def send(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def await_turn(self) -> list[float]:
        lines = [self.read_line() for _ in range(self.job.steps_a_turn)]
        self.send(signal.SIGSTOP)
        return [json.loads(line)["step_time_ms"] / 1e3 for line in lines]

    def warm_up(self) -> None:
        self.await_turn()
        # Cores differ in speed too. This moves the launching thread alone.
        os.sched_setaffinity(self.pid, {max(os.sched_getaffinity(0))})

    def resume(self) -> None:
        self.send(signal.SIGCONT)
        print(file=self.process.stdin, flush=True)

    def take_turn(self) -> None:
        self.resume()
        self.step_seconds += self.await_turn()

    def finish(self) -> None:
        assert self.process.wait(60) == 0, self.errors.read_text()


def run_wave(wave: int, folder: Path) -> list[Run]:
    signal.alarm(WAVE_LIMIT_S)
    began = time.monotonic()
    order = random.Random(wave)
    arms = [(job, arm) for job in JOBS for arm in ["control", *job.other_arms, "stepdiff"]]
    runs = []
    with ExitStack() as stack:
        for job, arm in order.sample(arms, len(arms)):
            runs.append(Run(job, arm, folder / f"{job.name}-{arm}-{wave}"))
            stack.callback(runs[-1].send, signal.SIGKILL)
        for run in runs:
            run.warm_up()
        for job in JOBS:
            print(f"wave {wave}, {time.monotonic() - began:.0f} s: {job.name}", file=sys.stderr)
            rivals = [run for run in runs if run.job is job]
            for _ in range(job.turns):
                for run in order.sample(rivals, len(rivals)):
                    run.take_turn()
        for run in runs:
            run.resume()
        for run in runs:
            run.finish()
    return runs


def write_table(job: Job, waves: list[list[Run]], path: Path) -> None:
    """Of means, since a median would hide what the collector does only now and then."""
    rows = [
        f"{run.arm},{wave},{statistics.fmean(run.step_seconds):.9f}\n"
        for wave, runs in enumerate(waves)
        for run in runs
        if run.job is job
    ]
    path.write_text("arm,wave,step_s\n" + "".join(sorted(rows)))


def show_small_costs(folder: Path) -> None:
    verdict = report("verdict", folder / "small.csv")
    bare = verdict["control"]["score"] / SMALL_CALLS * 1e6
    added = {arm["name"]: bare * arm["change_pct"] / 100 for arm in verdict["arms"]}
    print(f"A small operation takes {bare:.2f} us bare.")
    for name, cost in added.items():
        share = added["stepdiff"] / cost
        print(f"  {name:<15} adds {cost:.2f} us; stepdiff adds {share:.2f} of that")


def show_recording(job: Job, directory: Path) -> None:
    size = sum(path.stat().st_size for path in directory.glob("*.stepdiff"))
    gpu = report("summary", directory, "--skip", "0")["gpu"]
    steps = job.steps_a_turn * (job.turns + 1)
    print(
        f"A step has {gpu['kernels'] / steps:,.0f} kernels and {gpu['memsets'] / steps:,.0f} "
        f"memsets. The recording takes {size / gpu['kernels']:.1f} bytes a kernel."
    )


def main(folder: Path) -> None:
    # Interrupted, a wave that hangs kills its runs and shows where it stood.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    waves = []
    for wave in range(WAVES):
        waves.append(run_wave(wave, folder))
        for job in JOBS:
            write_table(job, waves, folder / f"{job.name}.csv")
    for job in JOBS:
        print(f"\n{job.name}\n\n{stepdiff('verdict', folder / f'{job.name}.csv').stdout}")
        show_recording(job, folder / f"{job.name}-stepdiff-0")
    print()
    show_small_costs(folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(os.environ.get("KEEP") or scratch)
        kept.mkdir(parents=True, exist_ok=True)
        main(kept)
