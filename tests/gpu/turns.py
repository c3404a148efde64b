"""Runs of samples/torch_loop.py that are alive together, and take short turns on the GPU.

A card's clock and a host's speed wander by more than the collector costs, and turns let every arm
meet the same conditions. A run that waits is stopped, threads and all.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from support import BUILD, PROGRAM, SAMPLES

NSYS = os.environ.get("NSYS") or shutil.which("nsys")
BASELINE = os.environ.get("BASELINE")  # another build of the program, with its own collector
FLOOR = f"CUDA_INJECTION64_PATH={(BUILD / 'tests' / 'gpu' / 'libfloor.so').resolve()}"
SETTINGS = {"floor": [FLOOR], "floor+memsets": [FLOOR, "FLOOR_MEMSETS=1"]}
# The job talks through two named pipes, which work the same under any launcher.
CONNECT = 'exec <"$1" >"$2"; shift 2; echo $$; exec env "$@"'


class Job(NamedTuple):
    name: str
    arguments: str
    steps_a_turn: int
    turns: int  # after one for warm-up; the arm "window" traces the middle third of them
    other_arms: list[str]


def launcher(job: Job, arm: str, directory: Path) -> list:
    """Every arm goes through `record`, so that the arms differ in the tracer alone."""
    first, end = (job.steps_a_turn * (1 + job.turns // 3 * part) for part in (1, 2))
    options = {
        "stepdiff": [],
        "baseline": [],
        "no-memsets": ["--no-memsets"],
        "window": ["--trace-steps", f"{first}-{end - 1}"],
    }
    program = BASELINE if arm == "baseline" else PROGRAM
    words = [program, "record", "-o", directory, *options.get(arm, ["--no-trace"]), "--"]
    if arm == "nsys":
        words += [NSYS, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none", "-o", directory]
    return words


class Run:
    def __init__(self, job: Job, arm: str, directory: Path) -> None:
        self.job, self.arm, self.pid = job, arm, 0
        self.turns: list[list[float]] = []  # the seconds of each step
        self.errors, *self.pipes = (Path(f"{directory}.{end}") for end in ("err", "in", "out"))
        for pipe in self.pipes:
            os.mkfifo(pipe)
        command = [*launcher(job, arm, directory), "sh", "-c", CONNECT, "sh", *self.pipes]
        command += [*SETTINGS.get(arm, []), sys.executable, SAMPLES / "torch_loop.py"]
        command += [*job.arguments.split(), f"--turn={job.steps_a_turn}"]
        command += [f"--steps={job.steps_a_turn * (job.turns + 1)}"]
        command += ["--profile"] if arm == "torch.profiler" else []
        with open(self.errors, "w") as errors:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=errors,
                stderr=errors,
                start_new_session=True,
            )

    def connect(self) -> None:
        self.input, self.output = self.pipes[0].open("w"), self.pipes[1].open()
        self.pid = int(self.read_line())

    def read_line(self) -> str:
        line = self.output.readline()
        assert line, self.errors.read_text()
        return line

    def await_turn(self) -> list[float]:
        lines = [self.read_line() for _ in range(self.job.steps_a_turn)]
        os.kill(self.pid, signal.SIGSTOP)
        return [json.loads(line)["step_time_ms"] / 1e3 for line in lines]

    def pin(self) -> None:
        """Cores differ in speed too. Threads that a tracer starts late must not inherit the pin."""
        cores = os.sched_getaffinity(0)
        for thread in map(int, os.listdir(f"/proc/{self.pid}/task")):
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread, {max(cores)} if thread == self.pid else cores)

    def resume(self) -> None:
        os.kill(self.pid, signal.SIGCONT)
        print(file=self.input, flush=True)

    def take_turn(self) -> None:
        self.pin()
        self.resume()
        self.turns.append(self.await_turn())

    def finish(self) -> None:
        self.resume()
        assert self.process.wait(60) == 0, self.errors.read_text()

    def kill(self) -> None:
        if self.process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
                if self.pid:
                    os.kill(self.pid, signal.SIGKILL)
