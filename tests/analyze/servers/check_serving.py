"""The sample plan for a server, with llama.cpp's server and SGLang's load generator on the CPU."""

import json
import os
import subprocess

import pytest
from slurm_site import is_listening
from support import PROGRAM, SAMPLES, stepdiff
from sweep_job import wait_for


@pytest.fixture(autouse=True)
def tools(real, tmp_path, monkeypatch):
    (tmp_path / "model").symlink_to(real / "model")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{real}/load/bin:{os.environ['PATH']}:{real}/llama/bin")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    yield
    assert not is_listening(8080)


def arguments(*options):
    return ["sweep", "-o", "s", "--plan", SAMPLES / "serving.plan", "--format=json", *options]


def test_the_plan_gives_a_verdict_for_each_concurrency():
    verdict = json.loads(stepdiff(*arguments("--waves=3"), timeout=3000).stdout)
    print(stepdiff("verdict", "s").stdout)
    assert not any(run["failure"] for run in verdict["runs"])
    cells = {arm["cell"].split(",")[0]: arm for arm in verdict["arms"]}
    assert sorted(cells) == ["concurrency=1", "concurrency=4", "concurrency=8"]
    [arm] = verdict["overall"]
    # With one slot, the last of eight requests waits for the seven before it.
    tails = {g["cell"]: g["change_pct"] for g in arm["guards"] if g["metric"] == "p99_ttft_ms"}
    assert tails[cells["concurrency=8"]["cell"]] > 25
    assert [rate["text"] for rate in arm["rates"]] == ["error"]


def test_a_server_that_cannot_start_or_is_killed_fails_its_run(tmp_path):
    options = ["--waves=1", "--arm", "missing", "--args", "--model nowhere.gguf", "--no-trace"]
    with subprocess.Popen([PROGRAM, *arguments(*options)], stdout=subprocess.PIPE) as sweep:
        log = "s/unfinished/*/unbatched.1.1/server.log"
        wait_for(lambda: any("launch_slot" in f.read_text() for f in tmp_path.glob(log)), 600)
        # This test has its own process namespace, in which only the sweep has started a server.
        os.kill(int(subprocess.check_output(["pidof", "llama-server"])), 9)
        reasons = {arm["name"]: arm["reason"] for arm in json.load(sweep.stdout)["overall"]}
    print(reasons)
    assert "status 137 under load; its last lines" in reasons["unbatched"]
    assert "before it was ready; its last lines" in reasons["missing"]
