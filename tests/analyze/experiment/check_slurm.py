"""Sweeps and digests under a real slurmctld and slurmd. `make check-slurm` runs it."""

import collections
import contextlib
import getpass
import json
import os
import shutil
import signal
import subprocess

import pytest
from made import generate_run, words_of, write
from slurm_site import running_site, slurm
from support import PROGRAM, refusal, report, stepdiff
from sweep_job import calls_in, job, wait_for


@pytest.fixture(scope="module", autouse=True)
def controller():
    with pytest.MonkeyPatch.context() as patch, running_site(patch) as process:
        yield process


@pytest.fixture
def wrap(tmp_path, monkeypatch):
    """Puts a script before one of Slurm's commands, as sites do. $REAL is the command itself."""
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")

    def put(name, script):
        text = f"#!/bin/sh\nREAL={shutil.which(name)}\nHERE={tmp_path}\n{script}\n"
        write(tmp_path / "bin" / name, text).chmod(0o755)

    return put


@contextlib.contextmanager
def submit_limit(count):
    def set_limit(value):
        slurm(
            "sacctmgr", "-i", "modify", "user", getpass.getuser(), "set", f"MaxSubmitJobs={value}"
        )
        shown = f"MaxSubmitJobs={count}("
        wait_for(lambda: (shown in slurm("scontrol", "show", "assoc_mgr")) == (value == count))

    set_limit(count)
    try:
        yield
    finally:
        set_limit(-1)


def states_of_jobs(folder, cluster="near"):
    """Every job that the sweep has ever submitted, by the end of its name."""
    prefix = "stepdiff-" + json.loads((folder / "sweep/sweep.json").read_text())["id"] + "-"
    found = collections.defaultdict(list)
    listing = slurm("squeue", "-M", cluster, "-h", "-t", "all", "-S", "i", "-o", "%j %T")
    for name, state in map(str.split, listing.splitlines()):
        if name.startswith(prefix):
            found[name.removeprefix(prefix)].append(state)
    return dict(found)


def assert_one_job_for_each_run(folder, verdict, cluster="near"):
    assert [run["failure"] for run in verdict["runs"]] == [None] * len(verdict["runs"])
    counts = {name: len(states) for name, states in states_of_jobs(folder, cluster).items()}
    assert counts == {f"{run['wave']}-{run['arm']}": 1 for run in verdict["runs"]}


def command(folder, mode, *options):
    opening = ["sweep", "-o", folder / "sweep", "--no-trace", "--format=json", "--slurm", mode]
    return [*opening, *options, "--", *job(folder)]


def start(arguments, **options):
    return subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE, text=True, **options)


def verdict_of(process):
    output = process.communicate(timeout=120)[0]
    assert process.returncode == 0
    return json.loads(output)


def job_of(wave, arm):
    lines = map(str.split, slurm("squeue", "-h", "-o", "%i %j").splitlines())
    return next(number for number, name in lines if name.endswith(f"-{wave}-{arm}"))


def test_a_wave_runs_at_once_and_a_killed_sweep_finds_its_jobs(tmp_path):
    hostile = "a 'b' $(c) \"d\""
    arms = ["--arm", "fast", "COST=900", f"TEXT={hostile}", "--arm", "crash", "STATUS=1"]
    arguments = command(tmp_path, "jobs", *arms, "--waves=3")
    holds = [write(tmp_path / f"hold-2-{arm}", "") for arm in ("control", "fast")]
    with start(arguments) as first:
        wait_for(lambda: {(2, "control"), (2, "fast")} <= set(calls_in(tmp_path)))
        first.kill()
    holds[0].unlink()
    with subprocess.Popen(
        [PROGRAM, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as again:
        next(line for line in again.stderr if b"(fast) is RUNNING" in line)
        holds[1].unlink()
        verdict = verdict_of(again)
    assert words_of(verdict) == {"fast": "better", "crash": "failed"}
    assert set(collections.Counter(calls_in(tmp_path)).values()) == {1}
    assert {run["node"] for run in verdict["runs"]} == {"rack1"}
    assert (tmp_path / "seen-fast").read_text().startswith(hostile)


def test_runs_take_turns_in_an_allocation_that_is_pre_empted(tmp_path):
    hold = write(tmp_path / "hold-1-fast", "")
    with start(command(tmp_path, "allocation", "--arm", "fast", "COST=900", "--waves=2")) as sweep:
        wait_for(lambda: (1, "fast") in calls_in(tmp_path))
        slurm("sbatch", "-p", "urgent", "-n", "4", "-o", "/dev/null", "--wrap", "sleep 1")
        wait_for((tmp_path / "ended-1-fast").exists)
        hold.unlink()
        verdict = verdict_of(sweep)
    assert [(run["order"], run["failure"]) for run in verdict["runs"]] == [(1, None), (2, None)] * 2
    assert collections.Counter(calls_in(tmp_path)).most_common(2)[0] == ((1, "fast"), 2)
    assert len(calls_in(tmp_path)) == 5


def test_a_cancelled_job_fails_its_run_only(tmp_path):
    write(tmp_path / "hold-1-a", "")
    with start(command(tmp_path, "jobs", "--arm", "a", "--arm", "b", "--waves=1")) as sweep:
        wait_for(lambda: (1, "a") in calls_in(tmp_path))
        slurm("scancel", job_of(1, "a"))
        failures = {run["arm"]: run["failure"] for run in verdict_of(sweep)["runs"]}
    assert "CANCELLED" in failures["a"] and failures["b"] is None


def test_a_refused_submission_is_one_line(tmp_path):
    assert "partition" in refusal(*command(tmp_path, "jobs", "--arm", "a", "--sbatch", "-p none"))


@pytest.mark.parametrize(
    "defaults",
    [
        {"BANNER": "2 notices"},
        {"SQUEUE_PARTITION": "urgent", "SQUEUE_ACCOUNT": "other", "SQUEUE_NAMES": "x"},
        {"SBATCH_WAIT": "1"},
    ],
    ids=["banner", "filters", "wait"],
)
def test_a_banner_and_the_users_defaults_hide_no_job(tmp_path, wrap, defaults):
    wrap("sbatch", 'say() { [ -z "$BANNER" ] || echo "$BANNER"; }; say; $REAL "$@" && say')
    arguments = command(tmp_path, "jobs", "--env", "PAUSE=3", "--arm", "a", "--waves=1")
    done = stepdiff(*arguments, env=os.environ | defaults)
    assert_one_job_for_each_run(tmp_path, json.loads(done.stdout))
    assert "(a) is " in done.stderr


def test_jobs_are_followed_on_another_cluster(tmp_path):
    write(tmp_path / "hold-1-a", "")
    arguments = command(tmp_path, "jobs", "--arm", "a", "--arm", "b", "--waves=1")
    with start(arguments, env=os.environ | {"SBATCH_CLUSTERS": "far"}) as first:
        wait_for(lambda: len(calls_in(tmp_path)) == 3)
        first.kill()
    with start(arguments, stderr=subprocess.PIPE) as again:
        next(line for line in again.stderr if ";far (a) is RUNNING" in line)
        (tmp_path / "hold-1-a").unlink()
        verdict = verdict_of(again)
    assert {run["node"] for run in verdict["runs"]} == {"rack2"}
    assert_one_job_for_each_run(tmp_path, verdict, "far")


def test_a_stalled_controller_causes_no_second_job(tmp_path, wrap, controller):
    """The first sbatch times out, and the controller takes its job all the same once it wakes."""
    wrap("sbatch", f'mkdir $HERE/once 2>&- && kill -STOP {controller.pid}; exec $REAL "$@"')
    arguments = command(tmp_path, "jobs", "--arm", "a", "--waves=1")
    with start(arguments, stderr=subprocess.PIPE) as sweep:
        try:
            assert "sbatch failed" in sweep.stderr.readline()
            assert "squeue failed" in sweep.stderr.readline()
        finally:
            controller.send_signal(signal.SIGCONT)
        assert_one_job_for_each_run(tmp_path, verdict_of(sweep))


def test_a_wave_that_is_larger_than_the_submit_limit(tmp_path):
    arms = ["--arm", "a", "--arm", "b", "--arm", "c"]
    with submit_limit(2):
        done = stepdiff(*command(tmp_path, "jobs", "--env", "PAUSE=1", *arms, "--waves=1"))
    assert done.stderr.count("AssocMaxSubmitJobLimit") == 1
    assert_one_job_for_each_run(tmp_path, json.loads(done.stdout))


def test_a_failed_sweep_leaves_nothing_queued_and_resumes(tmp_path, wrap):
    wrap("sbatch", 'mkdir $HERE/1 2>&- || mkdir $HERE/2 2>&- || set -- -p none; exec $REAL -H "$@"')
    arguments = command(tmp_path, "jobs", "--arm", "a", "--arm", "b", "--waves=1")
    line = refusal(*arguments, env=os.environ | {"SCANCEL_PARTITION": "urgent"})
    assert "partition" in line and "cancelled its 2 unfinished jobs" in line
    assert list(states_of_jobs(tmp_path).values()) == [["CANCELLED"]] * 2
    (tmp_path / "bin/sbatch").unlink()
    assert [run["failure"] for run in json.loads(stepdiff(*arguments).stdout)["runs"]] == [None] * 3


def test_jobs_cancelled_while_the_sweep_was_stopped_are_run_again(tmp_path):
    hold = write(tmp_path / "hold-1-a", "")
    arguments = command(tmp_path, "jobs", "--arm", "a", "--waves=1")
    with start(arguments) as first:
        wait_for(lambda: len(calls_in(tmp_path)) == 2)
        first.kill()
    slurm("scancel", job_of(1, "a"))
    wait_for((tmp_path / "ended-1-a").exists)
    hold.unlink()
    assert [run["failure"] for run in json.loads(stepdiff(*arguments).stdout)["runs"]] == [None] * 2


def test_the_accounting_tells_of_a_job_that_the_queue_has_forgotten(tmp_path, wrap):
    wrap("squeue", '$REAL "$@" | grep -E "PENDING|RUNNING"; exit 0')
    hold = write(tmp_path / "hold-1-a", "")
    with start(command(tmp_path, "jobs", "--arm", "a", "--waves=1")) as sweep:
        wait_for(lambda: (1, "a") in calls_in(tmp_path) and (tmp_path / "sweep/runs").exists())
        slurm("sbatch", "-p", "urgent", "-n", "4", "-o", "/dev/null", "--wrap", "true")
        wait_for((tmp_path / "ended-1-a").exists)
        hold.unlink()
        assert [run["failure"] for run in verdict_of(sweep)["runs"]] == [None] * 2
    assert calls_in(tmp_path).count((1, "a")) == 2


@pytest.mark.parametrize("name", ["10%slower", "back\\slash%j"])
def test_slurm_writes_its_logs_into_the_sweeps_directory(tmp_path, name):
    options = ["--slurm=allocation", "--sbatch=--chdir /", "--arm", "a", "--waves=1"]
    stepdiff("sweep", "-o", name, "--no-trace", *options, "--", *job(tmp_path), cwd=tmp_path)
    assert len(list((tmp_path / name).glob("unfinished/*/slurm-*.out"))) == 1


def test_tasks_share_a_recording_and_shard_a_digest(tmp_path):
    line = 'echo "completed step: 1, seconds: 1.5, loss: 1"'
    slurm("srun", "-n", "3", PROGRAM, "record", "-o", tmp_path / "run", "--", "sh", "-c", line)
    assert len(list((tmp_path / "run").glob("output-*.log"))) == 3
    assert stepdiff("summary", tmp_path / "run").returncode == 0

    run = generate_run(tmp_path / "traces", ranks=8, late_rank=5)
    said = slurm("srun", "-n", "4", PROGRAM, "digest", run, "-o", tmp_path / "digest")
    assert said.count("2 traces reduced") == 4
    digest, original = report("summary", tmp_path / "digest"), report("summary", run)
    assert (digest["gpu"], digest["late_rank"], digest["warnings"]) == (original["gpu"], 5, [])
