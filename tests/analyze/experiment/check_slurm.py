"""Sweeps and digests under a real slurmctld and slurmd. `make check-slurm` runs it."""

import collections
import getpass
import json
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from made import generate_run, words_of, write
from support import PROGRAM, refusal, report, stepdiff
from sweep_job import calls_in, job, wait_for

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/pgid
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
ReturnToService=2
NodeName=rack1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=4
PartitionName=usual Nodes=rack1 Default=YES PriorityTier=1
PartitionName=urgent Nodes=rack1 PriorityTier=2 PreemptMode=OFF
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def slurm(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


@pytest.fixture(scope="module", autouse=True)
def cluster():
    folder = Path(tempfile.mkdtemp(prefix="slurm-"))
    folder.chmod(0o755)
    ports = free_port(), free_port()
    text = CONFIGURATION.format(
        host="localhost", ports=ports, user=getpass.getuser(), folder=folder
    )
    write(folder / "munge.key", os.urandom(128)).chmod(0o600)
    munge = [f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")]
    commands = [
        ["/usr/sbin/munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *munge],
        ["/usr/sbin/slurmctld", "-D"],
        ["/usr/sbin/slurmd", "-D", "-N", "rack1"],
    ]
    daemons = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SLURM_CONF", str(write(folder / "slurm.conf", text)))
        try:
            for command in commands:
                daemons.append(subprocess.Popen(command, cwd=folder))
                wait_for((folder / "munge.socket").exists)
            wait_for(lambda: slurm("sinfo", "-h", "-p", "usual", "-o", "%T") == "idle")
            yield
            slurm("scancel", "--me")
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait(30)
            shutil.rmtree(folder)


def command(folder, mode, *options):
    opening = ["sweep", "-o", folder / "sweep", "--no-trace", "--format=json", "--slurm", mode]
    return [*opening, *options, "--", *job(folder)]


def start(arguments):
    return subprocess.Popen([PROGRAM, *arguments], stdout=subprocess.PIPE, text=True)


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
