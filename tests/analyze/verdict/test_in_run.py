"""Tables of one run whose arms took turns."""

import itertools
import math
import os
import random
import statistics
import subprocess

import pytest
from support import BUILD, refusal, report, stepdiff, warning_codes

HEADER = "step,round,arm,duration_s"


def rows_of(effects, rounds=20, block=4, seed=1, order=None, noise=0.004, warm_up=3):
    """Rows of step, round, arm and seconds. An effect is in percent, or a function of the place."""
    rng = random.Random(seed)
    arms = ["control", *effects]
    rows = [[step, "", "control", 5.0] for step in range(warm_up)]
    for number in range(rounds):
        for arm in order(number, arms) if order else rng.sample(arms, len(arms)):
            for place in range(block):
                effect = effects.get(arm, 0)
                percent = effect(place) if callable(effect) else effect
                seconds = (1 + percent / 100) * math.exp(rng.gauss(0, noise))
                rows.append([len(rows), number, arm, round(seconds, 7)])
    return rows


def save(folder, rows, name="run.csv", header=HEADER):
    path = folder / name
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


def judge(folder, rows, *options, header=HEADER):
    return report("verdict", "--in-run", *options, save(folder, rows, header=header))


def first_arm(folder, rows, *options, **more):
    return judge(folder, rows, *options, **more)["arms"][0]


@pytest.mark.parametrize("seed", range(3))
def test_the_interval_is_that_of_all_sign_flips(tmp_path, seed):
    rounds = 9 + seed
    rows = rows_of({"a": -0.4}, rounds, seed=seed)
    scores = {
        key: statistics.median([row[3] for row in block][1:])
        for key, block in itertools.groupby(rows[3:], lambda row: (row[1], row[2]))
    }
    changes = [math.log(scores[n, "a"] / scores[n, "control"]) for n in range(rounds)]
    averages = sorted((a + b) / 2 for a, b in itertools.combinations_with_replacement(changes, 2))
    sums = [sum(signs) for signs in itertools.product(*((0, n + 1) for n in range(rounds)))]
    rank = sorted(sums)[int(0.025 * len(sums))]
    rarer = min(sum(value > 0 for value in averages), sum(value < 0 for value in averages))
    arm = first_arm(tmp_path, rows)
    wanted = [statistics.median(averages), averages[rank - 1], averages[-rank]]
    found = [arm["change_pct"], arm["ci_low_pct"], arm["ci_high_pct"]]
    assert found == pytest.approx([100 * math.expm1(value) for value in wanted], abs=1e-4)
    tail = sum(total <= rarer for total in sums) / len(sums)
    assert arm["p_value"] == pytest.approx(min(1, 2 * tail), rel=1e-3)
    assert arm["rounds"] == rounds


def test_each_arm_gets_its_verdict_however_long_the_run(tmp_path):
    for rounds in (20, 600):
        verdict = judge(tmp_path, rows_of({"fast": -2, "slow": 2, "equal": 0}, rounds, seed=2))
        found = {arm["name"]: arm["verdict"] for arm in verdict["arms"]}
        assert found == {"fast": "better", "slow": "worse", "equal": "same"}
        assert (verdict["scope"], verdict["warnings"]) == ("this-run", [])


def test_the_washout_hides_the_cost_of_switching(tmp_path):
    rows = rows_of({"a": lambda place: 10 * (place == 0)}, block=2)
    assert first_arm(tmp_path, rows)["verdict"] == "same"
    assert first_arm(tmp_path, rows, "--washout", 0)["verdict"] == "worse"
    assert "leaves no step" in refusal("verdict", "--in-run", "--washout", 2, tmp_path / "run.csv")
    assert first_arm(tmp_path, rows_of({"a": 3}, block=1), "--washout", 2)["verdict"] == "worse"


def test_only_whole_rounds_count(tmp_path):
    rows = rows_of({"a": -2})
    for cut in (1, 3, 4, 7):
        assert first_arm(tmp_path, rows[:-cut]) == first_arm(tmp_path, rows[:-8])
    assert first_arm(tmp_path, rows, "--skip", 4)["rounds"] == 19
    assert first_arm(tmp_path, rows, "--steps", "10-90")["rounds"] == 10


@pytest.mark.parametrize(("arms", "needed"), [("a", 6), ("abc", 7)])
def test_too_few_rounds_say_how_many_steps_are_needed(tmp_path, arms, needed):
    effects = dict.fromkeys(arms, -30)
    verdict = judge(tmp_path, rows_of(effects, needed - 1))
    arm, steps = verdict["arms"][0], 3 + needed * 4 * (len(arms) + 1)
    assert (arm["verdict"], arm["ci_low_pct"], arm["steps_needed"]) == ("inconclusive", None, steps)
    assert f"{steps} steps" in arm["reason"]
    assert warning_codes(verdict) == {"few-rounds"}
    assert first_arm(tmp_path, rows_of(effects, needed))["verdict"] == "better"


@pytest.mark.parametrize(
    "order",
    [
        lambda number, arms: arms,
        lambda number, arms: arms[:: (-1) ** number],
        lambda number, arms: arms[number % 3 :] + arms[: number % 3],
        lambda number, arms: arms[:: 1 if number < 15 else -1],
    ],
    ids=["ABAB", "ABBA", "rotation", "halves"],
)
def test_a_fixed_order_gives_no_claim(tmp_path, order):
    path = save(tmp_path, rows_of({"a": -5, "b": 0}, 30, order=order))
    verdict = report("verdict", "--in-run", path)
    assert {(arm["verdict"], arm["p_value"]) for arm in verdict["arms"]} == {("inconclusive", None)}
    assert warning_codes(verdict) == {"order-not-random"}
    stepdiff("verdict", "--in-run", "--gate", path, status=1)


def test_three_runs_speak_for_others_only_if_they_agree(tmp_path):
    def tables(*effects):
        return [
            save(tmp_path, rows_of({"a": effect}, seed=n), f"{n}.csv")
            for n, effect in enumerate(effects)
        ]

    def outcome(*paths):
        verdict = report("verdict", "--in-run", *paths)
        return verdict["scope"], verdict["arms"][0]["verdict"], verdict["arms"][0]["rounds"]

    assert outcome(*tables(-2, -2)) == ("this-run", "better", 40)
    assert outcome(*tables(-2, -2, -2)) == ("runs", "better", 60)
    assert outcome(*tables(-1, -6, -2)) == ("runs", "inconclusive", 60)
    copy = save(tmp_path, rows_of({"a": -1}, seed=0), "copy.csv")
    assert outcome(tmp_path / "0.csv", copy, tmp_path / "0.csv") == ("this-run", "better", 20)


def test_ranks_give_one_series_of_the_slowest(tmp_path):
    rows = rows_of({"a": 2})
    ranks = [[*row[:3], row[3] if row[0] % 2 == n else 0.5, n] for n in (0, 1) for row in rows]
    assert first_arm(tmp_path, ranks, header=HEADER + ",rank") == first_arm(tmp_path, rows)


def test_a_cost_that_falls_on_few_steps_shows_in_the_mean(tmp_path):
    rows = rows_of({"a": lambda place: 31 if place == 3 else -2})
    verdict = judge(tmp_path, rows)
    assert verdict["arms"][0]["verdict"] == "inconclusive"
    assert verdict["arms"][0]["mean_change_pct"] == pytest.approx(9, abs=0.3)
    assert warning_codes(verdict) == {"worse-by-mean"}
    assert first_arm(tmp_path, rows, "--score", "mean")["verdict"] == "worse"
    rates = [[*row[:3], 1000 / row[3]] for row in rows]
    by_rate = first_arm(tmp_path, rates, "--score=mean", header="step,round,arm,tokens_per_s")
    assert by_rate["verdict"] == "worse"
    assert by_rate["change_pct"] == pytest.approx(100 / 1.09 - 100, abs=0.3)


def test_coarse_steps_that_are_all_equal_are_not_called_the_same(tmp_path):
    rows = [[*row[:3], "0.3"] for row in rows_of({"a": 0})]
    assert first_arm(tmp_path, rows)["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    ("column", "value", "options", "verdict", "guards"),
    [
        ("batch_size", lambda row, rng: 32 - 4 * (row[2] == "a"), [], "invalid", ["batch_size"]),
        ("batch_size", lambda row, rng: rng.randint(8, 56), [], "better", []),
        ("loss", lambda row, rng: 9 - row[0] / 20, [], "better", []),
        ("loss", lambda row, rng: 3 + (row[2] == "a"), [], "better", ["loss"]),
        ("loss", lambda row, rng: "nan" if row[0] == 1 else 3, [], "invalid", []),
        ("watts", lambda row, rng: 9 + (row[2] == "a"), ["--guard=watts=5%"], "invalid", ["watts"]),
        ("watts", lambda row, rng: 9 + (row[2] == "a"), ["--guard=watts=20%"], "better", []),
    ],
)
def test_guards_go_round_by_round(tmp_path, column, value, options, verdict, guards):
    rng = random.Random(3)
    rows = [[*row, value(row, rng)] for row in rows_of({"a": -5})]
    [arm] = judge(tmp_path, rows, *options, header=f"{HEADER},{column}")["overall"]
    assert arm["verdict"] == verdict
    assert [guard["metric"] for guard in arm["guards"] if guard["tripped"]] == guards
    assert arm["passes_gate"] == (verdict == "better" and not guards)
    assert all(guard["tripped"] for guard in arm["guards"] if guard["metric"] == "loss")


def test_a_table_as_a_spreadsheet_saves_it(tmp_path):
    rows = rows_of({"a": -2})
    lines = [
        f"{arm.upper() if step > 50 else arm};{seconds * 1000:.4f};{number};{step}".replace(
            ".", ","
        )
        for step, number, arm, seconds in rows
    ]
    path = tmp_path / "saved.csv"
    path.write_text("\r\n".join(["\ufeffMy test", "Arm;Duration (ms);Round;Step", *lines, ";;;"]))
    found, wanted = report("verdict", "--in-run", path)["arms"][0], first_arm(tmp_path, rows)
    for key in "rounds", "score", "change_pct", "ci_low_pct":
        assert found[key] == pytest.approx(wanted[key])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "the file is empty"),
        (HEADER, "has no rows"),
        ("step,arm,duration_s\n0,a,1", "no column 'round'"),
        ("step,round,arm,x,y\n0,0,a,1,2", "name the scores with --metric"),
        ("step,round,arm,x\n0,0,control,1\n1,0,a,1", "whether a higher 'x' is better"),
        (HEADER + "\n0,,a,1", "all of them are warm-up"),
        (HEADER + "\n0,first,a,1", "line 2: 'first' in column round"),
        (HEADER + "\n0,0,a,-1", "line 2: '-1' in column duration_s"),
        (HEADER + "\n0,0,,1", "line 2: the row names no arm"),
        (HEADER + "\n0,0,a,1\n0,0,control,1", "line 3: step 0 is also on line 2"),
        (HEADER + ",rank\n0,0,a,1,0\n0,0,control,1,1", "all ranks must follow one schedule"),
        (HEADER + "\n0,1,a,1\n1,0,control,1", "the rounds must follow each other"),
        (HEADER + "\n0,0,a,1\n1,0,b,1", "no arm is named control"),
        (HEADER + "\n0,0,control,1", "no arm to compare"),
    ],
)
def test_a_bad_table_gets_one_error(tmp_path, text, cause):
    path = tmp_path / "bad.csv"
    path.write_text(text)
    line = refusal("verdict", "--in-run", path)
    assert str(path) in line
    assert cause in line


def test_options_that_would_mislead_are_refused(tmp_path):
    path = save(tmp_path, rows_of({"a": 0}))
    assert "give --in-run" in refusal("verdict", path)
    for option in "--noise=1", "--sequential", "--guard=loss=1%", "--guard=peak_hbm=1GiB":
        assert option.split("=")[0] in refusal("verdict", "--in-run", option, path)


def test_false_claims_are_rare_and_half_a_percent_is_found():
    experiments = "10" if os.environ.get("SANITIZE") else "150"
    command = [BUILD / "tests/calibrate/in_run/in_run", experiments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
