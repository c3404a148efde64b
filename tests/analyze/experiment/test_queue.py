"""Sweeps under a stand-in for Slurm, for what check_slurm.py cannot make a real one do at will."""

import json
import os

import pytest
from made import write
from standin_job import command as gpu_job
from standin_job import environment, needs_collector
from support import refusal, stepdiff
from sweep_job import job

# $FATE may end a job as it likes, and $POLL runs before each listing.
STAND_IN = """#!/bin/sh
cd "$(dirname "$0")"
case $0 in
*sbatch)
    for word; do case $word in --job-name=*) name=${word#*=} ;; esac; done
    echo "$name" >>submitted
    id=$(wc -l <submitted) && cat >"script.$id" && state=PENDING
    eval "$FATE"
    echo "$id $state $name" >"job.$id"
    eval "${ANSWER:-echo $id}" ;;
*squeue)
    echo >>polls && polls=$(wc -l <polls)
    eval "$POLL"
    cat job.* 2>/dev/null
    for waiting in $(grep -ls PENDING job.*); do
        sh "script.${waiting#job.}" >&2 && sed -i s/PENDING/COMPLETED/ "$waiting"
    done ;;
*scancel) echo "$*" >>cancelled ;;
*) exit 1 ;;
esac
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    for name in ("sbatch", "squeue", "scancel", "sacct"):
        write(folder / name, STAND_IN).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    return folder


def command(site, mode="jobs"):
    options = ["--no-trace", "--format=json", "--slurm", mode, "--arm", "a", "--waves=1"]
    return ["sweep", "-o", site.parent / "s", *options, "--", *job(site.parent)]


def failures(site, mode="jobs", **behaviour):
    done = stepdiff(*command(site, mode), env=os.environ | behaviour)
    return {run["arm"]: run["failure"] for run in json.loads(done.stdout)["runs"]}


def submissions(site):
    return len((site / "submitted").read_text().splitlines())


@pytest.mark.parametrize(
    "behaviour",
    [
        {"POLL": "[ $polls -gt 3 ] || exit 0"},
        {"POLL": "[ $polls != 2 ] || { echo 'error: Socket timed out' >&2; exit 1; }"},
        {"ANSWER": 'printf "3 notices\\n$id\\r\\n99 hours left\\n"'},
        {"ANSWER": "echo Submitted batch job $id"},
        {"ANSWER": "echo Thank you"},
        {"ANSWER": "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1"},
    ],
    ids=["lag", "time-out", "banner", "not-parsable", "no-id", "no-answer"],
)
def test_a_live_job_is_submitted_once(site, behaviour):
    assert failures(site, **behaviour) == {"control": None, "a": None}
    assert submissions(site) == 2


@pytest.mark.parametrize(
    ("state", "jobs"), [("TIMEOUT", 1), ("OUT_OF_MEMORY", 1), ("NODE_FAIL", 4)]
)
def test_only_a_lost_job_is_submitted_again(site, state, jobs):
    found = failures(site, FATE=f"case $name in *-a) state={state} ;; esac")
    assert found["control"] is None and found["a"].endswith(f"ended as {state}")
    assert submissions(site) == 1 + jobs


def test_a_refusal_cancels_the_jobs_before_it(site):
    fate = "[ $id = 1 ] || { printf 'Welcome\\nsbatch: error: no hours left\\n' >&2; exit 1; }"
    line = refusal(*command(site), env=os.environ | {"FATE": fate})
    assert "no hours left" in line and "Welcome" not in line
    first = (site / "submitted").read_text().split()[0]
    assert (site / "cancelled").read_text() == f"--name={first} 1\n"


def test_nothing_is_submitted_to_a_controller_that_never_answers(site):
    assert "squeue failed" in refusal(*command(site), env=os.environ | {"POLL": "exit 1"})
    assert not (site / "submitted").exists()


@needs_collector
@pytest.mark.parametrize("mode", ["jobs", "allocation"])
def test_arms_take_turns_within_one_job(site, mode):
    options = ["--in-run", "--format=json", "--slurm", mode, "--arm", "ll", "NCCL_PROTO=LL"]
    words = ["sweep", "-o", site.parent / "s", *options, "--", *gpu_job(threads=2, steps=60)]
    [arm] = json.loads(stepdiff(*words, env=environment(STANDIN_NCCL="23007")).stdout)["arms"]
    assert (arm["engaged"], arm["rounds"]) == (True, 6)
    assert len((site / "submitted").read_text().splitlines()) == 1
