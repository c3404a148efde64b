"""Arms that share their noise, and noise that is known beforehand. All scores are constructed."""

import json
import math
import random
import statistics

import pytest
from made import arm_folders, arms_of, score_table, step_log, words_of, write
from support import refusal, report, stepdiff, warning_codes

CONTROLS = [10.0, 10.06, 9.95, 10.03]
# The largest of 12 t's that share 3 degrees of freedom, and Bonferroni's bound on it.
MAX_T, BONFERRONI = 6.015, 7.9398


def lone_arms(path, first, header="arm,wave,step_s", scatter=0.004):
    """Four waves of a control and three arms, of which only a0 has an effect."""
    luck, rows = random.Random(1), []
    for wave, control in enumerate(CONTROLS):
        rows.append(("control", wave, f"{control:.6f}"))
        for number in range(3 * wave, 3 * wave + 3):
            score = control * luck.gauss(1, scatter) if number else first
            rows.append((f"a{number}", wave, f"{score:.6f}"))
    return score_table(path, rows, header)


def history(path, level=10.0, runs=20, header="step_s"):
    luck = random.Random(2)
    return score_table(path, [[f"{level * luck.gauss(1, 0.005):.5f}"] for _ in range(runs)], header)


def widths(arm):
    centre = math.log1p(arm["change_pct"] / 100)
    return [abs(math.log1p(arm[end] / 100) - centre) for end in ("ci_low_pct", "ci_high_pct")]


@pytest.mark.parametrize("higher", [False, True])
def test_a_lone_arm_wins_by_max_t_and_loses_by_bonferroni(tmp_path, higher):
    error = math.sqrt(2) * statistics.stdev(map(math.log, CONTROLS))
    options = ["--higher-is-better"] if higher else []
    sign = 1 if higher else -1
    for t, word in ((7, "better"), (-7, "inconclusive"), (-8.1, "worse"), (5.9, "inconclusive")):
        table = lone_arms(tmp_path / "t.csv", 10 * math.exp(sign * t * error))
        arm = arms_of(report("verdict", table, *options))["a0"]
        assert arm["verdict"] == word
        assert (arm["p_value"] < 0.05) == (word != "inconclusive")
        expected = [BONFERRONI * error, MAX_T * error]
        assert widths(arm) == pytest.approx(expected[::-sign], rel=1e-3)


PAIRS = {"control": [10, 10.05], "a": [9.7, 9.74], "b": [10.02, 9.96], "c": [9.99, 10.04]}


def pairs(path, **changed):
    rows = [(arm, f"{x:.4f}") for arm, scores in (PAIRS | changed).items() for x in scores]
    return score_table(path, rows, "arm,step_s")


def test_arms_of_two_runs_share_their_noise(tmp_path):
    words = words_of(report("verdict", pairs(tmp_path / "t.csv")))
    assert words == {"a": "better", "b": "inconclusive", "c": "inconclusive"}
    alone = pairs(tmp_path / "alone.csv", b=[], c=[])
    assert words_of(report("verdict", alone)) == {"a": "inconclusive"}


def test_a_noisy_arm_neither_hides_behind_the_pool_nor_blurs_it(tmp_path):
    words = words_of(report("verdict", pairs(tmp_path / "t.csv", b=[9.6, 9.9])))
    assert words["b"] == "inconclusive"
    words = words_of(report("verdict", pairs(tmp_path / "t.csv", b=[9, 10.5])))
    assert (words["a"], words["b"]) == ("better", "inconclusive")


def test_known_noise_decides_what_the_controls_alone_cannot(tmp_path):
    table = lone_arms(tmp_path / "t.csv", 9.7)
    plain = report("verdict", table)
    assert (words_of(plain)["a0"], plain["prior"], plain["steady"]) == ("inconclusive", None, False)
    verdict = report("verdict", table, "--noise", "0,5%")
    assert [name for name, word in words_of(verdict).items() if word != "inconclusive"] == ["a0"]
    assert verdict["prior"] == {"source": "noise", "noise_pct": 0.5, "runs": None}
    assert "rests on --noise" in " ".join(stepdiff("verdict", table, "--noise=.5").stdout.split())


def test_known_noise_gives_one_run_against_one_an_interval(tmp_path):
    table = score_table(tmp_path / "t.csv", [("control", 10.0001), ("a", 9.5)], "arm,step_s")
    [arm] = report("verdict", table, "--noise=0.5")["arms"]
    assert arm["verdict"] == "better"
    assert widths(arm) == pytest.approx([2.2281 * 0.005 * math.sqrt(2)] * 2, rel=1e-3)


def test_steady_compares_with_all_the_controls(tmp_path):
    verdict = report("verdict", lone_arms(tmp_path / "t.csv", 9.6), "--steady")
    arm = arms_of(verdict)["a0"]
    assert arm["change_pct"] == pytest.approx(100 * (9.6 / statistics.geometric_mean(CONTROLS) - 1))
    error = statistics.stdev(map(math.log, CONTROLS)) * math.sqrt(1.25)
    assert widths(arm)[1] == pytest.approx(MAX_T * error, rel=1e-3)
    assert verdict["steady"] and not arm["within_waves"]


def test_a_prior_that_the_runs_contradict_is_dropped(tmp_path):
    table = lone_arms(tmp_path / "t.csv", 9.8)
    verdict = report("verdict", table, "--noise=0.05")
    assert "prior-dropped" in warning_codes(verdict)
    assert verdict["prior"] is None
    assert verdict["arms"] == report("verdict", table)["arms"]


def test_the_scatter_of_lone_arms_limits_what_a_prior_can_claim(tmp_path):
    table = lone_arms(tmp_path / "t.csv", 10, scatter=0.015)
    assert set(words_of(report("verdict", table, "--noise=0.4")).values()) == {"inconclusive"}


def test_a_history_is_a_table_or_a_directory(tmp_path):
    table, earlier = lone_arms(tmp_path / "t.csv", 9.6), history(tmp_path / "h.csv")
    verdict = report("verdict", table, "--history", earlier)
    scores = [float(line) for line in earlier.read_text().split()[1:]]
    jumps = [math.log(a / b) ** 2 for a, b in zip(scores, scores[1:])]
    noise = pytest.approx(100 * math.sqrt(statistics.mean(jumps) / 2), rel=0.02)
    assert verdict["prior"] == {"source": "history", "noise_pct": noise, "runs": 20}
    assert words_of(verdict)["a0"] == "better"
    arm_folders(tmp_path / "old", control=scores, other=[5, 20])
    rows = [("Control", score) for score in scores] + [("other", 5)]
    with_arms = score_table(tmp_path / "arms.csv", rows, "arm,step_s")
    for source in (tmp_path / "old", tmp_path / "old/control", with_arms):
        prior = report("verdict", table, "--history", source)["prior"]
        assert (prior["noise_pct"], prior["runs"]) == (noise, 20)


def test_a_stall_in_a_history_is_no_noise(tmp_path):
    earlier = history(tmp_path / "h.csv")
    write(earlier, earlier.read_text().replace("\n", "\n25.0\n", 1))
    verdict = report("verdict", lone_arms(tmp_path / "t.csv", 9.6), "--history", earlier)
    assert verdict["prior"]["noise_pct"] < 0.8


def test_a_history_of_another_job_is_not_used(tmp_path):
    table = lone_arms(tmp_path / "t.csv", 9.7)
    verdict = report("verdict", table, "--history", history(tmp_path / "h.csv", level=4))
    [warning] = verdict["warnings"]
    assert warning["code"] == "history-unused" and "another job" in warning["message"]
    assert verdict["prior"] is None


def test_a_history_gives_each_cell_its_own_noise(tmp_path):
    def result(name, rate, delay):
        fields = {"backend": "vllm", "completed": 9, "num_prompts": 9, "duration": 9 / rate}
        fields |= {"output_throughput": rate, "median_ttft_ms": delay, "mean_ttft_ms": delay}
        return write(tmp_path / name, json.dumps(fields))

    luck = random.Random(3)
    for number in range(12):
        result(f"old/{number}.json", luck.gauss(1000, 2), luck.gauss(50, 2))
    runs = [
        "--arm=control",
        result("c.json", 1000.1, 50.1),
        "--arm=a",
        result("a.json", 1030, 48.5),
    ]
    verdict = report("verdict", *runs, "--history", tmp_path / "old")
    words = {arm["higher_is_better"]: arm["verdict"] for arm in verdict["arms"]}
    assert words == {True: "better", False: "inconclusive"}


def test_histories_that_cannot_serve_are_refused(tmp_path):
    table, short = lone_arms(tmp_path / "t.csv", 9.7), history(tmp_path / "h.csv", runs=5)
    assert "5 scored runs" in refusal("verdict", table, "--history", short)
    assert "choose one" in refusal("verdict", table, "--history", short, "--noise=1")
    assert "steps of one run" in refusal("verdict", table, "--history", step_log(short, 10))
    assert "absent" in refusal("verdict", table, "--history", tmp_path / "absent")


def test_an_inconclusive_verdict_suggests_a_design(tmp_path):
    table = lone_arms(tmp_path / "t.csv", 10)
    design = report("verdict", table)["better_design"]
    assert design["runs"] == 13 * design["waves"] > design["screen_runs"] == 24
    assert "--screen" in stepdiff("verdict", table).stdout
    assert report("verdict", pairs(tmp_path / "t.csv", b=[9, 9.04], c=[]))["better_design"] is None
