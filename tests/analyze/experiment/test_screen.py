"""Screens, grids, plans and reruns, in whole sweeps of a script whose step time is constructed."""

import collections
import json

import pytest
from made import arms_of, score_table, words_of, write
from support import refusal, report, stepdiff, warning_codes

# A step takes 100 ms, plus the microseconds in S0 to S10 and MODE, plus up to 0.2% of luck.
JOB = """
echo $STEPDIFF_ARM >> started
eval "$FAULT"
luck=$(( $(echo $STEPDIFF_WAVE $STEPDIFF_ARM | cksum | cut -d' ' -f1) % 200 ))
us=$(( 100000 + luck + S0 + S1 + S2 + S3 + S4 + S5 + S6 + S7 + S8 + S9 + S10 + MODE ))
for step in 1 2 3 4; do echo "{\\"step\\": $step, \\"step_time_us\\": $us.$step}"; done
"""
EFFECTS = [-3000, -2000, 3000, *[0] * 8]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line, fault=":"):
    options = ["-o", "s", "--no-trace", "--seed=1", f"--env=FAULT={fault}", *line.split()]
    return ["sweep", *options, "--format=json", "--", "sh", "-c", JOB]


def sweep(line, fault=":", status=0):
    return json.loads(stepdiff(*command(line, fault), status=status).stdout)


def settings(effects=EFFECTS):
    return " ".join(f"--arm s{number} S{number}={us}" for number, us in enumerate(effects))


def started():
    with open("started") as file:
        return collections.Counter(file.read().split())


def screen_of(verdict):
    return {setting["name"]: setting for setting in verdict["screen"]}


def test_eleven_settings_take_sixteen_runs_and_a_confirmation(tmp_path):
    assert sweep(f"{settings()} --screen --dry-run")["plan"]["runs"] == 24
    verdict = sweep(f"{settings()} --screen")
    assert started().total() == 24
    waves = json.loads((tmp_path / "s/sweep.json").read_text())["waves"]
    assert [len(wave["order"]) for wave in waves] == [4] * 4 + [2] * 4
    effects = [setting["effect_pct"] for setting in verdict["screen"]]
    assert effects == pytest.approx([us / 1000 for us in EFFECTS], abs=0.15)
    assert [setting["kept"] for setting in verdict["screen"][:3]] == [True, True, False]
    [arm] = verdict["arms"]
    assert (arm["name"], arm["verdict"], arm["control_runs"]) == ("stacked", "better", 4)
    assert arm["change_pct"] == pytest.approx(-5, abs=0.2)
    assert report("verdict", "s") == verdict == sweep(f"{settings()} --screen")
    assert started().total() == 24


def test_a_screen_of_a_rate_keeps_what_raises_it():
    verdict = sweep(f"{settings()} --screen --higher-is-better")
    assert [setting["kept"] for setting in verdict["screen"][:3]] == [False, False, True]
    assert screen_of(verdict)["s2"]["effect_pct"] == pytest.approx(3, abs=0.15)


def test_a_setting_that_crashes_is_named_and_the_rest_are_screened():
    verdict = sweep(f"{settings()} --screen", fault='[ -z "$S5" ] || exit 3')
    screen = screen_of(verdict)
    assert [name for name in screen if screen[name]["crashed"]] == ["s5"]
    assert (screen["s5"]["effect_pct"], screen["s5"]["kept"]) == (None, False)
    assert screen["s0"]["kept"] and screen["s1"]["kept"]
    assert "screen-crashed" in warning_codes(verdict)
    assert words_of(verdict) == {"stacked": "better"}
    assert started().total() <= 24 + 6


def test_settings_that_crash_together_are_never_stacked_together():
    verdict = sweep(f"{settings()} --screen", fault='[ -z "$S0" ] || [ -z "$S1" ] || exit 3')
    screen = screen_of(verdict)
    assert (screen["s0"]["kept"], screen["s1"]["kept"]) == (True, False)
    assert "with s0" in screen["s1"]["note"]
    assert screen["s1"]["effect_pct"] == pytest.approx(-2, abs=0.3)
    assert words_of(verdict) == {"stacked": "better"}


def test_a_run_that_crashes_by_chance_is_repeated():
    verdict = sweep(f"{settings()} --screen", fault="[ $STEPDIFF_ARM != screen-7 ] || exit 3")
    assert not any(setting["crashed"] for setting in verdict["screen"])
    assert started()["screen-7-again"] == 1


def test_of_values_that_exclude_each_other_the_best_is_stacked():
    verdict = sweep("--grid MODE=-1000,-4000,2000 --arm s0 S0=-2000 --screen")
    screen = screen_of(verdict)
    effects = {name: round(setting["effect_pct"]) for name, setting in screen.items()}
    assert effects == {"s0": -2, "MODE--1000": -1, "MODE--4000": -4, "MODE-2000": 2}
    assert [name for name in screen if screen[name]["kept"]] == ["s0", "MODE--4000"]
    assert screen["MODE--1000"]["note"] == "it excludes MODE--4000, MODE-2000"
    assert verdict["arms"][0]["change_pct"] == pytest.approx(-6, abs=0.2)


def test_a_screen_may_keep_nothing(tmp_path):
    verdict = sweep(f"{settings([2000, 3000])} --screen")
    assert verdict["arms"] == [] and not any(setting["kept"] for setting in verdict["screen"])
    assert "NOTHING KEPT" in (tmp_path / "s/report.md").read_text()
    assert "kept no setting" in refusal("verdict", "s")
    sweep(f"{settings([2000, 3000])} --screen --gate", status=1)
    assert started().total() == 16


def test_a_broken_job_ends_the_screen_and_a_mended_one_resumes_it(tmp_path):
    line, fault = f"{settings()} --screen", "[ -e mended ] || exit 3"
    assert (
        "even with none of the settings applied" in stepdiff(*command(line, fault), status=2).stderr
    )
    assert started().total() == 5
    assert "cannot change" in refusal(*command(f"{settings(EFFECTS[:5])} --screen", fault))
    assert "begun with --screen" in refusal(*command(settings(), fault))
    write(tmp_path / "mended", "")
    verdict = sweep(line, fault)
    assert words_of(verdict) == {"stacked": "better"}
    assert not any(setting["crashed"] for setting in verdict["screen"])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("--arm a S0=1 --screen", "2 to 24 settings"),
        ("--arm a S0=1 --wave 1 --arm b S1=1 --screen", "cannot have --wave"),
        ("--arm a S0=1 --arm stacked S1=1 --screen", "needs the name"),
        ("--grid MODE", "a variable and its values"),
        ("--grid MODE=1,,2", "empty value"),
        ("--grid MODE=1,1", "a value twice"),
        ("--grid MODE=1 --grid MODE=2", "two grids"),
        (" ".join(f"--grid S{number}=1,2,3" for number in range(30)), "at most 200 arms"),
    ],
)
def test_plans_that_make_no_sense_are_refused(line, cause):
    assert cause in refusal(*command(line))


def test_grids_multiply(tmp_path):
    write(tmp_path / "p.plan", "[sweep]\ngrid = S0=0, 4000\ngrid = S1=0,-2000\nwaves = 2\n")
    changes = {
        name: round(arm["change_pct"]) for name, arm in arms_of(sweep("--plan p.plan")).items()
    }
    assert changes == {
        "S0-0+S1-0": 0,
        "S0-0+S1--2000": -2,
        "S0-4000+S1-0": 4,
        "S0-4000+S1--2000": 2,
    }


def test_a_grid_of_paths_or_secrets_gets_plain_names():
    done = stepdiff(*command("--grid DATA=/a/b,/a/c --grid HF_TOKEN=hunter2 --dry-run"))
    assert [arm["name"] for arm in json.loads(done.stdout)["arms"]] == ["grid-1", "grid-2"]
    assert "hunter2" not in done.stdout + done.stderr


def lone_arms(first=0):
    effects = [first] + [0] * 11
    return " ".join(f"--arm a{n} S0={us} --wave {n // 3 + 1}" for n, us in enumerate(effects))


def test_a_dry_run_says_what_a_design_can_detect(tmp_path):
    plan = sweep(f"{lone_arms()} -n")["plan"]
    assert (plan["runs"], plan["detectable_pct"]) == (16, None)
    assert plan["detectable_deviations"] * 0.6 == pytest.approx(6.49, abs=0.02)
    weak = sweep(f"{lone_arms()} -n --noise 0.6")
    assert "weak-design" in warning_codes(weak)
    assert 3.5 < weak["plan"]["detectable_pct"] < 4.5
    better = weak["plan"]["better_design"]
    assert better["screen_runs"] < better["runs"]
    for waves, is_enough in ((better["waves"], True), (better["waves"] - 1, False)):
        plan = sweep(f"{settings([0] * 12)} -n --noise 0.6 --waves {waves}")["plan"]
        assert plan["runs"] == 13 * waves
        assert (plan["detectable_pct"] <= 2) == (plan["better_design"] is None) == is_enough
    assert not (tmp_path / "s").exists()


def test_a_sweep_keeps_what_it_learned_from_a_history(tmp_path):
    history = score_table(tmp_path / "h.csv", [[100 + n % 3 / 10] for n in range(9)], "step_ms")
    verdict = sweep("--arm a S0=-3000 --waves 1 --history h.csv --steady")
    assert (words_of(verdict), verdict["prior"]["runs"]) == ({"a": "better"}, 9)
    history.unlink()
    assert report("verdict", "s") == verdict


@pytest.mark.parametrize(
    ("line", "fault", "word", "runs"),
    [
        (lone_arms(5000), ":", "worse", 2),
        (lone_arms(5000), "[ $STEPDIFF_WAVE = 1 ] || S0=0", "inconclusive", 2),
        (lone_arms(5000) + " --waves 4", ":", "worse", 1),
        (lone_arms(-5000), ":", "better", 1),
    ],
    ids=["real", "unlucky", "exact waves", "better"],
)
def test_a_lone_worse_is_rerun_before_it_is_believed(line, fault, word, runs):
    verdict = sweep(line, fault)
    assert (words_of(verdict)["a0"], started()["a0"]) == (word, runs)
    assert started().total() == 14 + 2 * runs
    assert report("verdict", "s") == verdict == sweep(line, fault)


def test_the_stack_of_pinned_arms_has_a_fixed_number_of_runs():
    line = f"{lone_arms(-5000)} --stack --noise 0.1"
    assert sweep(f"{line} -n")["plan"]["runs"] == 24
    verdict = sweep(line)
    assert (words_of(verdict)["stacked"], verdict["sequential"]) == ("better", False)
    assert (started()["stacked"], started().total()) == (4, 24)
