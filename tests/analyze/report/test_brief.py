"""--brief has at most 15 lines, and leaves out no warning."""

import random

import pytest
from made import score_table, step_log, write
from support import SAMPLES, refusal, report, stepdiff

RUNS = SAMPLES / "runs"


def brief(*arguments, form="text", status=0):
    done = stepdiff(*arguments, "--brief", "--format", form, status=status)
    assert 0 < len(done.stdout.splitlines()) <= 15
    assert form == "md" or max(map(len, done.stdout.splitlines())) <= 100
    assert "warning" not in done.stderr
    return " ".join(done.stdout.replace("\\", "").split())


@pytest.mark.parametrize("form", ["text", "md"])
@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["summary", RUNS / "zero/1"], "step time is 2.916 ms"),
        (["diff", RUNS / "control/1", RUNS / "zero/1"], "cannot tell a change from noise"),
        (["verdict", RUNS, "--expect=all_gather=copy-engine"], "fallback: NOT ENGAGED"),
        (["verdict", SAMPLES / "scenarios/transport"], "tuned: MIXED"),
        (["verdict", SAMPLES / "scenarios/waves.csv", "--rule=spread"], "% of the time"),
        (["verdict", "--in-run", SAMPLES / "protocols.csv"], "its own nodes"),
        (["trend", SAMPLES / "scenarios/nightly.csv"], "CHANGED at 2025-03-20"),
    ],
)
def test_each_command_keeps_its_answer_and_what_limits_it(arguments, words, form):
    assert words in brief(*arguments, form=form)


def troubled_runs(folder, arms):
    """Runs that fail, repeat, stall, restart and end early, so that they give many warnings."""
    for number in range(arms + 1):
        arm = folder / (f"arm-{number}-{'with-a-long-name-' * 3}" if number else "control")
        score = 1 + number % 5 / 20
        step_log(arm / "1.csv", score, extra=f"20,{9 * score}\n21,{score}\n")
        step_log(arm / "2.csv", score, extra="20,nan\n21,-1\n")
        write(arm / "3.csv", step_log(arm / "4.csv", score, steps=7).read_text())
        write(arm / "5.log", "RuntimeError: CUDA out of memory\n")
    return folder


@pytest.mark.parametrize("arms", [1, 3, 30])
def test_no_warning_is_left_out(tmp_path, arms):
    arguments = "verdict", troubled_runs(tmp_path, arms), "--gate"
    firsts = {w["code"]: w["message"] for w in report(*arguments, status=1)["warnings"][::-1]}
    assert len(firsts) >= 6
    for form in "text", "md":
        text = "".join(brief(*arguments, form=form, status=1).split())
        for code, message in firsts.items():
            assert code in text or "".join(message.split())[-15:] in text, code


def test_of_many_arms_those_that_stand_out_are_named(tmp_path):
    luck = random.Random(1)
    scores = {"control": 1, **{f"idle{n}": 1 for n in range(200)}, "gain": 0.9, "slow": 1.1}
    rows = [(arm, luck.gauss(score, 0.001)) for arm, score in scores.items() for _ in range(4)]
    table = score_table(tmp_path / "t.csv", [*rows, ("broken", "failed")], "arm,step_s")
    text = brief("verdict", table)
    assert text.startswith("1 of 203 arms is BETTER: gain.")
    assert "Worse: slow. Failed: broken." in text and "slower" in text and "more)" in text


def test_doctor_names_every_kind_of_finding(tmp_path):
    lines = [f"NCCL_NO_SUCH_{n}=1" for n in range(30)] + ["NCCL_IB_RETRY_CNT=7"]
    arguments = "doctor", "--env", write(tmp_path / "job.env", "\n".join(lines))
    codes = {finding["code"] for finding in report(*arguments, status=None)["findings"]}
    text = stepdiff(*arguments, "--brief", status=None).stdout
    assert len(codes) > 1 and len(text.splitlines()) <= 15 and all(code in text for code in codes)


def test_a_dry_run_is_brief_too(tmp_path):
    arms = [word for n in range(30) for word in ("--arm", f"a{n}", f"X={n}")]
    done = stepdiff("sweep", "-o", tmp_path, "--dry-run", "--brief", *arms, "--", "true")
    assert done.stdout.startswith("This sweep takes") and len(done.stdout.splitlines()) <= 15


@pytest.mark.parametrize("form", ["json", "html", "csv"])
def test_other_formats_have_no_brief(form):
    assert "text or Markdown" in refusal("summary", RUNS / "zero/1", "--brief", "--format", form)
