"""Sweeps whose runs die, hang or meet a full disk, and sweeps that are resumed after a crash."""

import json
import os
import pty
import resource
import subprocess

import pytest
from made import words_of, write
from support import PROGRAM, refusal, report, stepdiff, warning_codes
from sweep_job import calls_in, job

STEPS = """for step in 1 2 3; do echo "{\\"step\\": $step, \\"step_time_ms\\": 10$step}"; done\n"""
OUT_OF_MEMORY = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
TRACEBACK = 'Traceback (most recent call last):\n  File "t.py", line 1\n    raise ValueError(x)\n'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def arguments(*options, script):
    return ["sweep", "-o", "s", "--no-trace", "--format=json", *options, "--", "sh", "-c", script]


def sweep(*options, script, **more):
    return json.loads(stepdiff(*arguments(*options, script=script), **more).stdout)


@pytest.mark.parametrize(
    ("last_words", "kept"),
    [
        (f"{TRACEBACK}{OUT_OF_MEMORY}\nChildFailedError: rank 0", OUT_OF_MEMORY),
        (f"{TRACEBACK}ValueError: no such layer\nbye", "ValueError: no such layer"),
        ("train: error: unrecognized arguments: --fast\n\n", "unrecognized arguments: --fast"),
        (f"{TRACEBACK}ValueError: hunter2 has expired", "traceback"),
    ],
)
def test_a_run_that_died_keeps_its_cause_but_no_secret(tmp_path, last_words, kept):
    write(tmp_path / "last", last_words + "\n")
    script = STEPS + '[ -z "$DIE" ] || { cat last; exit 1; }'
    verdict = sweep("--arm", "a", "DIE=1", "HF_TOKEN=hunter2", "--waves=1", script=script)
    [failure] = [run["failure"] for run in verdict["runs"] if run["arm"] == "a"]
    assert failure.startswith("it exited with status 1") and kept in failure
    assert kept in (tmp_path / "s/report.md").read_text().replace("\\", "")
    assert "hunter2" not in json.dumps(verdict)


@pytest.mark.parametrize("ending", ["exit 0", "sleep 100"])
def test_no_worker_lives_on_into_the_next_run(tmp_path, ending):
    script = STEPS + "flock -n gpu true || touch overlap\n"
    script += "setsid flock gpu sh -c 'touch held; sleep 20' >/dev/null 2>&1 &\n"
    script += f"until rm held 2>/dev/null; do sleep 0.01; done; {ending}"
    stepdiff(*arguments("--arm", "a", "--waves=1", "--timeout=1s", script=script), status=None)
    assert len(list(tmp_path.glob("s/runs/*/1"))) == 2 and not (tmp_path / "overlap").exists()
    subprocess.run(["flock", "-n", "gpu", "true"], check=True)


def test_a_run_that_asks_the_terminal_fails_at_once(tmp_path):
    script = STEPS + '[ -z "$ASK" ] || read answer </dev/tty'
    command = [
        "setsid",
        "-cw",
        PROGRAM,
        *arguments("--arm", "a", "ASK=1", "--waves=1", script=script),
    ]
    ours, terminal = pty.openpty()
    done = subprocess.run(command, stdin=terminal, capture_output=True, timeout=60)
    os.close(ours)
    os.close(terminal)
    assert words_of(json.loads(done.stdout)) == {"a": "failed"}


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (50000, 50000))


# The arm is slow only in the part of the log that does not fit.
LONG_LOG = """
for step in $(seq 200); do
    printf '{"step": %d, "step_time_ms": %d.%d, "pad": "%0900d"}\\n' \\
        $step $((step > 70 ? ${COST:-100} : 100)) $STEPDIFF_WAVE 0
done
"""


def test_a_run_on_a_full_disk_does_not_count_and_is_made_again():
    options = ["--arm", "slow", "COST=150", "--waves=3"]
    done = stepdiff(*arguments(*options, script=LONG_LOG), preexec_fn=limit_files, status=2)
    assert "log was cut short (File too large)" in done.stderr.splitlines()[-1]
    verdict = sweep(*options, script=LONG_LOG)
    assert words_of(verdict) == {"slow": "worse"} and verdict["arms"][0]["runs"] == 3


def cut_log(run):
    manifest = json.loads((run / "run.json").read_text())
    write(run / "run.json", json.dumps(manifest | {"log_fault": "No space left on device"}))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda run: write(run / ".outcome.json", ""), "sweep-run-damaged"),
        (lambda run: write(run / ".outcome.json", b"\0" * 100), "sweep-run-damaged"),
        (lambda run: (run / ".outcome.json").unlink(), "sweep-run-damaged"),
        (cut_log, "failed-run"),
    ],
)
def test_a_spoiled_run_is_left_out_and_then_made_again(tmp_path, spoil, code):
    command = ["sweep", "-o", "s", "--no-trace", "--arm", "a", "--waves=3", "--", *job(tmp_path)]
    stepdiff(*command)
    spoil(tmp_path / "s/runs/a/2")
    draft = write(tmp_path / "s/.stepdiff-0123456789abcdef", "")
    verdict = report("verdict", "s")
    assert verdict["arms"][0]["runs"] == 2 and code in warning_codes(verdict)
    stepdiff(*command)
    assert calls_in(tmp_path)[6:] == [(2, "a")] and not draft.exists()
    assert report("verdict", "s")["arms"][0]["runs"] == 3


def test_an_outcome_of_a_later_release_is_not_taken_for_damage(tmp_path):
    sweep("--arm", "a", "--waves=1", script=STEPS)
    write(tmp_path / "s/runs/a/1/.outcome.json", '{"format": "stepdiff-outcome", "version": 2}')
    assert "newer stepdiff" in refusal(*arguments("--arm", "a", "--waves=1", script=STEPS))


def test_a_shared_token_may_be_renewed_but_an_arms_may_not():
    def options(shared, own, waves):
        return ["--env", f"HF_TOKEN={shared}", "--arm", "a", f"API_KEY={own}", "--waves", waves]

    sweep(*options("one", "one", 1), script=STEPS)
    done = stepdiff(*arguments(*options("two", "one", 2), script=STEPS))
    assert "renewed" in done.stderr and json.loads(done.stdout)["arms"][0]["runs"] == 2
    assert "a withheld value of a" in refusal(*arguments(*options("two", "two", 3), script=STEPS))


def test_a_withheld_script_may_not_change():
    sweep("--arm", "a", "--waves=1", script=f"HF_TOKEN=x; {STEPS}")
    changed = arguments("--arm", "a", "--waves=2", script=f"HF_TOKEN=x; true; {STEPS}")
    assert "a withheld value of the command" in refusal(*changed)
