"""Real recordings of jobs in which one fault each was planted.

They are from an H100, or for jax-ops and jax-module an H200, with host names and paths replaced.
"""

import pytest
from planted import CASES, check
from support import DATA, report, warning_codes


def planted(name):
    return DATA / "planted" / f"{name}.stepdiff"


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_diff_names_what_was_planted(case):
    check(case, planted)


def test_every_step_has_the_same_kernels_in_each_phase():
    for steps in "50", "51-150":
        found = report("summary", planted("torch"), "--by", "phase", "--steps", steps)
        counts = {
            r["name"]: r["kernels"] / found["gpu"]["steps"] for r in found["breakdown"]["rows"]
        }
        assert counts == {"forward": 17, "backward": 43, "optimizer": 5}


def test_stalls_do_not_make_a_cpu_that_runs_ahead_look_fast():
    """Between collections this job's steps take 5 ms on the CPU, and 8 ms on the GPU."""
    base, new = (report("summary", planted(name))["steps"] for name in ("torch", "torch-gc"))
    assert new["timed_on_gpu"] and new["median"] == pytest.approx(base["median"], rel=0.1)


def test_a_cpu_that_fills_its_queue_of_launches_is_no_shift_in_step_time():
    """This job's first 32 steps take 5 ms on the CPU. Then the queue is full, and they take 8."""
    found = report("summary", planted("torch"), "--score", "mean")
    span = found["gpu"]["span_ns"] / found["gpu"]["steps"] / 1e9
    assert found["steps"]["score"] == pytest.approx(span, rel=0.005)
    assert found["steps"]["timed_on_gpu"] and not found["warnings"]


def test_a_clock_that_wanders_is_no_difference():
    same = report("diff", planted("torch"), planted("torch-again"))
    assert same["telemetry"] and "different-clocks" not in warning_codes(same)
    # A GPU that waits for data stays under its power cap, and runs at 1,980 MHz instead of 1,600.
    idle = report("diff", planted("torch"), planted("torch-loader"))
    assert "different-clocks" in warning_codes(idle)


def test_a_cause_that_only_a_lone_run_has_is_no_surer_than_its_idle_time():
    arms = ["--arm=control", planted("torch"), planted("torch-again")]
    changes = report("verdict", *arms, "--arm=slow", planted("torch-loader"))["overall"][0][
        "changes"
    ]
    cause, idle = changes["idle_causes"][0], changes["attribution"][-1]
    assert (cause["cause"], idle["part"]) == ("input", "idle") and cause["ci_low_ns"] > 0
    widths = [row["ci_high_ns"] - row["ci_low_ns"] for row in (cause, idle)]
    assert widths[0] + 1 >= widths[1] > 1000


@pytest.mark.parametrize("name, kernel", [("torch-ops", "aten::mm"), ("jax-ops", "custom-call.0")])
def test_with_ops_every_kernel_has_an_operator(name, kernel):
    """JAX runs its step as one graph, in which calls of cuBLAS are graphs of their own."""
    found = report("summary", planted(name), "--by", "op")
    named = {row["name"]: row["kernels"] for row in found["breakdown"]["rows"] if row["name"]}
    assert named[kernel] and sum(named.values()) == found["gpu"]["kernels"]
