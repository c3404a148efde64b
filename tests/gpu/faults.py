"""Plants faults in real jobs on a GPU, and checks that the diff names each one."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from planted import CASES, RUNS, check
from support import PROGRAM, SAMPLES, stepdiff

NEIGHBOUR = [sys.executable, "torch_loop.py", "matmul", "--steps=100000"]


def start(stack: ExitStack, command: list) -> subprocess.Popen:
    process = subprocess.Popen(
        ["timeout", "--kill-after=5", "300", *command],
        cwd=SAMPLES,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    stack.callback(kill, process)
    return process


def kill(process: subprocess.Popen) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def record(folder: Path, names: list[str]) -> None:
    """All jobs import their framework together, which is the slow part, and then run in turn."""
    with ExitStack() as stack:
        jobs = {}
        for name in names:
            run = RUNS[name]
            words = [PROGRAM, "record", "-o", folder / name, *run.options, "--"]
            words += [sys.executable, f"{run.job}_faults.py", run.fault, "--wait"]
            jobs[name] = start(stack, words)
        for job in jobs.values():
            job.stdout.readline()
        for name, job in jobs.items():
            with ExitStack() as beside:
                if RUNS[name].has_neighbour:
                    start(beside, NEIGHBOUR).stdout.readline()
                print(
                    name, job.communicate("\n")[0].strip(), f"(status {job.returncode})", flush=True
                )


def main(folder: Path) -> int:
    cases = [case for case in CASES if case.name in os.environ.get("FAULTS", case.name).split()]
    record(folder, [name for name in RUNS if any(name in (c.base, c.name) for c in cases)])
    failed = 0
    for case in cases:
        brief = stepdiff("diff", folder / case.base, folder / case.name, "--brief", status=None)
        print(f"\n{case.name}\n{brief.stdout}")
        try:
            check(case, folder.joinpath)
        except AssertionError as error:
            failed += 1
            print("FAILED", error)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(os.environ.get("KEEP") or scratch).resolve()))
