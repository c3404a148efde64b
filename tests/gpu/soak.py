"""Runs real jobs with and without the collector, and compares their exit status and results.

Each job runs bare, traced whole, with --ops and with its windows. WIDTH runs at a time share
the GPU.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from support import PROGRAM, SAMPLES, report, warning_codes

WIDTH = int(os.environ.get("WIDTH", "12"))
REPEATS = int(os.environ.get("REPEATS", "30"))
PATIENCE = ["timeout", "--kill-after=5", os.environ.get("PATIENCE", "240")]
SETTINGS = {
    "JAX_PLATFORMS": "cuda",
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_RAS_ENABLE": "0",
    "OMP_NUM_THREADS": "1",
    "TORCHINDUCTOR_COMPILE_THREADS": "1",
}
AUTOTUNING = "xla_gpu_per_fusion_autotune_cache_dir"
FAULTS = {"collector-displaced", "records-dropped", "recording-cut", "work-without-launch"}
FSDP = "-m torch.distributed.run --master-addr=127.0.0.1 --master-port={port} --nproc-per-node=2"


class Job(NamedTuple):
    name: str
    arguments: str
    windows: tuple[str, ...] = ("0-9", "12-19")
    settings: tuple[tuple[str, str], ...] = ()


JOBS = [
    Job("compiled", "torch_train.py compiled", ("1-6", "10-15")),
    Job("flax", "flax_loop.py"),
    Job("flax-donated", "flax_loop.py --donate"),
    Job("flax-scan", "flax_loop.py --scan"),
    Job("flax-pgle", "flax_loop.py", settings=(("JAX_ENABLE_PGLE", "true"),)),
    Job("flax-profiler", "flax_loop.py --profile {scratch}", ("12-19", "22-33")),
    Job("fsdp-profiler", FSDP + " torch_fsdp.py --profile {scratch}", ("3-4", "12-13")),
    Job("captured", "torch_train.py captured", ("1-2", "2-3")),
    Job("loader", "torch_train.py loader", ("1-6", "10-17")),
    Job("forked", "torch_train.py forked", ("10-15",)),
]


class Run(NamedTuple):
    job: Job
    mode: str  # "bare", "whole", "ops", or a window
    directory: Path
    status: int
    results: list[str]


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def launch(folder: Path, job: Job, mode: str, copy: int = 1) -> Run:
    directory = folder / f"{job.name}-{mode}-{copy}"
    scratch = directory.with_suffix(".scratch")
    scratch.mkdir()
    # XLA must choose the bare run's kernels, or the results would differ for that reason.
    choices = folder / f"{job.name}-bare-1.scratch" / AUTOTUNING
    if mode != "bare" and choices.exists():
        shutil.copytree(choices, scratch / AUTOTUNING)
    window = ["--trace-steps", mode] if mode in job.windows else ["--ops"] * (mode == "ops")
    prefix = [] if mode == "bare" else [PROGRAM, "record", "-o", directory, *window, "--"]
    arguments = [word.format(scratch=scratch, port=free_port()) for word in job.arguments.split()]
    settings = {**SETTINGS, **dict(job.settings), "JAX_COMPILATION_CACHE_DIR": str(scratch)}
    log = directory.with_suffix(".log")
    with open(log, "w") as output:
        status = subprocess.call(
            [*PATIENCE, *prefix, sys.executable, *arguments],
            env={**os.environ, **settings},
            cwd=SAMPLES,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    results = re.findall(r'^result .*|"loss": [^,]+', log.read_text(errors="replace"), re.M)
    return Run(job, mode, directory, status, results)


def work_in(summary: dict) -> int:
    """One sum, since the driver may run a graph's copies and memsets as kernels."""
    gpu = summary["gpu"]
    return gpu["kernels"] + gpu["copies"] + gpu["memsets"] if gpu and gpu["kernels"] else 0


def judge_ops(run: Run) -> tuple[bool, str]:
    """PyTorch reports a misuse of its observers in the job's output, and goes on."""
    output = run.directory.with_suffix(".log").read_text(errors="replace")
    summary = report("summary", run.directory, "--by", "op")
    rows = summary["breakdown"]["rows"] if summary["breakdown"] else []
    named = sum(row["kernels"] for row in rows if row["name"])
    faults = warning_codes(summary) & FAULTS | set(
        re.findall("INTERNAL ASSERT|cannot follow", output)
    )
    seen = [f"{named} of {summary['gpu']['kernels']} kernels have an operator", *sorted(faults)]
    return not faults, "; ".join(seen)


def judge(run: Run, bare: Run, whole: Run) -> tuple[bool, str]:
    """Whether the run passes, and what was seen."""
    if run.status or not run.results:
        return False, f"status {run.status}, {len(run.results)} results"
    if run.results != bare.results:
        return False, "the results differ from the bare run's"
    if run is bare:
        return True, ""
    if run.mode == "ops":
        return judge_ops(run)
    steps = ["--skip", "0"] if run.mode == "whole" else ["--steps", run.mode]
    summary = report("summary", run.directory, *steps)
    work, faults = work_in(summary), warning_codes(summary) & FAULTS
    seen = [f"{work} GPU records", *sorted(faults)]
    expected = work
    if run.mode != "whole" and whole.status == 0:
        expected = work_in(report("summary", whole.directory, *steps))
        seen[0] += f" of the whole run's {expected}"
        attached = [w["message"] for w in summary["warnings"] if w["code"] == "still-attached"]
        seen += [f"not detached: {attached[0].rpartition(': ')[2]}" if attached else "detached"]
    return 0 < work == expected and not faults, "; ".join(seen)


def main(folder: Path) -> int:
    began = time.monotonic()
    chosen = os.environ.get("SOAK_JOBS", "").split()
    jobs = [job for job in JOBS if job.name in chosen or not chosen]
    with ThreadPoolExecutor(WIDTH) as gpu, ThreadPoolExecutor(len(jobs)) as planner:

        def runs_of(job: Job) -> list[Run]:
            bare = gpu.submit(launch, folder, job, "bare").result()
            copies = range(2, REPEATS + 1) if job.name == "flax" else ()
            modes = [("whole", 1), ("ops", 1), *((window, 1) for window in job.windows)]
            modes += [("whole", copy) for copy in copies]
            return [bare, *gpu.map(lambda mode: launch(folder, job, *mode), modes)]

        outcomes = []
        for runs in planner.map(runs_of, jobs):
            for run in runs:
                passed, seen = judge(run, *runs[:2])
                print(
                    f"{'ok' if passed else 'FAILED':<7}{run.directory.name:<24}{seen}", flush=True
                )
                outcomes.append(passed)
    print(f"took {time.monotonic() - began:.0f} s")
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return int(not all(outcomes))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(os.environ.get("KEEP") or scratch).resolve()
        kept.mkdir(parents=True, exist_ok=True)
        sys.exit(main(kept))
