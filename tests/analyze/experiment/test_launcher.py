"""Sweeps through a user's launcher, which can be made slow, noisy or unreliable."""

import json
import os
import subprocess

import pytest
from made import write
from support import PROGRAM, stepdiff
from sweep_job import AWKWARD, calls_in, job, wait_for

# $BEFORE and $AFTER run around each verb. With FAR set, its jobs cannot see the sweep's directory.
LAUNCHER = """#!/bin/sh
cd "$(dirname "$0")"
echo "$1" >>verbs; n=$(grep -c "$1" verbs)
eval "$BEFORE"
case $1 in
submit)
    id=job-$n; echo $id >>submitted
    sed "${FAR:+s,^sd_dir=.*,sd_dir=/nonexistent/run,}" "$2" >$id.sh
    (eval "$QUEUE"; sh $id.sh >$id.log; echo $? >$id.status) </dev/null >/dev/null 2>&1 &
    eval "${ANSWER:-echo $id}" ;;
poll)
    if [ ! -e "$2.sh" ] || [ -e "$2.lost" ]; then echo lost
    elif [ ! -s "$2.status" ]; then echo running
    elif [ "$(cat "$2.status")" = 0 ]; then echo done
    else echo failed; fi ;;
logs) cat "$2.log" 2>/dev/null || true ;;
cancel) echo "$2" >>cancelled ;;
esac
eval "$AFTER"
"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    write(tmp_path / "site/launcher", LAUNCHER).chmod(0o755)
    return tmp_path / "site"


def command(site, *arm):
    options = ["--no-trace", "--format=json", "--launcher", site / "launcher", "--waves=1"]
    return ["sweep", "-o", site.parent / "s", *options, "--arm", "a", *arm, "--", *job(site.parent)]


def failures(site, *arm, **behaviour):
    done = stepdiff(*command(site, *arm), env=os.environ | behaviour)
    return {run["arm"]: run["failure"] for run in json.loads(done.stdout)["runs"]}


def submissions(site):
    return len((site / "submitted").read_text().splitlines())


@pytest.mark.parametrize(
    "behaviour",
    [
        {"FAR": "1", "BEFORE": "echo Welcome; echo 2 notices; echo v1.2", "AFTER": "echo 100%"},
        {"FAR": "1", "BEFORE": "[ $1 = submit ] || [ $n -gt 1 ] || exit 1"},
        {"FAR": "1", "AFTER": "[ $1 != submit ]"},
        {"ANSWER": "echo timed out >&2; exit 1"},
        {"ANSWER": "echo Thank you"},
    ],
    ids=["noise", "failed-poll-and-logs", "fails-after-id", "fails-without-id", "no-id"],
)
def test_a_live_job_is_submitted_once(site, behaviour):
    assert failures(site, f"TEXT={AWKWARD}", **behaviour) == {"control": None, "a": None}
    assert submissions(site) == len(calls_in(site.parent)) == 2
    assert (site.parent / "seen-a").read_text() == f"{AWKWARD}|||\n"


def test_a_second_copy_of_a_script_does_not_run_the_job(site):
    assert failures(site, QUEUE="sh $id.sh &") == {"control": None, "a": None}
    subprocess.run(["sh", site / "job-1.sh"], check=True)
    assert len(calls_in(site.parent)) == 2


def test_a_lost_job_is_submitted_again_and_a_failed_one_is_not(site):
    found = failures(site, "STATUS=3", QUEUE="[ $n != 1 ] || { touch $id.lost; exit; }", FAR="1")
    assert found == {"control": None, "a": "it exited with status 3"}
    assert submissions(site) == 3 and (site / "cancelled").read_text() == "job-1\n"


def test_a_sweep_that_is_killed_while_it_submits_finds_its_job(site):
    slow = "[ $1$n != submit1 ] || { touch waiting; while [ -e waiting ]; do sleep 0.05; done; }"
    environment = os.environ | {"FAR": "1", "BEFORE": slow}
    with subprocess.Popen([PROGRAM, *command(site)], env=environment) as first:
        wait_for((site / "waiting").exists)
        first.kill()
    with subprocess.Popen([PROGRAM, *command(site)], env=environment) as second:
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.3)
        (site / "waiting").unlink()
    assert second.returncode == 0
    assert submissions(site) == len(calls_in(site.parent)) == 2


def test_a_secret_reaches_the_job_and_no_file(site):
    secret = "hf_" + "a1" * 12
    failures(site, f"TEXT={secret}", "--args", "--api-key=hush-hush")
    assert (site.parent / "seen-a").read_text() == f"{secret}|||--api-key=hush-hush\n"
    files = [path for top in (site, site.parent / "s") for path in top.rglob("*") if path.is_file()]
    assert not [path for path in files if secret in path.read_text() or "hush" in path.read_text()]
