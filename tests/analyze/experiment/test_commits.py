"""Sweeps and bisections over the commits of a real git repository."""

import functools
import json
import subprocess
from pathlib import Path

import pytest
from made import words_of, write
from made_history import make_history
from support import PROGRAM, refusal, report, stepdiff, warning_codes
from sweep_job import wait_for


@pytest.fixture
def history(tmp_path, monkeypatch):
    return functools.partial(make_history, tmp_path, monkeypatch)


def lines(path):
    return path.read_text().splitlines()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def command(verb, folder, *options):
    usual = ["-o", folder / "s", "--no-trace", "--format=json", "--build", "./build"]
    return [verb, *usual, *options, "--", "sh", "job"]


def run(*words):
    return json.loads(stepdiff(*command(*words)).stdout)


def test_a_change_is_judged_against_its_base(history, tmp_path):
    base, broken, change = history(1000, "broken", 1100)
    write(Path("cost"), "not committed")
    before = snapshot(tmp_path / "repository")
    arms = ["--arm", "pr", "A=b c", "--commit", "HEAD", "--arm", "wip", "--commit", broken[:8]]
    options = ["--commit", "HEAD~2", *arms, "--arm", "same", "KEY=hush", "--args", "x", "--waves=3"]
    verdict = run("sweep", tmp_path, *options)
    results = {arm["name"]: arm for arm in verdict["overall"]}
    assert words_of(verdict)["pr"] == "worse" and words_of(verdict)["same"] == "same"
    assert results["wip"]["verdict"] == "failed" and "it is broken" in results["wip"]["reason"]
    assert sorted(lines(tmp_path / "builds")) == ["1000", "1100", "broken"]
    assert snapshot(tmp_path / "repository") == before
    assert [tuple(setup.values()) for setup in verdict["setups"]] == [
        ("control", [], ["sh", "job"], base),
        ("pr", ["A=b c"], [], change),
        ("wip", [], [], broken),
        ("same", ["KEY=[withheld]"], ["x"], None),
    ]
    assert change[:12] in (tmp_path / "s/report.md").read_text()

    history(1200)
    assert "has run as" in refusal(*command("sweep", tmp_path, *options))


def test_a_path_into_the_users_checkout_is_warned_of(history, tmp_path):
    history(1000)
    options = ["-o", tmp_path / "s", "--dry-run", "--arm", "a", "--commit", "HEAD"]
    done = stepdiff("sweep", *options, "--", "sh", Path("job.in").absolute())
    assert "your own checkout" in done.stderr
    assert (
        "each commit's checkout" in stepdiff("sweep", *options, "--", "ssh", "node", "job").stderr
    )


def test_wall_time_scores_a_command_that_logs_nothing(tmp_path):
    options = ["-o", tmp_path, "--no-trace", "--metric", "wall", "--waves=1", "--format=json"]
    job = ["sh", "-c", "sleep ${PAUSE:-0}"]
    done = stepdiff("sweep", *options, "--arm", "slow", "PAUSE=0.2", "--", *job)
    [arm] = json.loads(done.stdout)["arms"]
    assert (arm["metric"], arm["unit"]) == ("wall", "s") and arm["score"] >= 0.2
    assert report("verdict", tmp_path)["arms"] == [arm]


def test_a_bisection_skips_what_cannot_run_and_resumes(history, tmp_path):
    commits = history(*[1000] * 7, "broken", "crash", 1000, 1000, *[1030] * 6)
    words = command("bisect", tmp_path, commits[0], "HEAD")
    (tmp_path / "hold-3").touch()
    with subprocess.Popen([PROGRAM, *words], stderr=subprocess.DEVNULL) as first:
        wait_for(lambda: (tmp_path / "calls").exists() and len(lines(tmp_path / "calls")) == 5)
        first.kill()
    (tmp_path / "hold-3").unlink()
    found = json.loads(stepdiff(*words).stdout)
    assert found["first_bad"] == found["candidates"][0]["commit"] == commits[11]
    assert found["candidates"][0]["probability"] > 0.98
    assert found["change_pct"] == pytest.approx(3, abs=0.6) and found["diff"]
    assert {tried["commit"] for tried in found["tried"] if tried["skipped"]} == set(commits[7:9])
    # The run that was killed is noted but not counted, and the two crashes are the reverse.
    assert found["runs"] == len(lines(tmp_path / "calls")) + 1
    assert json.loads(stepdiff(*words).stdout) == found
    assert "has run as" in refusal(*command("bisect", tmp_path, commits[0], "HEAD~"))


def test_a_commit_that_does_not_build_stays_a_suspect(history, tmp_path):
    commits = history(1000, 1000, "broken", 1030, 1030)
    found = run("bisect", tmp_path, commits[0], "HEAD", "--parallel=2", "--via", "sh -c {}")
    assert (found["first_bad"], found["outcome"]) == (None, "among_skipped")
    assert {candidate["commit"] for candidate in found["candidates"][:2]} == set(commits[2:4])
    assert "bisect-partial" not in warning_codes(found)


def test_ends_that_do_not_differ_blame_nothing(history, tmp_path):
    commits = history(1000, 1100, 1000)
    found = run("bisect", tmp_path, commits[0], "HEAD")
    assert (found["first_bad"], found["candidates"], found["outcome"]) == (None, [], "ends_alike")
    assert "ancestor" in refusal(*command("bisect", tmp_path, "HEAD", "HEAD~"))
    assert "names no commit" in refusal(*command("bisect", tmp_path, "nonsense", "HEAD"))
