"""Sweeps through wrappers that really clear the environment, and runs side by side."""

import collections
import json
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from made import words_of, write
from support import PROGRAM, refusal, stepdiff, warning_codes
from sweep_job import AWKWARD, LINGERING, calls_in, is_running, job, wait_for

CLEARING = "env -i PATH=/usr/bin:/bin sh -c {}"
# Like a container, this one sees neither the sweep's directory, the working directory nor stepdiff.
CONTAINER = """#!/bin/sh
exec unshare --map-root-user --mount sh -c '
    mount -t tmpfs none "$1" && mount -t tmpfs none "$2" && cd / &&
    exec env -i PATH=/usr/bin:/bin sh -c "$3"' sh "$@"
"""


def arguments(folder, via, *options):
    return ["sweep", "-o", folder / "s", "--format=json", "--via", via, *options, "--"]


def sweep(folder, via, *options, command=None, **more):
    done = stepdiff(*arguments(folder, via, *options), *(command or job(folder)), **more)
    return json.loads(done.stdout)


@pytest.fixture
def container(tmp_path):
    """The value of --via, and the folder that it hides."""
    if subprocess.run(["unshare", "-rm", "true"], capture_output=True).returncode:
        pytest.skip("this system allows no user namespace")
    (tmp_path / "host/here").mkdir(parents=True)
    write(tmp_path / "container", CONTAINER).chmod(0o755)
    words = [tmp_path / "container", tmp_path / "host", PROGRAM.parent]
    return shlex.join(map(str, words)) + " {}", tmp_path / "host"


@pytest.mark.parametrize("tracing", [["--no-trace"], []], ids=["untraced", "traced"])
def test_values_arrive_unchanged(tmp_path, tracing):
    arm = ["--arm", "slow", "COST=1050", f"TEXT={AWKWARD}", "XLA_FLAGS+=--b", "--args", "'a $b'"]
    via = CLEARING.replace("PATH", "XLA_FLAGS=--far PATH")
    verdict = sweep(tmp_path, via, *tracing, *arm, "--waves=3")
    assert words_of(verdict) == {"slow": "worse"}
    assert (tmp_path / "seen-slow").read_text() == f"{AWKWARD}|--far --b||a $b\n"
    assert (tmp_path / "seen-control").read_text() == "|--far||\n"


def test_the_far_side_needs_neither_stepdiff_nor_our_files(container):
    via, host = container
    script = """
        for step in 1 2 3 4 5; do echo "{\\"step\\": $step, \\"step_time_ms\\": ${COST:-9}}"; done
        mkdir "$STEPDIFF_DIR/a b" && cp /bin/sh "$STEPDIFF_DIR/a b/.hidden"
        head -c 1000 /bin/sh >"$STEPDIFF_DIR/a b/bytes"; printf "no newline in $PWD"
    """
    options = ["--arm", "slow", "COST=10", "--waves=1"]
    command = ["sh", "-c", script]
    verdict = sweep(host, via, "--no-trace", *options, command=command, cwd=host / "here")
    assert verdict["arms"][0]["score"] == pytest.approx(0.010)
    run = host / "s/runs/slow/1"
    assert (run / "a b/bytes").read_bytes() == Path("/bin/sh").read_bytes()[:1000]
    assert (run / "output.log").read_text().endswith("10}\nno newline in /")

    done = stepdiff(*arguments(host / "traced", via, *options), *command, status=2)
    assert "stepdiff is not installed there" in done.stderr and "--no-trace" in done.stderr
    assert not (host / "traced/s/runs").exists()


@pytest.mark.parametrize("change", ["HF_TOKEN=hush", "STORE=https://me:hush@example.com"])
def test_a_secret_is_refused(tmp_path, change):
    line = refusal(*arguments(tmp_path, CLEARING, "--arm", "a", change), "true")
    assert "docker run -e" in line and "hush" not in line


def test_a_time_out_ends_all_that_the_job_started(tmp_path):
    options = ["--no-trace", "--arm", "a", "LINGER=1", "--waves=1", "--timeout=1"]
    verdict = sweep(tmp_path, CLEARING, *options, command=["sh", "-c", LINGERING, tmp_path])
    assert verdict["overall"][0]["reason"].endswith("it timed out after 1 s")
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))


def test_an_interrupt_that_cannot_be_confirmed_is_reported(tmp_path):
    # This wrapper passes on no input, and none of the job's output but the first line.
    via = """sh -c 'sh -c "$0" </dev/null | (head -n 1; cat >/dev/null)' {}"""
    options = arguments(tmp_path, via, "--no-trace", "--env", "LINGER=1", "--arm", "a")
    command = [PROGRAM, *options, "sh", "-c", LINGERING, tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as running:
        wait_for((tmp_path / "pids").exists)
        running.send_signal(signal.SIGTERM)
        assert "it may still be running" in running.stderr.read()
    assert not (tmp_path / "s/runs").exists()


def test_a_wrapper_that_fails_once_costs_no_run(tmp_path):
    via = f"""sh -c 'mkdir {tmp_path}/once 2>/dev/null && exit 255; sh -c "$0"' {{}}"""
    verdict = sweep(tmp_path, via, "--no-trace", "--arm", "a", "--waves=1")
    assert [run["failure"] for run in verdict["runs"]] == [None, None]
    assert len(calls_in(tmp_path)) == 2


def test_a_wrapper_that_does_not_run_the_job_is_an_error(tmp_path):
    done = stepdiff(*arguments(tmp_path, "true {}", "--arm", "a"), "true", status=2)
    assert "before the job started" in done.stderr
    assert "needs {}" in refusal(*arguments(tmp_path, "true", "--arm", "a"), "true")


@pytest.mark.parametrize(("arms", "slots", "waves"), [(1, 2, 2), (1, 4, 4), (2, 2, 2)])
def test_slots_are_filled_and_taken_equally(tmp_path, arms, slots, waves):
    # The first runs wait for each other, so the sweep ends only if they are all made at once.
    script = f"""cd "$0"; mkdir busy$FAR || exit; echo $STEPDIFF_ARM $STEPDIFF_SLOT $FAR >>slots
        while [ $(wc -l <slots) -lt {slots} ]; do sleep 0.01; done; rmdir busy$FAR"""
    options = [word for arm in range(arms) for word in ("--arm", f"a{arm}")]
    options += ["--no-trace", "--metric=wall", "--parallel", slots, "--waves", waves]
    via = "env FAR={slot} sh -c {}"
    verdict = sweep(tmp_path, via, *options, "--timeout=30", command=["sh", "-c", script, tmp_path])
    assert not any(run["failure"] for run in verdict["runs"])
    assert "runs-share-machine" not in warning_codes(verdict)
    taken = collections.Counter((tmp_path / "slots").read_text().splitlines())
    names = ["control"] + [f"a{arm}" for arm in range(arms)]
    assert taken == {f"{name} {n} {n}": waves // slots for name in names for n in range(slots)}


def test_local_runs_at_once_are_warned_of(tmp_path):
    options = ["--no-trace", "--format=json", "--parallel=2", "--arm", "a", "--waves=1"]
    done = stepdiff("sweep", "-o", tmp_path / "s", *options, "--", *job(tmp_path))
    assert "runs-share-machine" in warning_codes(json.loads(done.stdout))


@pytest.mark.parametrize(
    ("command", "via"),
    [
        ("docker run --rm -it --gpus all i ./t", "docker run --rm -it --gpus all i sh -c {}"),
        ("docker run -e COST=1 img ./t -e COST", "docker run -e COST=1 img sh -c {}"),
        ("sudo docker run -e COST img ./t", "sudo docker run -e COST img sh -c {}"),
        ("timeout 5 /usr/bin/ssh -p 22 node7 ./t", "timeout 5 /usr/bin/ssh -p 22 node7 {}"),
        ("kubectl exec -n lab pod -- ./t", "kubectl exec -n lab pod -- sh -c {}"),
        ("sudo -u lab ./t -E", "sudo -u lab sh -c {}"),
        ("podman exec box ./t", "podman exec box sh -c {}"),
        ("docker run --env=COST img ./t", None),
        ("sudo -E podman run -e 'CO*' img", None),
        ("sudo --preserve-env=A,COST ./t", None),
        ("ssh -o SendEnv=COST node7 ./t", None),
        ("./t docker", None),
    ],
)
def test_a_wrapper_that_drops_variables_is_noticed(tmp_path, command, via):
    options = ["-o", tmp_path / "s", "--dry-run", "--arm", "a", "COST=2"]
    warnings = stepdiff("sweep", *options, "--", *shlex.split(command)).stderr
    assert f"--via '{via}'" in warnings if via else warnings == ""


def test_the_report_repeats_that_warning(tmp_path):
    write(tmp_path / "docker", '#!/bin/sh\nshift 2; exec env -i "$@"\n').chmod(0o755)
    options = ["-o", tmp_path / "s", "--no-trace", "--arm", "a", "COST=1050", "--waves=1"]
    done = stepdiff("sweep", *options, "--", tmp_path / "docker", "run", "img", *job(tmp_path))
    assert done.stderr.index("--via") < done.stderr.index("wave 1")
    assert "--via" in (tmp_path / "s/report.md").read_text()
