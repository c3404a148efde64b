"""--trace-steps, against the stand-in CUPTI, which aborts where detaching would break a job."""

import ctypes
import os
import re
import select
import subprocess
import time

import pytest
from standin_job import (
    KERNELS_A_STEP,
    MIB,
    STEP_SOURCES,
    collectives,
    command,
    environment,
    needs_collector,
    record,
    summary,
)
from support import PROGRAM, warning_codes

pytestmark = needs_collector


def costs(done):
    """For each step of each thread, CUPTI's state and whether NCCL calls the plugin."""
    return re.findall(r"^cost (\S+) (\S+)$", done.stderr, re.M)


@pytest.mark.parametrize("source", ["numbered range", "numbered call", "optimizer"])
@pytest.mark.parametrize("threads", [1, 2])
def test_only_the_window_is_traced(run, source, threads):
    settings = {**STEP_SOURCES[source], "step_ms": 60, "threads": threads}
    record(run, "--trace-steps", "107-109", first=100, **settings)
    found = summary(run, "--steps", "107-109")
    assert found["gpu"]["kernels"] == threads * 3 * KERNELS_A_STEP
    assert collectives(found)["all_gather"][3] == threads * 6 * MIB
    assert summary(run)["gpu"]["kernels"] == found["gpu"]["kernels"]
    assert found["memory"]["driver_peak_bytes"] is None


def test_a_window_follows_the_log_of_a_job_without_marks(run):
    record(run, "--trace-steps", "5-7", range="", step_ms=200)
    assert summary(run, "--steps", "5-7")["gpu"]["kernels"] == 3 * KERNELS_A_STEP
    assert summary(run)["gpu"]["kernels"] <= 5 * KERNELS_A_STEP


@pytest.mark.parametrize("source", ["numbered range", "numbered call"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("cupti", ["24", "130001"])
def test_cupti_is_attached_only_inside_the_window(run, source, threads, cupti):
    settings = {**STEP_SOURCES[source], "threads": threads, "show_cost": 1}
    done = record(run, "--trace-steps", "5-7", env={"STANDIN_CUPTI": cupti}, **settings)
    # A thread that is ahead opens the window while another is still in step 4.
    assert costs(done)[: 4 * threads + 1] == [("detached", "events")] * (4 * threads + 1)
    assert costs(done)[5 * threads :] == (
        [("tracing", "events")] * 3 * threads + [("detached", "no-events")] * 4 * threads
    )
    assert warning_codes(summary(run, "--steps", "5-7")) <= {"missing-ranks", "few-steps"}


@pytest.mark.parametrize(("first", "last"), [(0, 3), (1, 3)])
def test_a_window_at_the_start_keeps_its_steps_and_memory(run, first, last):
    done = record(run, "--trace-steps", f"{first}-{last}", show_cost=1, start_ms=200)
    assert costs(done)[-1][0] == "detached"
    found = summary(run, "--steps", f"{first}-{last}")
    assert found["gpu"]["kernels"] == (last - first + 1) * KERNELS_A_STEP
    assert collectives(found)["all_gather"][0] == (last - first + 1) * 2
    assert found["memory"]["driver_peak_bytes"] == 1024 * MIB


@pytest.mark.parametrize(
    ("settings", "variables", "reason"),
    [
        ({}, {"STANDIN_CUPTI": "23"}, "before CUPTI 12.6"),
        ({}, {"STANDIN_SUBSCRIBED": "1"}, "another profiler"),
        ({"graph": 1}, {}, "graphs"),
        ({"profile_from": 1, "profile_until": 3}, {}, "graphs"),
        ({"capture_from": 8, "capture_until": 9}, {}, "capturing"),
        ({"busy_from": 7, "busy_until": 9, "step_ms": 100, "steps": 22}, {}, "did not fall idle"),
        ({"range": "", "step_ms": 200, "steps": 14}, {}, "marks no steps"),
    ],
)
def test_where_detaching_is_unsafe_the_report_says_why(run, settings, variables, reason):
    done = record(run, "--trace-steps", "5-7", show_cost=1, env=variables, **settings)
    assert costs(done)[-1][0] == "attached"
    found = summary(run, "--steps", "5-7")
    assert collectives(found)["all_gather"] == (6, 0, 48, 6 * MIB)
    [message] = [w["message"] for w in found["warnings"] if w["code"] == "still-attached"]
    assert reason in message


@pytest.mark.parametrize("gpu", [{}, {"busy_from": 7, "busy_until": 10}])
def test_later_replays_do_not_stretch_the_windows_last_kernels(run, gpu):
    record(run, "--trace-steps", "5-7", graph=1, step_ms=20, **gpu)
    for steps in ["--steps", "5-7"], ["--skip", "0"]:
        found = summary(run, *steps)["gpu"]
        assert (found["kernels"], found["kernel_ns"]) == (18, 18 * 50)


def test_a_takeover_inside_the_window_is_noticed(run):
    record(run, "--trace-steps", "5-20", profile_from=7, profile_until=99, polite=0, kernels=1)
    assert "collector-displaced" in warning_codes(summary(run))


def is_opened_within(path, seconds):
    libc, in_open = ctypes.CDLL(None), 0x20
    watcher = libc.inotify_init()
    assert libc.inotify_add_watch(watcher, bytes(path), in_open) >= 0
    ready = select.select([watcher], [], [], seconds)[0]
    os.close(watcher)
    return bool(ready)


@pytest.mark.parametrize(
    ("source", "window", "is_read"),
    [("numbered range", "50-60", False), ("optimizer", "2-3", False), ("optimizer", "50-60", True)],
)
def test_the_log_is_polled_only_while_the_window_needs_it(run, source, window, is_read):
    job = command(**{**STEP_SOURCES[source], "step_ms": 50, "steps": 24, "die_at": 12})
    job += ["ending=_exit", "linger_ms=1500"]
    arguments = [PROGRAM, "record", "-o", run, "--trace-steps", window, "--", *job]
    with subprocess.Popen(arguments, env=environment(), stdout=subprocess.PIPE) as process:
        next(line for line in process.stdout if b'"step": 11,' in line)
        time.sleep(0.3)
        assert is_opened_within(run / ".logged-step", 0.5) == is_read
