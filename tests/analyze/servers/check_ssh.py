"""Sweeps through a real sshd, whose sessions are no children of the sweep."""

import json
import os
import signal
import subprocess

import pytest
from made import words_of, write
from made_history import make_history
from slurm_site import is_listening
from support import PROGRAM, stepdiff, warning_codes
from sweep_job import AWKWARD, LINGERING, is_running, job, wait_for

SERVER = """
ListenAddress 127.0.0.1:2222
HostKey {folder}/key
AuthorizedKeysFile {folder}/key.pub
PidFile none
StrictModes no
PasswordAuthentication no
PermitUserRC no
AcceptEnv TEXT
"""
CLIENT = """
HostName 127.0.0.1
Port 2222
User tester
IdentityFile {folder}/key
IdentityAgent none
UserKnownHostsFile {folder}/known
StrictHostKeyChecking accept-new
"""
# An unprivileged sshd logs in only its own user, so it gets a list of users of its own.
START = 'mount --bind "$0" /etc/passwd && exec unshare --map-user=1000 --map-group=1000 "$@"'


@pytest.fixture(scope="module")
def ssh(real, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ssh")
    subprocess.run(
        ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True
    )
    users = write(folder / "passwd", f"tester:x:1000:1000::{folder}:/bin/bash\n")
    settings = write(folder / "server", SERVER.format(folder=folder))
    libraries = next((real / "ssh").rglob("libwrap.so.0")).parent
    sshd = [real / "ssh/usr/sbin/sshd", "-D", "-E", folder / "log", "-f", settings]
    command = ["unshare", "--mount", "sh", "-c", START, users, *sshd]
    with subprocess.Popen(command, env=os.environ | {"LD_LIBRARY_PATH": str(libraries)}) as server:
        wait_for(lambda: is_listening(2222), 10)
        yield f"ssh -F {write(folder / 'client', CLIENT.format(folder=folder))}"
        server.terminate()


def arguments(folder, via, *options):
    return ["sweep", "-o", folder / "s", "--format=json", "--via", via, *options, "--"]


def survivors(folder):
    return list(filter(is_running, (folder / "pids").read_text().split()))


@pytest.mark.parametrize("tracing", [[], ["--no-trace"]])
def test_a_slow_down_is_found_and_values_arrive(ssh, tmp_path, tracing):
    options = [*tracing, "--arm", "slow", "COST=1050", f"TEXT={AWKWARD}", "--parallel=2"]
    words = arguments(tmp_path, f"{ssh} node{{slot}} {{}}", *options)
    assert words_of(json.loads(stepdiff(*words, *job(tmp_path)).stdout)) == {"slow": "worse"}
    assert (tmp_path / "seen-slow").read_text() == f"{AWKWARD}|||\n"


def test_without_via_the_variable_is_lost_and_that_is_said(ssh, tmp_path):
    script = write(tmp_path / "job", job(tmp_path)[2].replace('cd "$0"', f"cd {tmp_path}"))
    options = ["-o", tmp_path / "s", "--no-trace", "--format=json", "--arm", "slow", "COST=1050"]
    done = stepdiff("sweep", *options, "--waves=3", "--", *ssh.split(), "node", "sh", script)
    verdict = json.loads(done.stdout)
    assert verdict["arms"][0]["change_pct"] == pytest.approx(0, abs=0.1)
    assert "wrapper-drops-variables" in warning_codes(verdict)
    assert f"--via '{ssh} node {{}}'" in done.stderr


def test_the_wrapper_passes_a_secret_its_own_way(ssh, tmp_path):
    words = arguments(tmp_path, f"{ssh} -o SendEnv=TEXT node {{}}", "--arm", "a", "--waves=1")
    stepdiff(*words, *job(tmp_path), env=os.environ | {"TEXT": "hush"})
    assert (tmp_path / "seen-a").read_text() == "hush|||\n"


@pytest.mark.parametrize("flags", ["", "-n"])
def test_a_time_out_ends_the_far_side(ssh, tmp_path, flags):
    options = ["--arm", "a", "LINGER=1", "--waves=1", "--timeout=2"]
    words = arguments(tmp_path, f"{ssh} {flags} node {{}}", *options)
    verdict = json.loads(stepdiff(*words, "sh", "-c", LINGERING, tmp_path).stdout)
    assert "timed out after 2 s" in verdict["overall"][0]["reason"]
    assert not survivors(tmp_path)


@pytest.mark.parametrize(
    ("flags", "number"), [("", signal.SIGINT), ("", signal.SIGKILL), ("-n", signal.SIGINT)]
)
def test_an_interrupt_ends_the_far_side_or_says_so(ssh, tmp_path, flags, number):
    words = arguments(tmp_path, f"{ssh} {flags} node {{}}", "--env", "LINGER=1", "--arm", "a")
    command = [PROGRAM, *words, "sh", "-c", LINGERING, tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as sweep:
        wait_for((tmp_path / "pids").exists)
        sweep.send_signal(number)
        said = sweep.stderr.read()
    assert ("may still be running" in said) == bool(survivors(tmp_path)) == (flags == "-n")


def test_a_host_that_refuses_stops_the_sweep(ssh, tmp_path):
    words = arguments(tmp_path, f"{ssh} -p 2223 node {{}}", "--arm", "a")
    assert "Connection refused" in stepdiff(*words, "true", status=2).stderr
    assert not (tmp_path / "s/runs").exists()


def test_a_bisection(ssh, tmp_path, monkeypatch):
    commits = make_history(tmp_path, monkeypatch, 1000, 1000, 1030, 1030)
    options = [
        "-o",
        tmp_path / "s",
        "--format=json",
        "--build",
        "./build",
        "--via",
        f"{ssh} node {{}}",
    ]
    done = stepdiff("bisect", *options, commits[0], "HEAD", "--", "sh", "job", timeout=600)
    assert json.loads(done.stdout)["first_bad"] == commits[2]
