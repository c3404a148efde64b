"""Sweeps whose arms take turns inside one run: a job's own, and NCCL's on the stand-in GPU."""

import json
import os
import shlex
import shutil
import subprocess
import sys

import pytest
from made import words_of
from standin_job import command, environment, needs_collector
from support import PROGRAM, SAMPLES, refusal, report, stepdiff, warning_codes

# Both arguments are counts of steps: those to run, and those in which to ask for the arm.
OWN_ARMS = """
import os, sys, time, stepdiff
with open(os.path.join(os.environ["STEPDIFF_DIR"], ".arms"), "w") as seen:
    for step in range(int(sys.argv[1])):
        arm = stepdiff.arm() if step < int(sys.argv[2]) else "control"
        print(arm, file=seen)
        time.sleep(0.02 if arm == "slow" else 0.0002)
        stepdiff.step()
"""


def python(script):
    """A collector that is built with AddressSanitizer needs its runtime loaded first."""
    if "address" not in os.environ.get("SANITIZE", ""):
        return [sys.executable, "-c", script]
    runtime = subprocess.check_output(["cc", "-print-file-name=libasan.so"], text=True).strip()
    preload = ["env", f"LD_PRELOAD={runtime}", "ASAN_OPTIONS=detect_leaks=0"]
    return [*preload, sys.executable, "-c", script]


def own_job(steps, asking=1000):
    return [*python(OWN_ARMS), steps, asking]


def sweep(folder, *options, **more):
    arguments = ["sweep", "--in-run", "-o", folder / "sweep", "--format=json", *options]
    return json.loads(stepdiff(*arguments, **more).stdout)


@needs_collector
def test_a_jobs_own_arm_is_judged_reopened_and_extended(tmp_path):
    options = ["--arm", "slow", "--block", 1, "--alpha", 0.2]
    verdict = sweep(tmp_path, *options, "--", *own_job(7 + 2 * 10 + 1))
    assert (words_of(verdict), verdict["scope"]) == ({"slow": "worse"}, "this-run")
    assert verdict["arms"][0]["rounds"] == 10
    assert verdict["in_run"]["adopt"] is None
    assert "no-gpu-work" not in warning_codes(verdict)
    assert report("verdict", tmp_path / "sweep") == verdict
    more = sweep(tmp_path, *options, "--waves", 3, "--", *own_job(28))
    assert (words_of(more), more["scope"]) == ({"slow": "worse"}, "runs")
    schedules = {path.read_text() for path in tmp_path.glob("sweep/runs/all-arms/*/.arms")}
    assert len(schedules) > 1
    again = ["sweep", "-o", tmp_path / "sweep", "--arm", "slow"]
    job = ["--", *own_job(28)]
    assert "begun with --in-run" in refusal(*again, *job)
    assert "begun with --block 1" in refusal(*again, "--in-run", *job)
    assert "other arms" in refusal(*again, "--in-run", "--block=1", "--arm", "new", *job)


@needs_collector
def test_a_job_that_asks_only_at_its_start_is_not_engaged_behind_a_wrapper(tmp_path):
    verdict = sweep(tmp_path, "--arm", "slow", "--via", "env -i sh -c {}", "--", *own_job(60, 1))
    assert words_of(verdict) == {"slow": "not_engaged"}


@needs_collector
@pytest.mark.parametrize(("steps", "cause"), [(0, "marked no steps"), (12, "ended after 12 steps")])
def test_a_short_job_is_told_how_many_steps_it_needs(tmp_path, steps, cause):
    options = ["sweep", "--in-run", "-o", tmp_path / "sweep", "--arm", "a"]
    needed = sweep(tmp_path, "--arm", "a", "--dry-run", "--", "job")["plan"]["steps_needed"]
    last_line = stepdiff(*options, "--", *own_job(steps), status=2).stderr.splitlines()[-1]
    assert cause in last_line
    assert f" {needed} steps" in last_line


@needs_collector
def test_a_crash_names_the_arm_whose_turn_it_was(tmp_path):
    script = OWN_ARMS.replace("time.sleep(", "assert step < 20 or arm != 'broken'; time.sleep(")
    options = ["sweep", "--in-run", "-o", tmp_path / "sweep", "--arm=fine", "--arm=broken"]
    message = stepdiff(*options, "--", *python(script), 99, 99, status=2).stderr.splitlines()[-1]
    [seen] = tmp_path.glob("sweep/runs/all-arms/*/.arms")
    steps = len(seen.read_text().split()) - 1
    assert f"status 1 after {steps} steps, when it was the turn of broken;" in message


@needs_collector
@pytest.mark.parametrize("linger_ms", [6000, 0])
def test_a_killed_run_names_a_turn_only_if_it_had_hung(tmp_path, linger_ms):
    """A run that is killed at full speed may have lost its last marks."""
    job = command(steps=40, die_at=8, ending="kill", linger_ms=linger_ms)
    options = ["sweep", "--in-run", "-o", tmp_path / "sweep", "--arm", "slow", "--", *job]
    message = stepdiff(*options, env=environment(), status=2).stderr.splitlines()[-1]
    assert "signal 9" in message or "status 137" in message
    assert ("after 8 steps, when it was the turn of slow" in message) == bool(linger_ms), message


def nccl_sweep(folder, *arms, variables=None, **settings):
    job = command(threads=2, steps=100, **settings)
    env = environment(STANDIN_NCCL="23007", **(variables or {}))
    return sweep(folder, "--block", 2, *arms, "--", *job, env=env)


@needs_collector
def test_nccl_arms_are_proven_by_what_ran(tmp_path):
    arms = "--arm tree NCCL_ALGO=Tree --arm few NCCL_MAX_NCHANNELS=4 --arm usual NCCL_PROTO=Simple"
    verdict = nccl_sweep(tmp_path, *arms.split(), "--arm", "many", "NCCL_MAX_NCHANNELS=64")
    engaged = {arm["name"]: (arm["engaged"], arm["engaged_share"]) for arm in verdict["arms"]}
    assert engaged == {
        "tree": (True, pytest.approx(1 / 3, abs=1e-3)),
        "few": (True, 1),
        "usual": (False, 1),
        "many": (False, 1),
    }
    assert words_of(verdict)["usual"] == words_of(verdict)["many"] == "not_engaged"
    assert verdict["in_run"]["timed_on_gpu"]
    tree = verdict["overall"][0]
    # Two ranks make one all-reduce in the one scored step of each round.
    assert tree["tuner_calls"]["switched"] == 2 * verdict["arms"][0]["rounds"]
    assert tree["changes"]["span_ci_low_ns"] < tree["changes"]["span_ci_high_ns"]
    assert verdict["arms"][0]["peak_bytes"] is None


def test_an_idle_cause_within_one_run_has_an_interval_and_is_not_named_for_luck():
    """In this real run, a few long waits happened to fall into the control's steps."""
    changes = report("verdict", SAMPLES / "in-run")["overall"][0]["changes"]
    largest = changes["idle_causes"][0]
    assert largest["ci_low_ns"] < largest["delta_ns"] < 0 < largest["ci_high_ns"]
    text = " ".join(stepdiff("verdict", SAMPLES / "in-run").stdout.split())
    assert "idle -24.48 us (may be noise)" in text and "The GPU waits" not in text


@needs_collector
@pytest.mark.parametrize(
    ("settings", "count", "cause"),
    [
        ({"graph": 1}, "bypassed", "bypass NCCL's tuner"),
        ({"variables": {"STANDIN_NO_LL128": "1"}}, "excluded", "NCCL excludes"),
    ],
)
def test_an_arm_that_changed_no_call_is_not_engaged(tmp_path, settings, count, cause):
    verdict = nccl_sweep(tmp_path, "--arm", "ll128", "NCCL_PROTO=LL128", **settings)
    [arm], calls = verdict["arms"], verdict["overall"][0]["tuner_calls"]
    assert arm["verdict"] == "not_engaged"
    assert cause in arm["cause"]
    assert (calls["switched"], calls[count]) == (0, 6 * arm["rounds"])


@needs_collector
@pytest.mark.parametrize(
    ("setting", "advised"),
    [("NCCL_PROTO=LL,LL128",) * 2, ("NCCL_ALGO=Tree", "NCCL_ALGO=allreduce:Tree")],
)
def test_the_best_nccl_arm_comes_with_the_sweep_that_confirms_it(tmp_path, setting, advised):
    # The stand-in's kernels ignore the arm, so a first run notes the arm's steps, and a second
    # with the same seed logs those as the faster ones.
    arm = ["--seed", 1, "--arm", "ll", setting]
    job = [*map(str, command(threads=2, steps=80, log=0))]
    timed = "\n".join(
        ["import os, sys, stepdiff", "for step in range(80):"]
        + ["    print(step, 9 if stepdiff.arm() == 'll' else 10)", "    stepdiff.step(step)"]
    )
    done = tmp_path / "first"
    done.mkdir()
    stepdiff("sweep", "--in-run", "-o", done, *arm, "--", *python(timed))
    [log] = (done / "runs/all-arms/1").glob("*.log")
    lines = [line.split() for line in log.read_text().splitlines()]
    times = tmp_path / "times"
    times.write_text("".join(f'{{"step": {n}, "step_time_ms": {ms}.000}}\n' for n, ms in lines))
    words = ["sh", "-c", shlex.join(job) + '; cat "$0"', str(times)]
    options = [*arm, "--env", "A=b c", "--metric", "step_time_ms", "--", *words]
    verdict = sweep(tmp_path, *options, env=environment(STANDIN_NCCL="23007"))
    assert verdict["arms"][0]["change_pct"] == pytest.approx(-10)
    assert verdict["in_run"]["adopt"] == "ll"
    confirming = shlex.split(verdict["in_run"]["confirm_with"])
    assert confirming[4:] == ["--env", "A=b c", "--arm", "ll", advised, "--", *words]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--in-run --arm a NCCL_BUFFSIZE=1", "a: NCCL_BUFFSIZE: only NCCL_PROTO"),
        ("--in-run --arm a HF_TOKEN=hunter2", "use an ordinary sweep"),
        ("--in-run --arm a NCCL_PROTO=LL129", "a: NCCL_PROTO"),
        ("--in-run --arm a NCCL_PROTO+=LL", "whole value"),
        ("--in-run --arm a --args=-x", "--args needs a run of its own"),
        ("--in-run --arm a --washout 4", "leaves no step"),
        ("--in-run --arm a --no-trace", "--no-trace cannot go with --in-run"),
        ("--in-run --arm a --ops", "--ops cannot go with --in-run"),
        ("--in-run --arm a --stack", "--stack cannot go with --in-run"),
        ("--in-run --arm a --guard loss=1%", "one model"),
        ("--in-run --arm all-arms", "no arm can be named"),
        ("--arm a --block 2", "--block needs --in-run"),
    ],
)
def test_what_cannot_be_switched_is_refused_before_the_job(tmp_path, options, cause):
    line = refusal("sweep", "-o", tmp_path / "sweep", *options.split(), "--", "true")
    assert cause in line
    assert "hunter2" not in line
    assert not (tmp_path / "sweep").exists()


def test_no_run_is_spent_where_the_collector_is_missing(tmp_path):
    alone = shutil.copy(PROGRAM, tmp_path)
    job = ["--", "touch", tmp_path / "ran"]
    options = [alone, "sweep", "--in-run", "-o", tmp_path / "sweep", "--arm", "a", *job]
    done = subprocess.run(options, capture_output=True, text=True)
    assert done.returncode == 2 and "--in-run needs the collector" in done.stderr
    assert not (tmp_path / "ran").exists()


def test_a_plan_file_and_the_suggestion_to_use_one_run(tmp_path):
    plan = tmp_path / "plan"
    plan.write_text("[sweep]\ncommand = true\n[arm a]\nNCCL_PROTO = LL\n")
    options = ["sweep", "-o", tmp_path / "sweep", "--plan", plan, "--dry-run"]
    assert "--in-run" in stepdiff(*options).stdout
    assert "--in-run" not in stepdiff(*options, "--arm", "b", "NCCL_BUFFSIZE=65536").stdout
    plan.write_text(plan.read_text().replace("true", "true\nin-run = yes\nblock = 3\nwashout = 2"))
    found = report(*options)["plan"]
    assert (found["runs"], found["steps_needed"]) == (1, 6 + 3 + 6 * 2 * 3)


def test_a_sweep_that_was_recorded_on_a_gpu_reopens():
    verdict = report("verdict", SAMPLES / "in-run")
    assert words_of(verdict) == {"ll": "better", "ll128": "better", "tree": "inconclusive"}
    assert (verdict["in_run"]["settings"], verdict["warnings"]) == (["NCCL_PROTO=LL"], [])
    assert [arm["engaged_share"] for arm in verdict["arms"]] == [1, 1, 0.5]
    # The job's own clock, which the verdict does not use, tells the same.
    logged = report("verdict", SAMPLES / "in-run", "--metric", "step_time_ms")["arms"][0]
    assert logged["change_pct"] == pytest.approx(verdict["arms"][0]["change_pct"], abs=2)
