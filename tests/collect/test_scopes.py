"""Scopes, --ops and telemetry, from the Python hook to the report, on the stand-in GPU."""

import pytest
from standin_job import needs_collector, record, summary
from support import report, stepdiff, warning_codes
from test_python_hook import run_python

pytestmark = needs_collector

GRAIN = {
    "grain/__init__": "",
    "grain/_src/python/data_loader": """
import time
class DataLoaderIterator:
    def __iter__(self): return self
    def __next__(self): time.sleep(0.01)
""",
}
JOB = """
import machine, stepdiff, _stepdiff_scopes as scopes
from grain._src.python.data_loader import DataLoaderIterator
layer = scopes.scoped(machine.work, scopes.MODULE, "Net.layers.7 (Linear)")
for step, _ in zip(range(14), DataLoaderIterator()):
    layer(3)
    stepdiff.step(step)
"""


def test_a_loader_is_blamed_and_the_steps_of_ops_are_not_scored(tmp_path):
    run_python(tmp_path, JOB, "--ops", **GRAIN)
    found = summary(tmp_path / "run")
    assert (found["steps"]["count"], found["gpu"]["steps"]) == (9, 9)
    first = found["idle_causes"][0]
    assert (first["cause"], first["range"]) == ("input", "next(grain.DataLoader)")

    stepdiff("digest", tmp_path / "run", "-o", tmp_path / "digest")
    stepdiff("export", tmp_path / "run", "-o", tmp_path / "export.json")
    for path in "run", "digest", "export.json":
        by_module = summary(tmp_path / path, "--skip", "0", "--by", "module")
        row = by_module["breakdown"]["rows"][0]
        assert (row["name"], row["kernels"]) == ("Net.layers (Linear)", 9)
        assert by_module["steps"]["count"] == 9 and "ops-steps" in warning_codes(by_module)
    refusal = stepdiff("summary", tmp_path / "run", "--steps", "6-8", status=2).stderr
    assert "--ops slowed steps 5 to 9" in refusal


def test_ops_takes_the_end_of_a_window_and_cupti_is_still_detached(tmp_path):
    record(tmp_path, "--ops", "--trace-steps", "4-11", steps=14)
    found = summary(tmp_path)
    assert (found["gpu"]["first_step"], found["gpu"]["last_step"]) == (4, 7)
    assert "still-attached" not in warning_codes(found)


def test_telemetry_covers_the_scored_steps_and_counts_other_processes(tmp_path):
    record(tmp_path / "run", env={"STANDIN_PROCESSES": "3"}, steps=12, step_ms=100)
    stepdiff("digest", tmp_path / "run", "-o", tmp_path / "digest")
    stepdiff("export", tmp_path / "run", "-o", tmp_path / "export.json")
    for path in "run", "digest", "export.json":
        found = summary(tmp_path / path)
        expected = {
            "sm_mhz": 1755,
            "throttled_share": 0.25,
            "joules_per_step": 400 * found["steps"]["mean"],
            "other_processes": 2,
        }
        assert found["telemetry"] == pytest.approx(expected, rel=0.2)
        assert found["ranks"][0]["sm_mhz"] == 1755
    assert report("summary", tmp_path / "run", "--steps", "0-1")["telemetry"] is None


def test_ops_says_when_the_job_ends_too_soon(tmp_path):
    record(tmp_path, "--ops", steps=4)
    assert "marked too few steps" in stepdiff("summary", tmp_path).stderr
