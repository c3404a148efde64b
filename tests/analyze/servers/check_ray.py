"""Sweeps through the sample launcher, against a real Ray of one node."""

import json
import os
import secrets
import subprocess
import tempfile
from pathlib import Path
from urllib.request import Request, urlopen

import pytest
from made import words_of, write
from made_history import make_history
from support import PROGRAM, SAMPLES, stepdiff
from sweep_job import AWKWARD, LINGERING, calls_in, is_running, job, wait_for

LAUNCHER = SAMPLES / "launchers/ray_jobs.py"
# Ray's jobs see an empty folder in place of this one, as on a cluster without a shared file system.
START = 'mount -t tmpfs none "$0" && exec "$@"'


@pytest.fixture(scope="module", autouse=True)
def unshared(real):
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as name:
        home = Path(name)
        (home / "unshared").mkdir()
        # Without this file, Ray asks the clouds' metadata services where it is, even with usage
        # reporting off. The second variable keeps it from looking for an outside address.
        write(home / "ray_bootstrap_config.yaml", "max_workers: 0\n")
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
        options = ["--head", "--disable-usage-stats", "--node-ip-address=127.0.0.1", "--num-cpus=2"]
        options += ["--dashboard-host=127.0.0.1", "--object-store-memory=100000000"]
        ray = [real / "ray/bin/ray", "start", *options, f"--temp-dir={home}/t"]
        command = ["unshare", "--mount", "sh", "-c", START, home / "unshared", *ray]
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
        subprocess.run(command, env=os.environ | quiet | {"HOME": name}, check=True, cwd=home)
        yield home / "unshared"


def jobs():
    token = {"Authorization": f"Bearer {os.environ['RAY_AUTH_TOKEN']}"}
    with urlopen(Request("http://127.0.0.1:8265/api/jobs/", headers=token)) as answer:
        return {job["submission_id"]: job for job in json.load(answer)}


def arguments(directory, *options):
    return ["sweep", "-o", directory, "--format=json", "--launcher", LAUNCHER, *options, "--"]


def sweep(directory, *options, command):
    return json.loads(stepdiff(*arguments(directory, *options), *command, timeout=600).stdout)


def test_a_slow_down_is_found_without_a_shared_file_system(unshared, tmp_path):
    secret = "hf_" + "a1" * 12
    arm = ["--arm", "slow", "COST=1050", f"TEXT={AWKWARD}", f"NCCL_PROTO={secret}"]
    verdict = sweep(unshared / "a", "--no-trace", *arm, "--waves=3", command=job(tmp_path))
    assert words_of(verdict) == {"slow": "worse"}
    assert (tmp_path / "seen-slow").read_text() == f"{AWKWARD}||{secret}|\n"
    assert not list((unshared / "a").rglob("*.claim"))
    assert not any(secret in job["entrypoint"] for job in jobs().values())


def test_a_traced_job_is_recorded_and_a_time_out_ends_another(tmp_path):
    options = ["--arm", "a", "LINGER=1", "--waves=1", "--timeout=3"]
    verdict = sweep(tmp_path / "s", *options, command=["sh", "-c", LINGERING, tmp_path])
    assert verdict["control"]["runs"] == 1 and "timed out" in verdict["overall"][0]["reason"]
    assert (tmp_path / "s/runs/control/1/steps.marks").exists()
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))


def test_a_killed_sweep_finds_its_jobs(unshared, tmp_path):
    before = len(jobs())
    options = ["--no-trace", "--arm", "a", "--waves=1"]
    (tmp_path / "hold-1-a").touch()
    with subprocess.Popen([PROGRAM, *arguments(unshared / "b", *options), *job(tmp_path)]) as first:
        wait_for(lambda: (1, "a") in calls_in(tmp_path), 200)
        first.kill()
    (tmp_path / "hold-1-a").unlink()
    verdict = sweep(unshared / "b", *options, command=job(tmp_path))
    assert [run["failure"] for run in verdict["runs"]] == [None, None]
    assert len(jobs()) - before == len(calls_in(tmp_path)) == 2


def test_a_submission_that_fails_makes_no_second_job(unshared, tmp_path):
    # The first submission loses its answer, and the second never reaches Ray.
    script = f"""#!/bin/sh
        [ $1 = submit ] && mkdir {tmp_path}/1 && {LAUNCHER} "$@" >/dev/null && exit 1
        [ $1 = submit ] && mkdir {tmp_path}/2 && exit 1
        exec {LAUNCHER} "$@"
    """
    write(tmp_path / "unreliable", script).chmod(0o755)
    before = len(jobs())
    options = ["--launcher", tmp_path / "unreliable", "--no-trace", "--arm", "a", "--waves=1"]
    verdict = sweep(unshared / "c", *options, command=job(tmp_path))
    assert [run["failure"] for run in verdict["runs"]] == [None, None]
    assert len(jobs()) - before == len(calls_in(tmp_path)) == 2


def test_each_verb_of_the_launcher(tmp_path):
    def launcher(*words):
        given = os.environ | {"STEPDIFF_JOB_NAME": "by-hand", "STEPDIFF_SECRETS": ""}
        return subprocess.check_output([LAUNCHER, *words], env=given, text=True).strip()

    before = len(jobs())
    script = write(tmp_path / "script", "echo $((6 * 7)); sleep 300")
    assert launcher("submit", script) == launcher("submit", script) == "by-hand"
    assert len(jobs()) == before + 1
    wait_for(lambda: launcher("poll", "by-hand") == "running", 200)
    wait_for(lambda: "42" in launcher("logs", "by-hand").splitlines())
    launcher("cancel", "by-hand")
    wait_for(lambda: launcher("poll", "by-hand") == "failed")
    assert launcher("poll", "unknown") == "lost"


def test_a_bisection(tmp_path, monkeypatch):
    commits = make_history(tmp_path, monkeypatch, 1000, 1000, 1030, 1030)
    options = ["-o", tmp_path / "s", "--format=json", "--build", "./build", "--launcher", LAUNCHER]
    done = stepdiff("bisect", *options, commits[0], "HEAD", "--", "sh", "job", timeout=600)
    assert json.loads(done.stdout)["first_bad"] == commits[2]
