"""Verdicts on scores whose right answer is known."""

import math
import os
import random
import shutil
import statistics
import subprocess

import pytest
from made import arm_folders, arms_of, score_table, step_log, words_of, write
from support import BUILD, SAMPLES, refusal, report, stepdiff, warning_codes

CONTROL = [1.000, 1.004, 0.997, 1.002, 0.999, 1.001]
T_95 = {4: 2.776445, 5: 2.570582}


def scaled(factor, scores=CONTROL):
    return [round(score * factor, 7) for score in reversed(scores)]


def judge(tmp_path, *options, status=0, **arms):
    rows = [(arm, score) for arm, scores in arms.items() for score in scores]
    table = score_table(tmp_path / "scores.csv", rows, "arm,step_s")
    return report("verdict", table, *options, status=status)


def test_each_word(tmp_path):
    noisy = [0.97, 1.03, 1.0, 0.98, 1.02]
    arms = {"fast": scaled(0.97), "slow": scaled(1.03), "alike": scaled(1), "noisy": noisy}
    verdict = judge(tmp_path, control=CONTROL, **arms, broken=["failed"])
    assert words_of(verdict) == {
        "fast": "better",
        "slow": "worse",
        "alike": "same",
        "noisy": "inconclusive",
        "broken": "failed",
    }
    arms = arms_of(verdict)
    assert arms["fast"]["change_pct"] == pytest.approx(-3, abs=1e-4)
    assert (arms["fast"]["beats_spread"], arms["alike"]["beats_spread"]) == (True, False)
    assert arms["noisy"]["runs_needed"] > 5
    assert verdict["control"]["spread_pct"] == pytest.approx(0.7 / 1.0005)


def test_paired_waves_give_the_paired_t_interval(tmp_path):
    pairs = [
        (1.00, 0.985),
        (1.10, 1.081),
        (0.93, 0.917),
        (1.05, 1.037),
        (0.98, 0.962),
        (1.2, 1.185),
    ]
    rows = [row for w, (c, a) in enumerate(pairs) for row in (("control", w, c), ("arm", w, a))]
    rows = [(arm, wave, f"{score:.6f}") for arm, wave, score in rows]
    [arm] = report("verdict", score_table(tmp_path / "t.csv", rows, "arm,wave,step_s"))["arms"]
    logs = [math.log(a / c) for c, a in pairs]
    mean, half = statistics.mean(logs), T_95[5] * statistics.stdev(logs) / 6**0.5
    expected = [100 * math.expm1(x) for x in (mean - half, mean, mean + half)]
    assert [arm["ci_low_pct"], arm["change_pct"], arm["ci_high_pct"]] == pytest.approx(expected)


def test_a_lone_run_takes_its_noise_from_the_controls(tmp_path):
    controls = [1.000001, 1.004002, 0.997003, 1.002004, 0.999005]
    [arm] = judge(tmp_path, control=controls, arm=[0.950001])["arms"]
    logs = [math.log(score) for score in controls]
    half = T_95[4] * statistics.stdev(logs) * (1 + 1 / 5) ** 0.5
    high = math.log(0.950001) - statistics.mean(logs) + half
    assert arm["ci_high_pct"] == pytest.approx(100 * math.expm1(high))


def test_one_run_against_one_says_nothing(tmp_path):
    [arm] = judge(tmp_path, control=[1.0], arm=[0.5])["arms"]
    assert (arm["verdict"], arm["ci_low_pct"], arm["p_value"]) == ("inconclusive", None, None)
    assert arm["beats_spread"] is None


def test_identical_scores_are_no_proof_of_no_noise(tmp_path):
    [arm] = judge(tmp_path, control=["1.01"] * 4, arm=["1.00"] * 4)["arms"]
    assert arm["verdict"] == "inconclusive"


def test_more_arms_widen_every_interval(tmp_path):
    alone = arms_of(judge(tmp_path, control=CONTROL, a=scaled(0.99)))["a"]
    among = arms_of(judge(tmp_path, control=CONTROL, a=scaled(0.99), b=scaled(1), c=scaled(2)))["a"]
    assert among["p_value"] == pytest.approx(3 * alone["p_value"])
    assert among["ci_low_pct"] < alone["ci_low_pct"]


def test_interval_p_value_and_word_always_agree(tmp_path):
    luck = random.Random(7)
    arms = {
        f"arm{i}": [round(luck.gauss(1 + i / 1000, 0.004), 6) for _ in range(luck.randint(1, 8))]
        for i in range(40)
    }
    found = judge(tmp_path, control=CONTROL, **arms)["arms"]
    for arm in found:
        excludes_zero = arm["ci_low_pct"] > 0 or arm["ci_high_pct"] < 0
        assert excludes_zero == (arm["p_value"] < 0.05) == (arm["verdict"] in ("better", "worse"))
    assert {"worse", "inconclusive"} <= {arm["verdict"] for arm in found}


def test_an_order_effect_is_taken_out(tmp_path):
    luck, rows = random.Random(3), []
    for wave in range(8):
        for order, arm in enumerate(["control", "arm"][:: -1 if wave % 2 else 1], 1):
            score = (0.99 if arm == "arm" else 1) * 1.04**order * luck.gauss(1, 0.001)
            rows.append((arm, wave, order, f"{score:.6f}"))
    [arm] = report("verdict", score_table(tmp_path / "t.csv", rows))["arms"]
    assert arm["verdict"] == "better"
    assert -1.3 < arm["ci_low_pct"] < -1 < arm["ci_high_pct"] < -0.7


def test_an_order_that_never_changes_is_warned_of(tmp_path):
    rows = [
        r for w, s in enumerate(CONTROL) for r in (("control", w, 1, s), ("arm", w, 2, s - 0.02))
    ]
    assert "same-order" in warning_codes(report("verdict", score_table(tmp_path / "t.csv", rows)))


def test_a_stalled_run_is_named_and_hides_nothing(tmp_path):
    verdict = judge(tmp_path, control=[*CONTROL, 2.5], arm=scaled(1.02))
    assert words_of(verdict) == {"arm": "worse"}
    assert "stalled-run" in warning_codes(verdict)


def test_the_spread_rule_and_gates(tmp_path):
    arms = {"control": [1.0, 1.01, 1.005], "arm": [0.99], "near": [1.0]}
    assert words_of(judge(tmp_path, **arms))["arm"] == "inconclusive"
    by_spread = words_of(judge(tmp_path, "--rule", "spread", **arms))
    assert by_spread == {"arm": "better", "near": "inconclusive"}
    judge(tmp_path, "--fail-on", "worse,inconclusive", status=1, **arms)
    judge(tmp_path, "--fail-on", "worse", **arms)


def test_a_rate_is_better_when_higher(tmp_path):
    rows = [("control", s * 1000) for s in CONTROL] + [("arm", s * 1000) for s in scaled(1.03)]
    table = score_table(tmp_path / "t.csv", rows, "arm,widgets")
    assert words_of(report("verdict", table, "--metric=widgets", "--higher-is-better")) == {
        "arm": "better"
    }
    assert "is-better" in refusal("verdict", table, "--metric=widgets")


@pytest.mark.parametrize("score", ["0", "-1", "fast"])
def test_an_impossible_score_is_refused_with_its_line(tmp_path, score):
    table = score_table(tmp_path / "t.csv", [("control", 1), ("arm", score)], "arm,step_s")
    assert "line 3" in refusal("verdict", table)


@pytest.mark.parametrize(
    ("separator", "scores", "other", "control"),
    [
        (";", ["18,084", "18,090"], "140,9", 18.087),
        (";", ["18,084", "18,090"], "141", 18.087),
        (";", ["18,084", "18,09"], "140.9", 18.087),
        ("\t", ["18,084", "18,09"], "140.9", 18.087),
        ("\t", ["18,084", "18,090"], "140.9", 18087),
        (";", ["18,084", "18,090"], "140.9", None),
        ("\t", ["18,084", "18,090"], "141", None),
    ],
)
def test_a_comma_before_three_digits(tmp_path, separator, scores, other, control):
    rows = [("arm", "step_s", "peak_gib")]
    rows += [(arm, score, other) for arm in ("control", "tuned") for score in scores]
    table = tmp_path / "t.csv"
    table.write_text("".join(separator.join(row) + "\n" for row in rows))
    if control:
        assert report("verdict", table)["control"]["score"] == pytest.approx(control)
    else:
        assert "decimals or thousands" in refusal("verdict", table)


@pytest.mark.parametrize("column", ["peak_gb", "Peak HBM (GB)", "peak_gpu0_gb", "max_mem_gb"])
def test_a_column_of_peak_memory(tmp_path, column):
    rows = [("control", 1, 60), ("arm", 1, 66)]
    [arm] = report("verdict", score_table(tmp_path / "t.csv", rows, f"arm,step_s,{column}"))["arms"]
    assert arm["peak_change_bytes"] == 6 * 10**9


def test_directories_arms_and_tables_of_paths_agree(tmp_path):
    runs = arm_folders(tmp_path / "my runs", control=CONTROL, fast=scaled(0.98))
    files = {arm: sorted((runs / arm).iterdir()) for arm in ("control", "fast")}
    rows = [(arm, path.relative_to(tmp_path)) for arm in files for path in files[arm]]
    named = [word for arm in files for word in ("--arm", arm, *files[arm])]
    ways = [[runs], named, [score_table(tmp_path / "t.csv", rows, "arm,path")]]
    found = {
        (a["verdict"], a["change_pct"]) for way in ways for a in report("verdict", *way)["arms"]
    }
    [(word, change)] = found
    assert (word, change) == ("better", pytest.approx(-2, abs=0.05))


def test_a_run_given_twice_counts_once(tmp_path):
    runs = arm_folders(tmp_path, control=CONTROL, arm=[0.9])
    shutil.copy(runs / "arm" / "0.csv", runs / "arm" / "copy.csv")
    verdict = report("verdict", runs)
    assert verdict["arms"][0]["runs"] == 1
    assert "duplicate-run" in warning_codes(verdict)


def test_a_crashed_run_is_failed_and_never_fast(tmp_path):
    runs = arm_folders(tmp_path, control=CONTROL)
    write(runs / "oom" / "0.log", "torch.OutOfMemoryError: CUDA out of memory. Tried to\n")
    assert "memory" in stepdiff("verdict", runs).stdout
    assert words_of(report("verdict", runs)) == {"oom": "failed"}


def test_a_lone_run_is_no_surer_than_its_own_steps(tmp_path):
    runs = arm_folders(tmp_path, control=CONTROL)
    step_log(runs / "arm" / "0.csv", 1.05, jitter=0.15)
    assert words_of(report("verdict", runs)) == {"arm": "inconclusive"}


def test_the_real_samples():
    verdict = report("verdict", SAMPLES / "runs", "--expect", "all_gather=copy-engine")
    arms = arms_of(verdict)
    assert (arms["zero"]["engaged"], arms["zero"]["engaged_share"]) == (True, 1)
    assert words_of(verdict) == {"zero": "worse", "fallback": "not_engaged"}
    assert not verdict["warnings"]


def test_false_verdicts_are_rare_and_true_ones_found():
    # With 3,000 experiments a design fails above 6.2% false verdicts, so one with 8% cannot pass.
    experiments = "100" if os.environ.get("SANITIZE") else "3000"
    done = subprocess.run(
        [BUILD / "tests/calibrate/calibrate", experiments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_the_calibration_notices_eight_percent_false_verdicts():
    for alpha, status in (("0.05", 0), ("0.08", 1)):
        command = [BUILD / "tests/calibrate/calibrate", "3000", alpha]
        assert subprocess.run(command, capture_output=True).returncode == status


def test_small_designs_screens_and_histories_keep_their_promises():
    done = subprocess.run(
        [BUILD / "tests/calibrate/fewer/fewer", "60"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def test_a_metric_that_the_logs_lack_is_named_as_the_cause(tmp_path):
    for arm in "control", "fast":
        (tmp_path / arm).mkdir()
        (tmp_path / arm / "README").write_text("Notes on these runs.\n")
        (tmp_path / arm / "run.csv").write_text("step,a,b\n1,2,3\n2,2,4\n3,2,5\n")
    assert "no series is named 'c'" in refusal("verdict", tmp_path, "--metric=c")
    (tmp_path / "control/README").unlink()
    assert "choose with --metric from: a, b" in refusal("verdict", tmp_path)


def test_the_spread_rule_states_how_often_it_errs(tmp_path):
    # Twelve arms of one run in four waves, for which the calibration finds 78% false claims.
    arms = [(arm, wave) for wave in range(4) for arm in ("control", *(f"{wave}{c}" for c in "abc"))]
    rows = [f"{arm},{wave},{1 + n / 1000}" for n, (arm, wave) in enumerate(arms)]
    path = tmp_path / "scores.csv"
    path.write_text("\n".join(["arm,wave,step_s", *rows]))
    assert report("verdict", path)["spread_false_rate"] is None
    found = report("verdict", path, "--rule=spread")["spread_false_rate"]
    assert found == pytest.approx(0.78, abs=0.03)
