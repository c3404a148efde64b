"""Constructed traces of each profiler, and timelines that go out and come back."""

import gzip
import json
import os
import shutil

import pytest
from made import Trace, field, generate_run, write
from specimens import kineto, nsys, xla_json, xplane
from support import SAMPLES, refusal, report, stepdiff, warning_codes

TOTALS = "gpu", "collectives", "call_groups", "kernels", "stragglers"


@pytest.mark.parametrize("make", [xplane, xla_json, lambda: gzip.compress(xplane())])
def test_xla_counts_streams_and_goes_by_launches(tmp_path, make):
    trace = write(tmp_path / "host", make())
    gpu = report("summary", trace)["gpu"]
    assert (gpu["kernels"], gpu["kernel_ns"], gpu["copies"], gpu["copy_ns"]) == (2, 70_000, 1, 5000)
    first = report("summary", trace, "--steps", "7")
    assert (first["gpu"]["kernels"], first["gpu"]["copies"]) == (2, 0)
    assert [(c["op"], c["ctas"], c["bytes"]) for c in first["collectives"]] == [
        ("all_gather", 6, None)
    ]


def test_xplane_is_read_once_beside_its_twin_which_stands_in_if_it_is_cut(tmp_path):
    write(tmp_path / "host.trace.json.gz", gzip.compress(xla_json().encode()))
    write(tmp_path / "host.xplane.pb", xplane())
    summary = report("summary", tmp_path)
    assert (summary["gpu"]["kernels"], summary["memory"]["allocator_peak_bytes"]) == (2, 4096)
    write(tmp_path / "host.xplane.pb", xplane()[:100])
    summary = report("summary", tmp_path)
    assert summary["gpu"]["kernels"] == 2 and "file-left-out" in warning_codes(summary)


def test_nsys_joins_calls_thread_by_thread(tmp_path):
    done = stepdiff("summary", nsys(tmp_path / "r.sqlite"), "--format=json")
    summary = json.loads(done.stdout)
    assert (summary["gpu"]["ranks"], summary["gpu"]["copies"], summary["steps"]["first"]) == (
        2,
        6,
        4,
    )
    fields = "op", "sm_calls", "copy_engine_calls", "ctas", "time_ns", "bytes"
    assert [tuple(row[f] for f in fields) for row in summary["collectives"]] == [
        ("all_gather", 0, 2, 0, 100, 2048),
        ("send_recv", 4, 0, 8, 80, None),
    ]
    assert summary["memory"]["driver_peak_bytes"] == 64
    assert "NCCL_ALGO" in done.stdout and "hunter2" not in done.stdout


def test_a_closed_report_goes_through_nsys_or_gets_the_command(tmp_path):
    closed = write(tmp_path / "my run.nsys-rep", "NVIDIA Tegra Profiler Report 2025")
    variables = {**os.environ, "PATH": str(tmp_path)}
    assert f"nsys export --type sqlite '{closed}'" in refusal("summary", closed, env=variables)
    script = f'#!/bin/sh\n{shutil.which("cp")} {nsys(tmp_path / "made")} "$5"\n'
    write(tmp_path / "nsys", script).chmod(0o755)
    assert report("summary", closed, env=variables)["gpu"]["ranks"] == 2


def test_windows_of_one_rank_pool_their_steps_but_not_the_time_between(tmp_path):
    for number, start in (1, 0), (9, 10**7):
        trace = Trace().step(number, start, 100).kernel("gemm", start + 10, 50)
        trace.save(tmp_path / f"worker0.{1790000000000 + start}.pt.trace.json")
    gpu = report("summary", tmp_path)["gpu"]
    assert (gpu["ranks"], gpu["steps"], gpu["span_ns"]) == (1, 2, 100_000)


def test_a_kernel_without_its_launch_takes_no_other(tmp_path):
    trace = Trace().step(1, 0, 100).step(2, 100, 100).kernel("launched", 10, 5)
    trace.add("kernel", "orphan", 150, 5, pid=0, tid=7, device=0, stream=7, correlation=99)
    second = report("summary", trace.save(tmp_path / "t.json"), "--steps", "2")
    assert [kernel["name"] for kernel in second["kernels"]] == ["orphan"]


def test_the_recorded_fsdp_job_moved_its_parameters():
    summary = report("summary", SAMPLES / "frameworks/torch-fsdp", "--steps", "7-9")
    layers, layer_bytes = 2 * 3 * 4, (1024 + 1) * 1024 * 4  # over two ranks and three steps
    assert {row["op"]: (row["calls"], row["bytes"]) for row in summary["collectives"]} == {
        "all_gather": (2 * layers, layers * layer_bytes),  # each rank gives half, twice a step
        "reduce_scatter": (layers, layers * layer_bytes),
    }


def test_odd_but_honest_traces(tmp_path):
    trace = Trace().step(1, 0, 100).step(2, 100, 100).kernel("a NAME", 10, 5)
    trace.correlation = 0  # as in traces that were merged
    text = trace.kernel("b", 110, 5).text().replace("NAME", 'raw\nline \\q "quote" x')
    path = write(tmp_path / "a folder" / "t.json", text)
    (path.parent / "loop").symlink_to(tmp_path)
    [kernel] = report("summary", path.parent, "--steps", "1")["kernels"]
    assert kernel["name"].startswith("a raw\nline")


RUNS = {
    "zero-CTA": lambda folder: SAMPLES / "runs/zero/1",
    "PyTorch": lambda folder: SAMPLES / "frameworks/torch-fsdp",
    "JAX": lambda folder: SAMPLES / "frameworks/jax-pgle",
    "skewed clocks": lambda folder: generate_run(folder / "run", ranks=8, skew_ns=10**11),
    "kineto": lambda folder: write(folder / "trace.json", kineto()),
    "xplane": lambda folder: write(folder / "host.xplane.pb", xplane()),
    "nsys": lambda folder: nsys(folder / "report.sqlite"),
}


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.parametrize(("command", "output"), [("export", "out.json.gz"), ("digest", "out")])
def test_exports_and_digests_give_the_same_totals(tmp_path, name, command, output):
    run = RUNS[name](tmp_path)
    stepdiff(command, run, "-o", tmp_path / output)
    for options in [], ["--skip=0"]:
        original, copy = (report("summary", path, *options) for path in (run, tmp_path / output))
        assert [copy[key] for key in TOTALS] == [original[key] for key in TOTALS]
        assert copy["memory"] == original["memory"]


def test_an_export_is_a_chrome_trace(tmp_path):
    stepdiff("export", SAMPLES / "runs/zero/1", "-o", tmp_path / "out.json")
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    drawn = [event for event in events if event["ph"] in "XC"]
    assert {event["cat"] for event in drawn} == {
        "step",
        "collective",
        "kernel",
        "copy",
        "memset",
        "memory",
    }
    assert sum(event["name"] == "all_gather" for event in drawn) == 160
    assert all(0 <= event["ts"] < 1e9 for event in drawn)


def test_a_shard_that_never_ran_is_noticed(tmp_path):
    stepdiff("digest", generate_run(tmp_path / "run"), "-o", tmp_path / "out", "--shard=0/2")
    assert "missing-ranks" in warning_codes(report("summary", tmp_path / "out"))


def test_the_kernels_inside_a_jax_loops_graphs_are_listed():
    summary = report("summary", SAMPLES / "frameworks/flax-loop", "--steps", "1-39")
    products = [row["count"] for row in summary["kernels"] if "gemm" in row["name"]]
    # Four layers make four products forward, four for the weights and three for the inputs.
    assert (summary["gpu"]["kernels"], sum(products)) == (39 * 37, 39 * 11)


@pytest.mark.parametrize(
    ("complaint", "is_loss"),
    [
        (field(3, "Detected GPU events dropped on node0: 4 events dropped."), True),
        (field(2, "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"), True),
        (field(3, "No step marker observed"), False),
    ],
)
def test_xla_says_that_it_lost_events(tmp_path, complaint, is_loss):
    summary = report("summary", write(tmp_path / "a.xplane.pb", xplane() + complaint))
    assert summary["gpu"]["incomplete"] == is_loss
    assert ("profiler-dropped-events" in warning_codes(summary)) == is_loss


def test_a_bare_array_of_events_is_not_taken_for_a_table_of_steps(tmp_path):
    events = Trace().step(1, 0, 100).kernel("gemm", 10, 5).events
    assert "a bare array of events" in refusal(
        "summary", write(tmp_path / "a.json", json.dumps(events))
    )


def test_the_gpus_of_a_process_share_its_steps(tmp_path):
    trace = Trace()
    for step in range(40):
        trace.step(step, 100 * step, 100).kernel("gemm", 100 * step + 10, 5)
        trace.events[-1]["args"]["device"] = step
    path = trace.save(tmp_path / "a.json")
    stepdiff("digest", path, "-o", tmp_path / "digest")
    for run in path, tmp_path / "digest":
        gpu = report("summary", run, "--steps=10-29")["gpu"]
        assert (gpu["ranks"], gpu["steps"], gpu["kernels"]) == (40, 20, 20)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_scanning_ahead_is_not_misled_by_what_looks_like_the_end_of_an_event(tmp_path, threads):
    trace, decoy = Trace(), Trace().kernel("decoy", 0, 5).events
    for n in range(1500):
        trace.kernel("gemm", 10 * n, 5).add("cpu_op", json.dumps(decoy), 10 * n, 1, more=decoy * 2)
    summary = report("summary", trace.save(tmp_path / "a.json"), env={"STEPDIFF_THREADS": threads})
    assert [(kernel["name"], kernel["count"]) for kernel in summary["kernels"]] == [("gemm", 1500)]
