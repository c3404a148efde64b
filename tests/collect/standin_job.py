"""Runs the made-up job under the real collector."""

import os
import shlex

import pytest
from support import BUILD, TOP, report, stepdiff

# Another build may supply the collector and the job: one for ThreadSanitizer, or for aarch64.
OTHER_BUILD = os.environ.get("COLLECTOR_BUILD")
JOB_BUILD = TOP / OTHER_BUILD if OTHER_BUILD else BUILD
LIBRARY = JOB_BUILD / "lib" / "libstepdiff-collect.so"
STANDIN = JOB_BUILD / "tests" / "collect" / "standin"
EMULATOR = shlex.split(os.environ.get("EMULATOR", ""))
HOOKS = "CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH", "NCCL_PROFILER_PLUGIN", "STEPDIFF_LIBRARY"

MIB = 1 << 20
KERNELS_A_STEP = 6
STEP_SOURCES = {
    "numbered range": {},
    "Megatron-Bridge": {"range": "megatron.bridge.training.train.training_step_%d"},
    "counted range": {"range": "train_step", "step_ms": 30},
    "numbered call": {"range": "", "call": "stepdiff_step", "numbered": 1},
    "optimizer": {"range": "", "call": "stepdiff_optimizer_step", "step_ms": 30},
    "log lines": {"range": "", "step_ms": 100},
}

needs_collector = pytest.mark.skipif(
    not LIBRARY.exists(), reason="the collector is not built: the CUDA headers are missing"
)


def command(**settings):
    hooks = ["env", *(f"{hook}={LIBRARY}" for hook in HOOKS)] if OTHER_BUILD else []
    job = JOB_BUILD / "tests" / "collect" / "job"
    return [*hooks, *EMULATOR, job, *(f"{name}={value}" for name, value in settings.items())]


def environment(**variables):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("NCCL_", "SLURM_"))}
    sanitizers = {"TSAN_OPTIONS": "halt_on_error=1 die_after_fork=0 report_thread_leaks=0"}
    return {**kept, "LD_LIBRARY_PATH": str(STANDIN), **sanitizers, **variables}


def record(run, *options, env=None, status=0, **settings):
    arguments = ["record", "-o", run, *options, "--", *command(**settings)]
    return stepdiff(*arguments, env=environment(**(env or {})), status=status)


def summary(run, *options):
    return report("summary", run, *(options or ("--skip", "0")))


def collectives(document):
    return {
        row["op"]: (row["sm_calls"], row["copy_engine_calls"], row["ctas"], row["bytes"])
        for row in document["collectives"]
    }
