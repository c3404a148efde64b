"""What -o does to the files that are there."""

import os
import resource
import shutil
import signal
import subprocess

import pytest
from made import write
from support import DATA, PROGRAM, SAMPLES, refusal, stepdiff
from sweep_job import wait_for

LOG = "".join(f'{{"step": {step}, "step_time_ms": {100 + step}}}\n' for step in range(12))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(DATA / "v1/recording", "run")
    shutil.copytree(DATA / "v1/sweep", "sweep")
    shutil.copy(DATA / "v1/export.json.gz", "trace.json.gz")
    write(tmp_path / "log.json", LOG)
    write(tmp_path / "runs.csv", "arm,step_time_ms\ncontrol,10\ncontrol,10.1\na,9\na,9.1\n")
    write(tmp_path / "nccl.txt", "NCCL_PROTO=LL\n")
    os.symlink("log.json", "link.json")


@pytest.mark.parametrize(
    "line",
    [
        "summary log.json -o ./log.json",
        "summary log.json -o link.json",
        "summary log.json#a -o log.json",
        "summary run -o run/run.json",
        "summary run --format text -o run/output.log",
        "diff run log.json -o log.json",
        "export trace.json.gz -o trace.json.gz",
        "export run -o run/run.json",
        "verdict runs.csv -o runs.csv",
        "verdict --arm control run --arm a log.json -o log.json",
        "verdict sweep -o sweep/sweep.json",
        "verdict sweep/runs -o sweep/runs/fast/1/run.json",
        "doctor --env nccl.txt -o nccl.txt",
    ],
)
def test_an_input_is_never_overwritten(tmp_path, line):
    output = tmp_path / line.split()[-1]
    before = output.read_bytes()
    assert "-o will not overwrite it" in refusal(*line.split())
    assert output.read_bytes() == before


@pytest.mark.parametrize("extension", ["txt", "md", "html", "json", "csv"])
def test_a_report_beside_its_run_can_be_written_again(extension):
    for _ in range(2):
        stepdiff("summary", "run", "-o", f"run/summary.{extension}")


def test_a_replaced_file_keeps_its_mode_and_its_links(tmp_path):
    private = write(tmp_path / "private.json", "")
    private.chmod(0o640)
    os.symlink("private.json", "latest.json")
    stepdiff("summary", "log.json", "-o", "latest.json")
    assert (private.stat().st_mode & 0o777, private.read_text()[0]) == (0o640, "{")


@pytest.mark.parametrize(("path", "fd"), [("/dev/stdout", 1), ("/dev/fd/3", 3)])
def test_an_open_descriptor_is_appended_to(tmp_path, path, fd):
    notes = write(tmp_path / "notes", "before\n")
    script = f'{{ "$0" summary log.json --format md -o {path}; echo after >&{fd}; }} {fd}>>notes'
    subprocess.run(["sh", "-c", script, PROGRAM], check=True)
    report = stepdiff("summary", "log.json", "--format=md").stdout
    assert notes.read_text() == f"before\n{report}after\n"


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_export_leaves_nothing(tmp_path, stop):
    os.mkfifo("slow")
    os.mkdir("out")
    with subprocess.Popen(
        ["env", "--default-signal", PROGRAM, "export", "slow", "-oout/t.json"]
    ) as run:
        wait_for(lambda: os.listdir("out"))
        run.send_signal(stop)
    assert (run.returncode, os.listdir("out")) == (-stop, [])


def test_the_limit_on_file_size_is_an_error_that_leaves_nothing():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    os.mkdir("out")
    line = refusal("export", SAMPLES / "runs/control/1", "-o", "out/t.json", preexec_fn=limit)
    assert "out/t.json" in line and os.listdir("out") == []


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, "digest", "run", "-o", "digest"], stdout=full)
    assert done.returncode == 2
