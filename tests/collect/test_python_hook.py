"""The start-up hook, against made-up frameworks that have the shape of the real ones."""

import os
import subprocess
import sys

import pytest
from made import write
from standin_job import STANDIN, environment, needs_collector, summary
from support import stepdiff, warning_codes

pytestmark = needs_collector

GPU = f"""
import ctypes
gpu = ctypes.CDLL("{STANDIN}/libcuda.so.1")
gpu.gpu_init()
def work(kernels):
    for _ in range(kernels):
        gpu.gpu_kernel(b"layer", 1)
"""
TORCH = """
import sys
from types import SimpleNamespace as Space
from machine import gpu
hooks = []
sys.modules["torch.optim.optimizer"] = Space(
    register_optimizer_step_post_hook=hooks.append,
    register_optimizer_step_pre_hook=lambda hook: hooks.insert(0, hook))
class Optimizer:
    def step(self):
        for hook in hooks:
            hook(self, (self,), {})
peaks = {"allocated_bytes": {"all": {"peak": 5000}}, "reserved_bytes": {"all": {"peak": 8192}}}
cuda = Space(is_initialized=lambda: True, device_count=lambda: 1,
             memory_stats_as_nested_dict=lambda device: peaks)
distributed = Space(is_available=lambda: True, is_initialized=lambda: True,
                    get_rank=lambda: 3, get_world_size=lambda: 4)
compiler = Space(is_compiling=lambda: False)
profiler = Space(ProfilerActivity=Space(CUDA="cuda"))
autograd = Space(profiler=Space(_prepare_profiler=lambda config, kinds: gpu.profiler_start(),
                                _disable_profiler=gpu.profiler_stop))
"""
TORCH_JOB = """
import torch
from machine import work
first, second = torch.Optimizer(), torch.Optimizer()
for step in range(12):
    if step == 3:
        torch.autograd.profiler._prepare_profiler(None, {"cuda"})
    work(5)
    first.step()
    second.step()
    if step == 4:
        print(torch.autograd.profiler._disable_profiler())
torch.peaks["allocated_bytes"]["all"]["peak"] = 6000
"""
JAX = """
from types import SimpleNamespace as Space
from machine import gpu
class Array: pass
class Session:
    def __init__(self, options):
        gpu.profiler_start()
    def stop(self):
        return gpu.profiler_stop()
class Annotation:
    def __init__(self, name, **options): pass
    def __enter__(self): return self
    def __exit__(self, *error): pass
profiler = Space(_profiler=Space(ProfilerSession=Session), StepTraceAnnotation=Annotation,
                 TraceAnnotation=type("TraceAnnotation", (), dict(__init__=Annotation.__init__)))
_src = Space(profiler=profiler, dispatch=Space(),
             xla_bridge=Space(backends_are_initialized=lambda: True))
stats = {"peak_bytes_in_use": 6000, "peak_pool_bytes": 8192}
local_devices = lambda: [Space(platform="gpu", local_hardware_id=0, memory_stats=lambda: stats)]
process_index, process_count = lambda: 3, lambda: 4
"""
JAX_JOB = """
import jax
from machine import work
for step in range(12):
    with jax.profiler.StepTraceAnnotation("train", step_num=step):
        if step == 3:
            session = jax.profiler._profiler.ProfilerSession(None)
        work(5)
        if step == 4:
            print(session.stop())
"""


def run_python(folder, script, *options, **modules):
    for name, text in {"machine": GPU, **modules}.items():
        write(folder / "site" / f"{name}.py", text)
    command = ["env", "ASAN_OPTIONS=detect_leaks=0", sys.executable, "-c", script]
    if "address" in os.environ.get("SANITIZE", ""):
        runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True)
        command.insert(1, f"LD_PRELOAD={runtime.strip()}")
    variables = environment(PYTHONPATH=str(folder / "site"))
    return stepdiff("record", "-o", folder / "run", *options, "--", *command, env=variables)


@pytest.mark.parametrize(
    ("job", "modules"),
    [(TORCH_JOB, {"torch": TORCH}), (JAX_JOB, {"jax": JAX})],
    ids=["torch", "jax"],
)
def test_steps_peaks_rank_and_profiler_are_followed(tmp_path, job, modules):
    done = run_python(tmp_path, job, **modules)
    assert (done.stdout, done.stderr) == ("10\n", "")
    found = summary(tmp_path / "run", "--steps", "6-11")
    assert (found["steps"]["count"], found["gpu"]["kernels"]) == (6, 30)
    memory = found["memory"]
    assert (memory["allocator_peak_bytes"], memory["reserved_peak_bytes"]) == (6000, 8192)
    assert memory["peak_rank"] == 3
    assert "collector-yielded" in warning_codes(found)


def test_one_line_marks_a_loop(tmp_path):
    run_python(
        tmp_path,
        "import machine, stepdiff\nfor n in range(7, 11): machine.work(n); stepdiff.step(n)",
    )
    assert summary(tmp_path / "run", "--steps", "9")["gpu"]["kernels"] == 9


FORKING_JOB = """
import multiprocessing
def worker():
    import machine, torch
    optimizer = torch.Optimizer()
    for step in range(6):
        machine.work(5)
        optimizer.step()
    torch.peaks["allocated_bytes"]["all"]["peak"] = 6000
    loader = multiprocessing.get_context("fork").Process()
    loader.start()
    loader.join()
process = multiprocessing.get_context("fork").Process(target=worker)
process.start()
process.join()
"""


def test_a_forked_worker_keeps_the_end_of_its_recording(tmp_path):
    run_python(tmp_path, FORKING_JOB, torch=TORCH)
    found = summary(tmp_path / "run")
    assert (found["gpu"]["kernels"], found["memory"]["allocator_peak_bytes"]) == (30, 6000)
    assert "recording-cut" not in warning_codes(found)


def test_it_chains_imports_nothing_and_leaves_no_file(tmp_path):
    script = "import sys, sitecustomize\n"
    script += "print(sitecustomize.mine, {'torch', 'jax', 'ctypes'} & set(sys.modules))"
    done = run_python(tmp_path, script, sitecustomize="mine = 42", torch=TORCH, jax=JAX)
    assert done.stdout == "42 set()\n"
    assert not list((tmp_path / "run").glob("*.stepdiff"))


def test_a_framework_that_has_changed_does_not_fail_the_job(tmp_path):
    done = run_python(tmp_path, "import torch; print(torch.answer)", torch="answer = 42")
    assert done.stdout == "42\n" and "cannot follow torch" in done.stderr
