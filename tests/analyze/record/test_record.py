"""`record` and `doctor` on a machine without a GPU."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from made import write
from support import PROGRAM, refusal, report, stepdiff

LOG = "".join(f'{{"step": {n}, "step_time_ms": 1{n}.5}}\n' for n in range(3))


def test_output_and_status_pass_through(tmp_path):
    job = ["sh", "-c", "cat; echo oops >&2; exit 3"]
    done = stepdiff("record", "-o", tmp_path / "run", "--", *job, input=LOG, status=3)
    assert done.stdout == LOG and done.stderr.endswith("oops\n")
    assert report("summary", tmp_path / "run", "--skip=0")["steps"]["median"] == 0.0115


def test_an_earlier_run_is_never_overwritten(tmp_path):
    stepdiff("record", "-o", tmp_path, "--", "echo", "first")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = stepdiff("record", "-o", tmp_path, "--", "echo", "second", status=125)
    assert "another run" in done.stderr and not done.stdout
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_missing_command_ends_as_under_a_shell(tmp_path):
    assert "no-such" in stepdiff("record", "-o", tmp_path, "--", "no-such", status=127).stderr


def test_lines_come_at_once_and_signals_are_forwarded(tmp_path):
    script = (
        "import signal, time\nsignal.signal(15, lambda *_: exit(7))\nprint('up')\ntime.sleep(60)"
    )
    command = [PROGRAM, "record", "-o", tmp_path, "--", sys.executable, "-c", script]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 7


COUNT_SIGNALS = """
import signal, sys
awaited, count = [int(sys.argv[1])], 0
signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
print("up", flush=True)
while signal.sigtimedwait(awaited, 0.3 if count else 20):
    count += 1
print(count)
"""


def send_like_timeout(pid, number):
    os.kill(pid, number)
    os.killpg(pid, number)


def send_by_name(pid, number):
    """As pkill does, but only within the job's group."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            is_named = (process / "comm").read_text() == "stepdiff\n"
            is_named |= b"stepdiff\0record" in (process / "cmdline").read_bytes()
            if is_named and os.getpgid(int(process.name)) == pid:
                os.kill(int(process.name), number)


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.kill, signal.SIGXCPU),
        (os.kill, signal.SIGABRT),
        (os.kill, signal.SIGRTMIN + 2),
        (os.killpg, signal.SIGRTMIN),  # these queue, so a second one would surely show
        (os.killpg, signal.SIGTERM),
        (send_like_timeout, signal.SIGTERM),
        (send_by_name, signal.SIGUSR1),
    ],
)
def test_a_signal_reaches_the_job_exactly_once(run, send, number):
    job = [sys.executable, "-c", COUNT_SIGNALS, str(int(number))]
    command = [PROGRAM, "record", "-o", run, "--no-trace", "--", *job]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"up\n"
        time.sleep(0.2)
        send(process.pid, number)
        assert (process.stdout.read(), process.wait(30)) == (b"1\n", 0)


@pytest.mark.parametrize("delay", [0.2, 1.5])
def test_output_that_comes_after_the_jobs_end_is_kept(run, delay):
    job = ["bash", "-c", f"exec > >(sleep {delay}; cat); echo late"]
    assert stepdiff("record", "-o", run, "--no-trace", "--", *job).stdout == "late\n"
    assert (run / "output.log").read_text() == "late\n"


@pytest.mark.skipif(bool(os.environ.get("SANITIZE")), reason="sanitizers need more address space")
def test_output_passes_through_under_a_huge_stack_limit(run):
    script = 'ulimit -v 2000000 && ulimit -s 2500000 && exec "$@"'
    command = ["bash", "-c", script, "-", PROGRAM, "record", "-o", run, "--", "seq", "100000"]
    assert subprocess.check_output(command, timeout=60).endswith(b"\n100000\n")
    assert (run / "output.log").read_bytes().endswith(b"\n100000\n")


@pytest.mark.parametrize(
    "arguments",
    [
        ["--hfToken", "hunter2"],
        ["--hftoken=hunter2"],
        ["--wandbKey=hunter2"],
        ["--api-keys", "hunter2"],
        ["--api-tokens", "hunter2"],
        ["--api-key", "-hunter2"],
        ["--token2", "hunter2"],
        ["--set", "wandb.api_key", "hunter2"],
        ["--config", "{'token': 'hunter2'}"],
        ["-c", "login(token = 'hunter2')"],
        ["-c", "os.environ['HF_TOKEN']='hunter2'"],
        ["-c", "os.environ.setdefault('HF_TOKEN', 'hunter2')"],
        ["postgres://me:ab/hunter2@db.invalid/x"],
    ],
)
def test_a_secret_argument_is_withheld_however_it_is_spelt(run, arguments):
    stepdiff("record", "-o", run, "--no-trace", "--", "true", *arguments)
    assert "hunter2" not in (run / "run.json").read_text()


def test_harmless_arguments_are_kept(run):
    arguments = ["auth.py", "8", "--max-tokens", "512", "--maxNewTokens=64", "--tokenizer", "gpt2"]
    arguments += ["NCCL_IB_PKEY=1", "--use-auth-token", "--fp16", "http://host:80/v1"]
    stepdiff("record", "-o", run, "--no-trace", "--", "true", *arguments)
    assert json.loads((run / "run.json").read_text())["command"] == ["true", *arguments]


def test_a_terminal_stays_a_terminal(tmp_path):
    ours, theirs = pty.openpty()
    job = ["sh", "-c", "test -t 1 && test -t 2 && echo terminal"]
    subprocess.run(
        [PROGRAM, "record", "-o", tmp_path, "--", *job], stdout=theirs, stderr=theirs, check=True
    )
    assert os.read(ours, 4096).endswith(b"terminal\r\n")
    assert (tmp_path / "output.log").read_bytes().startswith(b"terminal")


def test_a_users_own_plugin_is_not_displaced(tmp_path):
    variables = {**os.environ, "NCCL_PROFILER_PLUGIN": "mine"}
    job = ["sh", "-c", "echo $NCCL_PROFILER_PLUGIN"]
    done = stepdiff("record", "-o", tmp_path, "--", *job, env=variables)
    assert done.stdout == "mine\n"
    assert "NCCL_PROFILER_PLUGIN" in done.stderr or "is missing" in done.stderr


def test_exports_survive_a_shell(tmp_path):
    run = tmp_path / "it's $a run"
    script = stepdiff("env", "-o", run).stdout + 'printf %s "$STEPDIFF_DIR"'
    assert subprocess.check_output(["sh", "-c", script], text=True) == str(run)


@pytest.mark.parametrize(
    ("line", "level", "hint"),
    [
        ("NCCL_IB_TOS=184", "error", "NCCL_IB_TC"),
        ("NCCL_IB_TIMEOUT=1000", "error", "0 to 31"),
        ("export NCCL_BUFFSIZE='8M'  # bigger\r", "error", "8"),
        ("NCCL_PROTO=LL129", "error", "LL128"),
        ("NCCL_IB_RETRY_CNT=7", "note", "default"),
    ],
)
def test_doctor_finds_settings_that_mislead(tmp_path, line, level, hint):
    settings = write(tmp_path / "nccl.env", f"# transport\n\nNCCL_DEBUG=INFO\n{line}\n")
    [finding] = report("doctor", "--env", settings, status=int(level == "error"))["findings"]
    assert finding["level"] == level and hint in finding["message"]
    assert finding["variable"] in line


def test_doctor_never_quotes_a_line_that_it_cannot_read(tmp_path):
    line = refusal("doctor", "--env", write(tmp_path / "nccl.env", "NCCL_DEBUG=INFO\nhunter2 x\n"))
    assert "line 2" in line and "hunter2" not in line
