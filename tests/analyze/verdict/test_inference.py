"""Designs from which a careless test would conclude too much."""

import json
import random

import pytest
from made import Trace, arm_folders, score_table, words_of, write
from support import report, stepdiff, warning_codes

NOISE = [0, 0.003, -0.002, 0.001, -0.003, 0.002, -0.001, 0.0005]


def judge(tmp_path, rows, header, *options, **status):
    rows = [(*row[:-1], f"{row[-1]:.7f}") for row in rows]
    return report("verdict", score_table(tmp_path / "t.csv", rows, header), *options, **status)


@pytest.mark.parametrize(
    ("level", "runs", "stalls", "control_stalls", "verdict"),
    [
        (0.95, 8, [1.5], [], "better"),
        (0.95, 8, [1.5, 1.6], [], "inconclusive"),
        (0.7, 5, [3, 1.15], [], "inconclusive"),
        (0.95, 8, [1.5, 1.6], [1.5], "better"),
        (1, 8, [1.5, 1.6], [], "inconclusive"),
        (1.05, 8, [1.5, 1.6], [], "worse"),
    ],
)
def test_stalls_of_one_arm_alone_count(tmp_path, level, runs, stalls, control_stalls, verdict):
    def side(name, level, runs, stalls):
        factors = stalls + [1] * (runs - len(stalls))
        return [(name, level * (1 + z) * factor) for z, factor in zip(NOISE, factors)]

    rows = side("control", 1, 8, control_stalls) + side("new", level, runs, stalls)
    found = judge(tmp_path, rows, "arm,step_s", "--gate", status=int(verdict != "better"))
    assert words_of(found) == {"new": verdict}
    assert "stalled-run" in warning_codes(found)


@pytest.mark.parametrize("rule", ["interval", "spread"])
def test_one_wave_a_side_is_inconclusive(tmp_path, rule):
    rows = [("control", 1, 1 + z) for z in NOISE] + [("new", 2, 0.9 + z) for z in NOISE]
    [arm] = judge(tmp_path, rows, "arm,wave,step_s", "--rule", rule)["arms"]
    assert (arm["verdict"], arm["p_value"], arm["runs_needed"]) == ("inconclusive", None, None)
    assert "drift" in arm["reason"]


def test_sides_that_share_no_wave_are_judged_by_their_waves(tmp_path):
    levels = [("control", 1, 1.0), ("control", 2, 1.02), ("new", 3, 0.97), ("new", 4, 0.95)]
    runs = [(arm, wave, level * (1 + z)) for arm, wave, level in levels for z in (-1e-3, 0, 1e-3)]
    [by_runs] = judge(tmp_path, runs, "arm,wave,step_s")["arms"]
    [by_waves] = judge(tmp_path, [(arm, level) for arm, _, level in levels], "arm,step_s")["arms"]
    assert by_runs["verdict"] == "inconclusive"
    assert by_runs["p_value"] == pytest.approx(by_waves["p_value"], rel=1e-3)


@pytest.mark.parametrize(
    ("waves", "price"), [(2, None), (3, 5), (12, 20), (24, 160), (1000, 20 * (1000 / 12) ** 3)]
)
def test_the_price_of_each_look(tmp_path, waves, price):
    luck = random.Random(waves)
    rows = [
        (arm, wave, level * luck.gauss(1, 0.001))
        for wave in range(waves)
        for arm, level in (("control", 1), ("new", 1 - 0.02 / waves**0.5))
    ]
    [once] = judge(tmp_path, rows, "arm,wave,step_s")["arms"]
    often = judge(tmp_path, rows, "arm,wave,step_s", "--sequential")
    assert often["sequential"]
    expected = price and pytest.approx(price * once["p_value"], rel=1e-6, abs=0)
    assert often["arms"][0]["p_value"] == expected


def test_without_waves_each_pair_of_runs_is_a_look(tmp_path):
    rows = [(arm, level + z) for arm, level in (("control", 1), ("new", 0.98)) for z in NOISE[:6]]
    [once] = judge(tmp_path, rows, "arm,step_s")["arms"]
    [often] = judge(tmp_path, rows, "arm,step_s", "--sequential")["arms"]
    assert often["p_value"] == pytest.approx(10 * once["p_value"], rel=1e-6, abs=0)


def waves_of_cells(folder, waves, ttft):
    """The arm has 8% more throughput, and `ttft` times the control's noisy time to first token."""
    rows = []
    for wave in range(waves):
        for arm, gain, delay in (("control", 1, 1), ("new", 1.08, ttft)):
            luck = random.Random(f"{arm}{wave}")
            result = {
                "total_input_tokens": 1000,
                "output_throughput": 5000 * gain * luck.gauss(1, 0.001),
                "median_ttft_ms": 100 * delay * luck.gauss(1, 0.01),
            }
            write(folder / f"{arm}{wave}.json", json.dumps(result))
            rows.append((arm, wave, f"{arm}{wave}.json"))
    return score_table(folder / "t.csv", rows, "arm,wave,path")


def test_a_sequential_win_waits_until_every_cell_is_cleared(tmp_path):
    def result(waves, ttft, *options):
        [arm] = report("verdict", waves_of_cells(tmp_path, waves, ttft), *options)["overall"]
        return arm

    early = result(4, 1.02, "--sequential")
    assert early["verdict"] == "inconclusive"
    assert "median_ttft_ms" in early["reason"]
    assert result(4, 1.02)["verdict"] == "better"
    assert result(30, 1.02, "--sequential")["verdict"] == "worse"
    assert result(20, 0.995, "--sequential")["verdict"] == "better"


def test_better_and_worse_cells_are_headlined_as_mixed(tmp_path):
    runs = waves_of_cells(tmp_path, 8, 1.1)
    assert stepdiff("verdict", runs).stdout.startswith("new: MIXED.")
    assert report("verdict", runs)["overall"][0]["verdict"] == "worse"


def test_a_duration_that_is_no_step_keeps_its_name(tmp_path):
    rows = [(arm, level + z) for arm, level in (("control", 1), ("new", 0.9)) for z in NOISE]
    for column, title in (("ttft_s", "ttft_s"), ("median_s", "Step time")):
        table = score_table(tmp_path / "t.csv", rows, f"arm,{column}")
        text = stepdiff("verdict", table).stdout
        assert text.startswith(f"new: BETTER. {title} -10")
        assert ("step time" in text.lower()) == (column == "median_s")


def test_longer_traces_of_the_same_steps_leave_no_doubt_about_idle_time(tmp_path):
    for arm, steps in (("control", 4), ("new", 8)):
        for run in range(3):
            trace = Trace()
            for step in range(steps):
                trace.step(step, 1000 * step, 1000).kernel("gemm", 1000 * step + 100, 600 + run)
            trace.save(tmp_path / arm / str(run) / "rank0.json")
    [arm] = report("verdict", tmp_path)["overall"]
    [idle] = [part for part in arm["changes"]["attribution"] if part["part"] == "idle"]
    assert -4000 < idle["ci_low_ns"] < 0 < idle["ci_high_ns"] < 4000


def test_a_result_that_was_both_printed_and_saved_counts_once(tmp_path):
    for arm in ("control", "new"):
        for run in range(4):
            luck = random.Random(f"{arm}{run}")
            rate, ttft = luck.gauss(900, 9), luck.gauss(80, 1)
            printed = [
                "============ Serving Benchmark Result ============",
                "Successful requests:                     200",
                "Total input tokens:                      200000",
                f"Output token throughput (tok/s):         {rate:.2f}",
                f"Median TTFT (ms):                        {ttft:.2f}",
                "=" * 50,
            ]
            write(tmp_path / arm / f"{run}.log", "\n".join(printed) + "\n")
            saved = {"completed": 200, "total_input_tokens": 200000}
            saved |= {"output_throughput": rate, "median_ttft_ms": ttft}
            if run > 0:
                write(tmp_path / arm / f"{run}.json", json.dumps(saved))
    verdict = report("verdict", tmp_path)
    assert (verdict["control"]["runs"], verdict["overall"][0]["runs"]) == (4, 4)
    assert "duplicate-run" in warning_codes(verdict)


def test_a_console_log_beside_a_table_of_steps_is_no_second_run(tmp_path):
    for arm in ("control", "new"):
        for run in range(3):
            lines = [
                f"2026-03-01 10:00:{2 * step:02}.{step * (run + 1):03} step {step} loss 2.5\n"
                for step in range(20)
            ]
            write(tmp_path / arm / f"{run}.log", "".join(lines))
    assert report("verdict", tmp_path)["control"]["score"] == pytest.approx(2, rel=0.01)
    verdict = report("verdict", arm_folders(tmp_path, control=[1, 1.01, 0.99], new=[1, 1.01, 0.99]))
    assert (verdict["control"]["runs"], verdict["overall"][0]["runs"]) == (3, 3)
    assert verdict["control"]["score"] == pytest.approx(1, rel=0.01)
