"""Whole sweeps over a small shell job."""

import collections
import json
import signal
import subprocess
import time

import pytest
from made import words_of, write
from standin_job import needs_collector
from support import PROGRAM, refusal, report, stepdiff, warning_codes
from sweep_job import calls_in, job, wait_for


def sweep(folder, *options, **more):
    arguments = ["sweep", "-o", folder / "sweep", "--no-trace", "--format=json", *options]
    return json.loads(stepdiff(*arguments, "--", *job(folder), **more).stdout)


def waves_in(folder):
    waves = collections.defaultdict(list)
    for wave, arm in calls_in(folder):
        waves[wave].append(arm)
    return list(waves.values())


def test_two_arms_run_abba(tmp_path):
    verdict = sweep(tmp_path, "--arm", "fast", "COST=950", "--waves", "4")
    assert words_of(verdict) == {"fast": "better"}
    first, second, third, fourth = waves_in(tmp_path)
    assert first == second[::-1] == third == fourth[::-1]
    assert report("verdict", tmp_path / "sweep") == verdict
    assert json.loads((tmp_path / "sweep/report.json").read_text()) == verdict


def test_a_sweep_resumes_although_an_earlier_release_withheld_less(tmp_path):
    arm = ["--arm", "fast", "COST=950", "hfToken=abc"]
    sweep(tmp_path, *arm, "--waves", "2")
    ledger = tmp_path / "sweep/sweep.json"
    stored = ledger.read_text()
    assert "[withheld]" in stored
    ledger.write_text(stored.replace("[withheld]", "hfToken=abc"))
    sweep(tmp_path, *arm, "--waves", "3")
    assert len(waves_in(tmp_path)) == 3


@pytest.mark.parametrize("arms", [2, 3, 4])
def test_every_arm_takes_every_place(tmp_path, arms):
    options = [word for arm in range(arms) for word in ("--arm", f"a{arm}")]
    sweep(tmp_path, *options, "--waves", arms + 1, "--seed", "7")
    assert all(len(set(place)) == arms + 1 for place in zip(*waves_in(tmp_path)))


def test_two_waves_of_three_run_in_opposite_orders(tmp_path):
    verdict = sweep(tmp_path, "--arm", "a", "--arm", "b", "--waves", 2)
    first, second = waves_in(tmp_path)
    assert list(first) == list(second)[::-1]
    assert "same-order" not in warning_codes(verdict)


def test_decided_arms_leave_and_winners_are_stacked(tmp_path):
    arms = [
        "--arm",
        "cheap",
        "COST=900",
        "--arm",
        "tuned",
        "SAVING=50",
        "--arm",
        "slow",
        "COST=1100",
    ]
    verdict = sweep(tmp_path, *arms, "--arm", "noisy", "NOISE=300", "--stack", "--max-waves", "7")
    words = words_of(verdict)
    assert [words[arm] for arm in ("cheap", "tuned", "slow", "noisy", "stacked")] == [
        "better", "better", "worse", "inconclusive", "better",
    ]  # fmt: skip
    runs = collections.Counter(arm for _, arm in calls_in(tmp_path))
    assert runs["cheap"] < runs["noisy"] == 7
    assert verdict["arms"][-1]["change_pct"] == pytest.approx(-15, abs=0.5)
    assert (
        sweep(tmp_path, *arms, "--arm", "noisy", "NOISE=300", "--stack", "--max-waves", "7")
        == verdict
    )


def test_a_budget_ends_it(tmp_path):
    sweep(tmp_path, "--env", "PAUSE=0.2", "--arm", "noisy", "NOISE=300", "--budget", "1s")
    assert 1 <= len(waves_in(tmp_path)) <= 2


def test_a_crash_or_a_hang_fails_that_run_only(tmp_path):
    arms = ["--arm", "crash", "STATUS=3", "--arm", "hang", "PAUSE=100", "--arm", "fine", "COST=900"]
    began = time.monotonic()
    verdict = sweep(tmp_path, *arms, "--waves", "2", "--timeout", "2s")
    assert time.monotonic() - began < 30
    assert [arm["runs"] for arm in verdict["arms"] if arm["name"] == "fine"] == [2]
    assert (words_of(verdict)["crash"], words_of(verdict)["hang"]) == ("failed", "failed")


def test_a_broken_control_stops_the_sweep(tmp_path):
    done = stepdiff("sweep", "-o", tmp_path / "s", "--arm", "a", "--", "false", status=2)
    assert "control" in done.stderr.splitlines()[-1] and "wave 3" not in done.stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_it_resumes_where_it_was_stopped(tmp_path, stop):
    options = ["--arm", "fast", "COST=900", "--waves", "4"]
    write(tmp_path / "hold-3-fast", "")
    command = [
        PROGRAM,
        "sweep",
        "-o",
        tmp_path / "sweep",
        "--no-trace",
        *options,
        "--",
        *job(tmp_path),
    ]
    restore = ["env", "--default-signal=INT"]
    with subprocess.Popen([*restore, *command], stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: (3, "fast") in calls_in(tmp_path))
        assert "another sweep" in refusal(*command[1:])
        first.send_signal(stop)
    wait_for((tmp_path / "ended-3-fast").exists)
    (tmp_path / "hold-3-fast").unlink()
    [arm] = sweep(tmp_path, *options)["arms"]
    assert (arm["runs"], arm["verdict"]) == (4, "better")
    repeats = [call for call, count in collections.Counter(calls_in(tmp_path)).items() if count > 1]
    assert repeats == [(3, "fast")]


def test_arms_and_waves_can_be_added_but_not_changed(tmp_path):
    sweep(tmp_path, "--arm", "a", "COST=900", "--waves", "2")
    verdict = sweep(tmp_path, "--arm", "a", "COST=900", "--arm", "b", "--waves", "3")
    assert [arm["runs"] for arm in verdict["arms"]] == [3, 3]
    assert "sweep-extended" in warning_codes(verdict)
    opening = ["sweep", "-o", tmp_path / "sweep", "--no-trace", "--arm", "a"]
    assert "COST=900" in refusal(*opening, "COST=800", "--", *job(tmp_path))
    assert "command" in refusal(*opening, "COST=900", "--", "true")


def test_values_reach_the_job_as_they_are(tmp_path, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--first")
    write(tmp_path / "more.env", "export NCCL_PROTO='LL128'  # from a file\r\n")
    hostile = f"$(touch {tmp_path}/pwned); 'a' \"b\""
    arm = ["--arm", "a", f"TEXT={hostile}", "XLA_FLAGS+=--second", f"@{tmp_path}/more.env"]
    sweep(tmp_path, *arm, "API_TOKEN=hunter2", "--args", "'two words'", "--waves", "1")
    assert (tmp_path / "seen-a").read_text() == f"{hostile}|--first --second|LL128|two words\n"
    assert not (tmp_path / "pwned").exists()
    stored = [path.read_bytes() for path in (tmp_path / "sweep").rglob("*") if path.is_file()]
    assert not any(b"hunter2" in content for content in stored)


def test_a_plan_file_places_arms_in_waves(tmp_path):
    plan = "\ufeff# two waves\r\n[sweep]\r\nNo_Trace = yes\r\n\r\n"
    plan += "[arm one]\r\n  COST = 900\r\nwave = 1\r\n"
    plan += "[arm two]\r\nXLA_FLAGS += --a --b  # why\r\nwave: 2\r\n[arm both]\r\nwave = 1-2\r\n"
    stepdiff(
        "sweep",
        "-o",
        tmp_path / "s",
        "--plan",
        write(tmp_path / "plan", plan),
        "--",
        *job(tmp_path),
    )
    assert [set(wave) for wave in waves_in(tmp_path)] == [
        {"control", "one", "both"},
        {"control", "two", "both"},
    ]
    assert (tmp_path / "seen-two").read_text() == "|--a --b||\n"


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ("[sweep]\nwavves = 4\n", "line 2: unknown option --wavves; did you mean --waves?"),
        ("[arm a]\nX = $HOME\n", "line 2: $ is not expanded"),
        ("[arms]\n", "line 1: a heading"),
        ("[arm a]\n[arm a]\n", "line 2"),
        ("[arm ../a]\n", "cannot name an arm"),
    ],
)
def test_a_faulty_plan_is_refused_with_its_line(tmp_path, plan, cause):
    assert cause in refusal("sweep", "-o", tmp_path / "s", "--plan", write(tmp_path / "plan", plan))


def test_every_run_leaves_memsets_out_alike(tmp_path):
    sweep(tmp_path, "--no-memsets", "--arm", "a", "--waves", "1")
    manifests = (tmp_path / "sweep" / "runs").glob("*/*/run.json")
    assert [json.loads(path.read_text())["no_memsets"] for path in manifests] == [True, True]


def test_a_dry_run_lints_and_prints_what_would_run(tmp_path):
    options = ["--arm", "a", "NCCL_IB_TOS=184", "--arm", "b", "--waves", "3"]
    dry = stepdiff("sweep", "-o", tmp_path / "sweep", "-n", *options, "--", *job(tmp_path))
    assert "NCCL_IB_TC" in dry.stderr and not list(tmp_path.iterdir())
    sweep(tmp_path, *options)
    assert all(" ".join(wave) in dry.stdout for wave in waves_in(tmp_path))


@needs_collector
def test_ops_reaches_every_run(tmp_path):
    script = 'echo $STEPDIFF_OPS >>"$0"'
    options = ["-o", tmp_path / "sweep", "--arm", "a", "--waves", 1, "--metric", "wall", "--ops"]
    assert "--ops" in refusal("sweep", *options, "--no-trace", "--", "true")
    stepdiff("sweep", *options, "--", "sh", "-c", script, tmp_path / "seen")
    assert (tmp_path / "seen").read_text().split() == ["1", "1"]
