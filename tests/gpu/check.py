"""Records the samples on a real GPU, and checks the recordings against what the jobs did."""

import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from support import BUILD, PROGRAM, SAMPLES, report, stepdiff, warning_codes

MIB = 1 << 20
PATIENCE = ["timeout", "--kill-after=5", "100"]
SCRATCH = tempfile.TemporaryDirectory()
RUNS = Path(os.environ.get("KEEP") or SCRATCH.name)
GPUS = len(subprocess.check_output(["nvidia-smi", "-L"]).splitlines())
# Ranks on one machine need no network, and on one GPU they need NCCL's leave.
SETTINGS = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1", "NCCL_RAS_ENABLE": "0"}
ONE_GPU = {"NCCL_MULTI_RANK_GPU_ENABLE": "1", "NCCL_NVLS_ENABLE": "0"} if GPUS == 1 else {}
SEPARATE_QUEUES = {"CUDA_DEVICE_MAX_CONNECTIONS": "32"}  # samples/allgather.cu says why


def run(name, command, *options, recorded=True, **variables):
    """Returns the run's directory and the job's output."""
    directory = RUNS / name
    prefix = [PROGRAM, "record", "-o", directory, *options, "--"] if recorded else []
    done = subprocess.run(
        [*PATIENCE, *prefix, *command],
        env={**os.environ, **SETTINGS, **variables},
        cwd=SAMPLES,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stderr[-3000:]}"
    return directory, done.stdout


def collectives(summary, *fields):
    return {row["op"]: tuple(row[field] for field in fields) for row in summary["collectives"]}


def launches_of(summary, prefix):
    return sum(row["count"] for row in summary["kernels"] if row["name"].startswith(prefix))


class AllGather(unittest.TestCase):
    """SAMPLE_NCCL may name the folder of a libnccl.so.2 that lets ranks share a GPU."""

    ranks = min(max(GPUS, 2), 16)

    def check(self, mode, *form, steps=(2, 19), options=(), expected=(), **variables):
        folders = [os.environ.get(name) for name in ("SAMPLE_NCCL", "LD_LIBRARY_PATH")]
        variables.update(ONE_GPU | SEPARATE_QUEUES, LD_LIBRARY_PATH=":".join(filter(None, folders)))
        command = [BUILD.resolve() / "samples" / "allgather", mode, "20", *form]
        directory, _ = run(self.id().split(".")[-1], command, *options, **variables)
        summary = report("summary", directory, "--steps", "{}-{}".format(*steps))
        rank_steps = self.ranks * (steps[1] - steps[0] + 1)
        gathers, reduces = 4 * rank_steps, (2 if "grouped" in form else 1) * rank_steps
        memsets = 0 if "--no-memsets" in options else rank_steps
        on_engines = gathers if mode == "zero" else 0
        self.assertEqual(
            collectives(summary, "sm_calls", "copy_engine_calls", "bytes"),
            {
                "all_gather": (gathers - on_engines, on_engines, gathers * MIB),
                "all_reduce": (reduces, 0, reduces * 4),
            },
        )
        self.assertEqual(collectives(summary, "ctas")["all_gather"] == (0,), mode == "zero")
        self.assertEqual(summary["gpu"]["ranks"], self.ranks)
        # The driver runs some of a graph's copies and memsets as kernels of its own, unpredictably.
        as_copies, as_memsets = (launches_of(summary, name) for name in ("memcpy", "memset"))
        kernels = summary["gpu"]["kernels"] - as_copies - as_memsets
        self.assertEqual(kernels, 5 * rank_steps + gathers - on_engines)
        self.assertEqual(summary["gpu"]["memsets"] + as_memsets, memsets)
        if mode != "zero":
            self.assertEqual(summary["gpu"]["copies"] + as_copies, rank_steps)
        self.assertFalse(summary["gpu"]["incomplete"], summary["warnings"])
        warnings = warning_codes(summary) - {"warm-up", "drift", "shift", "stalls"}
        self.assertEqual(warnings, set(expected))
        return directory, summary

    def test_default(self):
        _, summary = self.check("default")
        memory = summary["memory"]
        self.assertGreater(memory["driver_peak_bytes"], 5 * MIB)
        self.assertGreater(memory["device_peak_bytes"], memory["driver_peak_bytes"])

    def test_zero(self):
        self.check("zero")

    def test_fallback(self):
        _, summary = self.check("fallback", NCCL_PROTO="LL")
        self.assertEqual({group["protocol"] for group in summary["call_groups"]}, {"LL"})

    def test_zero_in_a_graph(self):
        self.check("zero", "graph")

    def test_fallback_in_a_graph(self):
        self.check("fallback", "graph")

    def test_grouped(self):
        self.check("default", "grouped")

    def test_zero_without_nvtx(self):
        self.check("zero", NCCL_NVTX_DISABLE="1")

    def test_without_memsets(self):
        self.check("zero", options=["--no-memsets"], expected=["no-memsets"])

    def test_window(self):
        directory, within = self.check("zero", steps=(8, 11), options=["--trace-steps", "8-11"])
        self.assertEqual(report("summary", directory)["gpu"]["kernels"], within["gpu"]["kernels"])

    def test_window_over_a_graph_that_was_captured_before_it(self):
        window = ["--trace-steps", "8-11"]
        self.check("default", "graph", steps=(8, 11), options=window, expected=["still-attached"])


class Doctor(unittest.TestCase):
    def test_trial_recording(self):
        self.assertTrue(report("doctor", status=None)["machine"]["can_record"])


def losses(output):
    return [json.loads(line)["loss"] for line in output.splitlines() if line.startswith("{")]


class Framework:
    """A job runs bare with its own profiler, recorded, and recorded with its own profiler."""

    @classmethod
    def profiled(cls, name, recorded):
        traces = RUNS / f"{name}-traces"
        traces.mkdir(parents=True)
        return (*run(name, [*cls.command, "--profile", traces], recorded=recorded), traces)

    @classmethod
    def setUpClass(cls):
        _, cls.bare_output, cls.reference = cls.profiled(f"{cls.name}-bare", recorded=False)
        cls.recording, cls.output = run(cls.name, cls.command)
        cls.shared, cls.shared_output, cls.shared_traces = cls.profiled(f"{cls.name}-shared", True)

    def counts(self, directory, *options):
        summary = report("summary", directory, *options)
        launches = {k["name"]: k["count"] for k in summary["kernels"] if "nccl" in k["name"]}
        calls = collectives(summary, "calls") if self.profiler_sees_calls else None
        return summary["gpu"]["ranks"], summary["gpu"]["kernels"], launches, calls

    def test_results_are_unchanged(self):
        self.assertGreaterEqual(len(losses(self.output)), 12)
        self.assertEqual(losses(self.output), losses(self.bare_output))
        self.assertEqual(losses(self.shared_output), losses(self.bare_output))

    def test_counts_equal_those_of_its_own_profiler(self):
        expected = self.counts(self.reference)
        self.assertTrue(expected[2])
        self.assertEqual(self.counts(self.recording, "--steps", self.profiled_steps), expected)

    def test_allocator_peak_equals_its_own(self):
        peaks = [int(peak) for peak in re.findall(r"used at most (\d+) bytes", self.output)]
        memory = report("summary", self.recording)["memory"]
        self.assertEqual(memory["allocator_peak_bytes"], max(peaks))
        for figure in "reserved", "driver", "device":
            self.assertGreaterEqual(memory[f"{figure}_peak_bytes"], max(peaks))

    def test_its_own_profiler_keeps_all_of_its_trace(self):
        self.assertEqual(self.counts(self.shared_traces), self.counts(self.reference))

    def test_ops_harms_neither_the_job_nor_its_own_profiler(self):
        traces = RUNS / f"{self.name}-ops-traces"
        traces.mkdir()
        directory, output = run(f"{self.name}-ops", [*self.command, "--profile", traces], "--ops")
        self.assertEqual(losses(output), losses(self.bare_output))
        self.assertEqual(self.counts(traces), self.counts(self.reference))
        self.assertEqual(
            self.counts(directory, "--steps", self.later_steps), self.counts(self.reference)
        )

    def test_recording_resumes_after_its_own_profiler(self):
        self.assertIn("collector-yielded", warning_codes(report("summary", self.shared)))
        self.assertEqual(
            self.counts(self.shared, "--steps", self.later_steps), self.counts(self.reference)
        )


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class Torch(Framework, unittest.TestCase):
    name, profiled_steps, later_steps = "torch-fsdp", "7-9", "12-14"
    profiler_sees_calls = True
    launcher = ("-m", "torch.distributed.run", "--master-addr=127.0.0.1", "--nproc-per-node=2")
    command = (Path(sys.executable).name, *launcher, "torch_fsdp.py")


@unittest.skipUnless(importlib.util.find_spec("jax"), "JAX is not installed")
class Jax(Framework, unittest.TestCase):
    name, profiled_steps, later_steps = "jax-pgle", "9-11", "13-15"
    profiler_sees_calls = False  # it has only the one kernel of a group of them
    command = (Path(sys.executable).name, "jax_pgle.py")


if __name__ == "__main__":
    print(stepdiff("--version").stdout, end="")
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    unittest.main()
