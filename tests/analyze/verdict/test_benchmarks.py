"""Benchmarks cell by cell, and soaks by their error rates."""

import random
import re

import pytest
from made import write
from made_logs import decode_bench, nccl_json, nccl_tests, serving
from support import report, stepdiff, warning_codes


@pytest.mark.parametrize(
    ("form", "first_cell"),
    [
        (nccl_tests, "size=4096"),
        (nccl_json, "size=4096"),
        (serving, "concurrency=1"),
        (decode_bench, "concurrency=1,context=32768"),
    ],
)
def test_an_arm_wins_and_loses_cell_by_cell(tmp_path, form, first_cell):
    luck = random.Random(1)
    for run in range(5):
        write(tmp_path / "control" / str(run), form([1, 1, 1], luck))
        write(tmp_path / "tuned" / str(run), form([1.1, 1, 0.8], luck))
        write(tmp_path / "broken" / str(run), form([0.5, 0.5, 0.5], luck, wrong=int(run == 3)))
    verdict = report("verdict", tmp_path)
    tuned = [arm for arm in verdict["arms"] if arm["name"] == "tuned"]
    assert [arm["verdict"] for arm in tuned] == ["worse", "same", "better"]
    assert tuned[0]["cell"] == first_cell
    assert {arm["verdict"] for arm in verdict["arms"] if arm["name"] == "broken"} == {"invalid"}
    assert verdict["control"]["score"] is None
    text = stepdiff("verdict", tmp_path).stdout
    assert "Of 3 cells: 1 better, 1 worse, 1 same" in text and "hunter2" not in text


def test_serving_results_pasted_from_a_comment(tmp_path):
    results = serving([1, 1, 1], random.Random(1))
    clean = report("summary", write(tmp_path / "clean", results))
    pasted = report("summary", write(tmp_path / "pasted", f"# Monday\n```json\n{results}\n```\n"))
    assert clean["cells"] and pasted["cells"] == clean["cells"]


def test_a_serving_metric_without_a_value_is_reported(tmp_path):
    results = serving([1, 1, 1], random.Random(1))
    results = re.sub(r'(?<="output_throughput": )[^,}]+', "NaN", results, count=1)
    assert "lines-left-out" in warning_codes(report("summary", write(tmp_path / "r", results)))


def test_different_benchmarks_are_not_comparable(tmp_path):
    luck = random.Random(1)
    for run in range(3):
        for arm, name in ("control", "all_reduce_perf"), ("other", "all_gather_perf"):
            heading = f"# Collective test starting: {name}\n"
            write(tmp_path / arm / str(run), heading + nccl_tests([1, 1, 1], luck))
    assert {arm["verdict"] for arm in report("verdict", tmp_path)["arms"]} == {"invalid"}


def soak(path, errors, seed):
    luck, lines = random.Random(seed), ["node1:410:410 [0] NCCL INFO NCCL version 2.29.2+cuda13.1"]
    for step in range(240):
        stamp = f"[2026-03-01 {step // 12:02}:{step % 12 * 5:02}:00]"
        time = luck.gauss(800, 1)
        lines.append(
            f"{stamp} iteration {step}/ 500 | elapsed time per iteration (ms): {time:.1f} |"
        )
        if errors and step % (240 // errors) == 0:
            warning = (
                "NCCL WARN NET/IB: Got completion from peer 10.0.0.2<1> with status=12 opcode=0"
            )
            lines.append(f"{stamp} node1:410:455 [0] net_ib.cc:100 {warning}")
        if step % 24 == 0:
            lines.append("a checkpoint was saved")
    write(path, "\n".join(lines) + "\n")


def test_a_soak_judges_the_rate_of_errors(tmp_path):
    soak(tmp_path / "control" / "log", 2, 1)
    soak(tmp_path / "flaky" / "log", 40, 2)
    summary = report("summary", tmp_path / "flaky" / "log", "--count", "checkpoint")
    counts = sorted((row["count"], round(row["per_hour"], 1)) for row in summary["counts"])
    assert counts == [(10, 0.5), (40, 2.0)]
    assert "flaky: WORSE" in stepdiff("verdict", tmp_path, "--fail-on", "worse", status=1).stdout


def test_a_clean_soak_says_what_it_could_have_missed(tmp_path):
    soak(tmp_path / "control" / "log", 0, 1)
    soak(tmp_path / "arm" / "log", 0, 2)
    assert "up to 0.15/h" in stepdiff("verdict", tmp_path).stdout
    assert "errors-unlogged" not in warning_codes(report("verdict", tmp_path))
