"""Sweeps that start a server for each run. This server is a shell script that answers in files."""

import json

import pytest
from made import write
from support import refusal, stepdiff
from sweep_job import is_running

SERVER = """#!/bin/sh
echo loading the model; eval "$EARLY"
setsid sleep 60 & echo $$ $! >>pids
for step in 1 2 3 4; do echo "{\\"step\\": $step, \\"step_time_ms\\": 5}"; done
echo "$1|$STEPDIFF_LIBRARY" >"server-$STEPDIFF_ARM"
echo "${SPEED:-1000} ${TAIL:-50}" >draft; mv draft "up-$STEPDIFF_RUN_ID"
until [ -e "loaded-$STEPDIFF_RUN_ID" ]; do sleep 0.01; done
eval "$LATE"; touch "served-$STEPDIFF_RUN_ID"; wait
"""
LOAD = """#!/bin/sh
read -r speed tail <"up-$STEPDIFF_RUN_ID" || exit
echo "$SPEED|$1|$STEPDIFF_LIBRARY" >"load-$STEPDIFF_ARM"
touch "loaded-$STEPDIFF_RUN_ID"; until [ -e "served-$STEPDIFF_RUN_ID" ]; do sleep 0.01; done
for n in 1 4; do
    echo "{\\"max_concurrency\\": $n, \\"output_throughput\\": $((speed * n + STEPDIFF_WAVE)),
        \\"mean_ttft_ms\\": 9, \\"p99_ttft_ms\\": $tail.$STEPDIFF_WAVE}" >"$STEPDIFF_DIR/c$n.json"
done
"""
READY = "sh -c 'test -e up-$STEPDIFF_RUN_ID'"
PLAN = f"""
[sweep]
serve = ./server
ready = {READY}
command = ./load
guard = p99_ttft_ms=10%
count = dropped a request
waves = 3
[arm fast]
SPEED = 1200
args = --fast
[arm spiky]
SPEED = 1200
TAIL = 90
LATE = echo dropped a request
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    write(tmp_path / "server", SERVER).chmod(0o755)
    write(tmp_path / "load", LOAD).chmod(0o755)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def sweep(*options):
    return json.loads(stepdiff("sweep", "-o", "s", "--format=json", *options).stdout)


def test_a_plan_judges_throughput_with_a_guard_and_a_count(folder):
    verdict = sweep("--plan", write(folder / "serve.plan", PLAN))
    assert {arm["name"]: arm["verdict"] for arm in verdict["overall"]} == {
        "fast": "better",
        "spiky": "invalid",
    }
    assert {arm["cell"] for arm in verdict["arms"]} == {"concurrency=1", "concurrency=4"}
    counts = {arm["name"]: arm["rates"][0]["count"] for arm in verdict["overall"]}
    assert counts == {"fast": 0, "spiky": 3}
    assert (folder / "server-fast").read_text().startswith("--fast|")
    assert (folder / "load-fast").read_text() == "||\n"
    traced = json.loads((folder / "s/runs/fast/1/run.json").read_text())["traced"]
    assert ("libstepdiff-collect" in (folder / "server-fast").read_text()) == traced
    assert not any(map(is_running, (folder / "pids").read_text().split()))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("EARLY=echo no such model; exit 3", "status 3 before it was ready"),
        ("EARLY=echo no such model; sleep 60", "not ready after 1.5 s"),
        ("LATE=echo no such model; kill -KILL $$", "status 137 under load"),
    ],
)
def test_a_server_that_fails_fails_its_run(folder, change, cause):
    options = ["--serve", "./server", "--ready", READY, "--timeout=1.5", "--waves=1", "--no-trace"]
    verdict = sweep(*options, "--via", "sh -c {}", "--arm", "a", change, "--", "./load")
    [arm] = verdict["overall"]
    assert arm["verdict"] == "failed" and cause in arm["reason"]
    assert '"no such model"' in arm["reason"]
    assert not any(map(is_running, (folder / "pids").read_text().split()))


def test_a_server_needs_a_test_of_readiness(folder):
    assert "--ready" in refusal(
        "sweep", "-o", "s", "--serve", "./server", "--arm", "a", "--", "./load"
    )
