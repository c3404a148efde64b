"""Guards and the gate, on constructed logs and results."""

import json
import math
import random
import shutil

import pytest
from made import score_table, write
from support import SAMPLES, refusal, report, stepdiff, warning_codes

RUNS = 4


def training(folder, steps=30, **arms):
    """An arm maps each logged name to a value, or to a function of the step and the run."""
    for arm, fields in {"control": {}, **arms}.items():
        for run in range(RUNS):
            luck, lines = random.Random(f"{arm}{run}"), []
            usual = {"step_time_s": 1.0 if arm == "control" else 0.9, "loss": falling}
            for step in range(1, fields.get("steps", steps) + 1):
                row = {
                    k: v(step, run) if callable(v) else v for k, v in {**usual, **fields}.items()
                }
                row["step_time_s"] *= luck.gauss(1, 0.002)
                row.pop("steps", None)
                lines.append(json.dumps({"step": step, **row}) + "\n")
            write(folder / arm / f"{run}.jsonl", "".join(lines))
    return folder


def falling(step, run):
    return 9 / step**0.3 * (1 + 0.0005 * run)


def serving(folder, **arms):
    for arm, changes in {"control": {}, **arms}.items():
        for run in range(RUNS):
            luck = random.Random(f"{arm}{run}")
            work = {"completed": 2000, "prompt": 1000, "answer": 200, "p99": 300, **changes}
            result = {
                "model_id": changes.get("model", "large"),
                "max_concurrency": 8,
                "completed": work["completed"],
                "total_input_tokens": work["completed"] * work["prompt"],
                "total_output_tokens": round(
                    work["completed"] * work["answer"] * luck.gauss(1, 0.005)
                ),
                "output_throughput": (5000 if arm == "control" else 5500) * luck.gauss(1, 0.002),
                "median_ttft_ms": 100 * luck.gauss(1, 0.001),
                "p99_ttft_ms": work["p99"] * luck.gauss(1, 0.03),
            }
            write(folder / arm / f"{run}.json", json.dumps(result))
    return folder


def overall(*arguments, **options):
    verdict = report("verdict", *arguments, **options)
    [arm] = verdict["overall"]
    arm["tripped"] = [guard["metric"] for guard in arm["guards"] if guard["tripped"]]
    arm["warnings"] = warning_codes(verdict)
    return arm


def test_a_healthy_arm_trips_nothing_and_is_told_the_threshold(tmp_path):
    arm = overall(training(tmp_path, new={}), "--gate")
    assert (arm["verdict"], arm["tripped"], arm["warnings"]) == ("better", [], set())
    [loss] = [guard for guard in arm["guards"] if guard["metric"] == "loss"]
    assert (loss["change_pct"], loss["threshold_pct"]) == (pytest.approx(0, abs=1e-9), 0.5)
    later_half = [math.log(falling(step, run)) for step in range(16, 31) for run in range(RUNS)]
    assert loss["value"] == pytest.approx(math.exp(sum(later_half) / len(later_half)), rel=1e-5)
    assert "0.50%" in stepdiff("verdict", tmp_path).stdout


@pytest.mark.parametrize(("bad", "at"), [(math.nan, 30), (math.inf, 20), (math.nan, 1)])
def test_one_loss_that_is_not_finite_makes_the_arm_invalid(tmp_path, bad, at):
    new = {"loss": lambda step, run: bad if (step, run) == (at, 2) else falling(step, run)}
    for options in ([], ["--guard", "loss=50%"]):
        arm = overall(training(tmp_path, new=new), *options)
        assert (arm["verdict"], arm["tripped"]) == ("invalid", ["loss"])
        assert "2.jsonl" in arm["reason"]


def test_a_control_with_a_nan_is_named_instead(tmp_path):
    runs = training(tmp_path, control={"loss": math.nan}, new={"loss": math.nan})
    arm = overall(runs, "--gate", status=1)
    assert arm["verdict"] == "better"
    assert "control-not-finite" in arm["warnings"]


@pytest.mark.parametrize("factor", [1.02, 0.98])
def test_a_loss_that_differs_keeps_the_result_and_fails_the_gate(tmp_path, factor):
    runs = training(tmp_path, new={"loss": lambda step, run: factor * falling(step, run)})
    arm = overall(runs, "--gate", status=1)
    assert (arm["verdict"], arm["tripped"]) == ("better", ["loss"])
    assert "loss-differs" in arm["warnings"]
    assert stepdiff("verdict", runs).stdout.startswith("new: BETTER, but its loss differs.")
    assert overall(runs, "--gate", "--guard", "loss=3%")["warnings"] == set()
    strict = overall(runs, "--guard", "LOSS = 0,5 %")
    assert strict["verdict"] == ("invalid" if factor > 1 else "better")


def test_the_loss_is_compared_on_the_same_steps_or_the_same_data(tmp_path):
    longer = overall(training(tmp_path / "longer", new={"steps": 9000}))
    assert longer["tripped"] == []
    double = {"global_batch_size": 128, "loss": lambda step, run: falling(2 * step, run)}
    runs = training(tmp_path / "double", 60, control={"global_batch_size": 64}, new=double)
    arm = overall(runs)
    assert (arm["tripped"], arm["warnings"]) == ([], {"more-work"})
    assert any(guard["threshold_pct"] == 0.5 for guard in arm["guards"])


def test_a_short_or_a_negative_loss_is_only_described(tmp_path):
    short = training(tmp_path / "short", 9, new={"loss": 20})
    negative = training(tmp_path / "negative", control={"loss": -0.1}, new={"loss": -0.2})
    for runs in (short, negative):
        [loss] = [guard for guard in overall(runs)["guards"] if guard["metric"] == "loss"]
        assert (loss["tripped"], loss["threshold_pct"]) == (False, None)
    assert overall(training(tmp_path / "ten", 10, new={"loss": 20}))["tripped"] == ["loss"]


def test_a_loss_that_collapses_to_zero_differs_but_one_empty_batch_does_not(tmp_path):
    assert overall(training(tmp_path / "zero", new={"loss": 0}))["tripped"] == ["loss"]
    once = {"loss": lambda step, run: 0 if step == 22 else falling(step, run)}
    assert overall(training(tmp_path / "once", new=once))["tripped"] == []


def test_a_smaller_batch_is_invalid_unless_a_rate_is_scored(tmp_path):
    def logged(batch, seconds):
        rate = lambda step, run: batch / seconds * (1 + 0.001 * run + 1e-5 * step)  # noqa: E731
        return {"global_batch_size": batch, "step_time_s": seconds, "samples_per_sec": rate}

    runs = training(tmp_path, control=logged(64, 1.0), new=logged(32, 0.6))
    arm = overall(runs)
    assert arm["verdict"] == "invalid"
    assert "--metric 'samples_per_sec'" in arm["reason"]
    assert overall(runs, "--metric", "samples_per_sec")["verdict"] == "worse"


@pytest.mark.parametrize(("every", "verdict"), [(1, "invalid"), (10, "invalid"), (150, "better")])
def test_skipped_optimizer_steps(tmp_path, every, verdict):
    name = "number of skipped iterations"
    new = {name: lambda step, run: int(step % every == 0)}
    runs = training(tmp_path, 200, control={name: lambda step, run: int(step < 4)}, new=new)
    assert overall(runs)["verdict"] == verdict


@pytest.mark.parametrize(
    ("work", "tripped"),
    [
        ({}, []),
        ({"answer": 193, "prompt": 960}, []),
        ({"answer": 185}, ["mean_output_tokens"]),
        ({"prompt": 940}, ["mean_input_tokens"]),
        ({"completed": 1990}, ["completed"]),
    ],
)
def test_a_server_that_does_less_work_is_invalid(tmp_path, work, tripped):
    arm = overall(serving(tmp_path, new=work))
    assert (arm["verdict"], arm["tripped"]) == ("invalid" if tripped else "better", tripped)


def test_a_guard_on_a_tail(tmp_path):
    runs = serving(tmp_path, new={"p99": 450})
    arm = overall(runs, "--guard", "p99_ttft_ms=10%")
    assert (arm["verdict"], arm["tripped"]) == ("invalid", ["p99_ttft_ms"])
    [guard] = [guard for guard in arm["guards"] if guard["tripped"]]
    assert guard["change_pct"] == pytest.approx(50, abs=8)
    assert overall(runs, "--guard", "p99_ttft_ms=70%", "--gate")["verdict"] == "better"
    assert "p99_ttft_ms" in refusal("verdict", runs, "--guard", "p99=10%")


def test_a_guard_within_noise_or_without_a_value_only_doubts(tmp_path):
    noisy = {"grad_norm": lambda step, run: [1, 1, 1, 3][run]}
    for name, new, code in (("noisy", noisy, "guard-undecided"), ("none", {}, "guard-unchecked")):
        runs = training(tmp_path / name, control={"grad_norm": 1}, new=new)
        arm = overall(runs, "--guard", "grad_norm=10%", "--gate", status=1)
        assert (arm["verdict"], arm["tripped"]) == ("better", [])
        assert code in arm["warnings"]


def table(tmp_path, header, control, new):
    rows = [("control", f"{1 + i / 1000:.4f}", *control) for i in range(RUNS)]
    rows += [("new", f"{0.9 + i / 1000:.4f}", *new) for i in range(RUNS)]
    return score_table(tmp_path / "t.csv", rows, f"arm,step_s,{header}")


@pytest.mark.parametrize(
    ("guards", "verdict"),
    [
        (["peak_hbm=2GiB"], "invalid"),
        (["peak_hbm=8 GiB"], "better"),
        (["peak_hbm=5%"], "invalid"),
        (["peak_hbm=20%"], "better"),
        (["peak_hbm=20%", "errors=0%"], "invalid"),
        (["peak_hbm=1%", "peak_hbm=20%"], "better"),
    ],
)
def test_guards_on_the_columns_of_a_table(tmp_path, guards, verdict):
    scores = table(tmp_path, "peak_gib,errors", (60, 0), (66, 3))
    assert overall(scores, *(f"--guard={guard}" for guard in guards))["verdict"] == verdict


def test_a_table_s_loss_and_batch_are_guarded_by_default(tmp_path):
    header = "loss,batch_size"
    assert overall(table(tmp_path, header, (2.5, 64), (2.5, 64)), "--gate")["tripped"] == []
    assert overall(table(tmp_path, header, (2.5, 64), ("NaN", 64)))["verdict"] == "invalid"
    assert overall(table(tmp_path, header, (2.5, 64), (2.5, 32)))["verdict"] == "invalid"
    assert "loss-differs" in overall(table(tmp_path, header, (2.5, 64), (2.7, 64)))["warnings"]


@pytest.mark.parametrize(
    ("guard", "cause"),
    [
        ("loss", "METRIC=LIMIT"),
        ("=1%", "METRIC=LIMIT"),
        ("loss=1", "not a limit"),
        ("loss=-1%", "not a limit"),
        ("loss=2GiB", "in percent"),
        ("peak_hbm=1%", "no metric named"),
    ],
)
def test_a_guard_that_cannot_work_is_refused(tmp_path, guard, cause):
    assert cause in refusal("verdict", table(tmp_path, "loss", [2], [2]), "--guard", guard)


def test_better_by_the_median_but_worse_by_the_mean(tmp_path):
    new = {"step_time_s": lambda step, run: 2.0 if step % 5 == 0 else 0.97}
    runs = training(tmp_path, 45, new=new)
    arm = overall(runs, "--gate", status=1)
    assert (arm["verdict"], arm["tripped"]) == ("inconclusive", ["mean"])
    assert "-2.9" in arm["reason"] or "-3.0" in arm["reason"]
    assert "+17." in arm["reason"]
    results = {
        score: overall(runs, "--score", score)["verdict"] for score in ("mean", "p90", "p99")
    }
    assert results == {"mean": "worse", "p90": "worse", "p99": "worse"}
    by_tail = report("verdict", runs, "--score", "p90")
    assert (by_tail["scored_by"], "thin-tail" in warning_codes(by_tail)) == ("p90", True)


def test_the_same_by_the_median_but_worse_by_the_mean_fails_the_gate(tmp_path):
    new = {"step_time_s": lambda step, run: 2.0 if step % 5 == 0 else 1.0}
    arm = overall(training(tmp_path, 45, new=new), "--gate", status=1)
    assert (arm["verdict"], arm["tripped"]) == ("same", ["mean"])


def test_one_chance_stall_does_not_spoil_a_win(tmp_path):
    new = {"step_time_s": lambda step, run: 30 if (step, run) == (20, 1) else 0.9}
    assert overall(training(tmp_path, new=new), "--gate")["verdict"] == "better"


@pytest.mark.parametrize(
    ("control_lost", "lost", "verdict"),
    [(0, 3, "better"), (0, 4, "failed"), (3, 4, "failed"), (4, 4, "better")],
)
def test_an_arm_that_lost_half_its_runs_has_failed(tmp_path, control_lost, lost, verdict):
    rows = [("control", "failed" if i < control_lost else 1 + i / 1000) for i in range(8)]
    rows += [("new", "failed" if i < lost else 0.9 + i / 1000) for i in range(8)]
    scores = score_table(tmp_path / "t.csv", rows, "arm,step_s")
    arm = overall(scores, "--fail-on", "failed", status=int(verdict == "failed"))
    assert arm["verdict"] == verdict


@pytest.mark.parametrize("higher_is_better", [False, True])
@pytest.mark.parametrize(
    ("loss_pct", "noise", "verdict", "status"),
    [
        (-5, 0.001, "better", 0),
        (0, 0.001, "same", 0),
        (0.4, 0.0003, "worse", 0),
        (1.5, 0.001, "worse", 1),
        (0, 0.02, "inconclusive", 1),
        (-1.5, 0.01, "inconclusive", 0),
    ],
)
def test_the_gate(tmp_path, higher_is_better, loss_pct, noise, verdict, status):
    factor = 1 + loss_pct / 100 * (-1 if higher_is_better else 1)
    rows = [
        (arm, f"{level * (1 + noise * z):.7f}")
        for arm, level in (("control", 1), ("new", factor))
        for z in (-1.5, -0.5, 0, 0.5, 1.5)
    ]
    header = "arm,tokens_per_sec" if higher_is_better else "arm,step_s"
    scores = score_table(tmp_path / "t.csv", rows, header)
    arm = overall(scores, "--metric", header[4:], "--gate", status=status)
    assert (arm["verdict"], arm["passes_gate"]) == (verdict, not status)
    assert ("gate-failed" in arm["warnings"]) == bool(status)


def test_the_gate_names_each_arm_that_fails_it(tmp_path):
    rows = [(arm, 1 + i / 10000) for arm in ("control", "fine") for i in range(5)]
    scores = score_table(tmp_path / "t.csv", [*rows, ("dead", "failed")], "arm,step_s")
    complaint = stepdiff("verdict", scores, "--gate", status=1).stderr
    assert "dead does not pass" in complaint
    assert "fine" not in complaint


def test_another_model_and_a_thin_tail_are_warned_of(tmp_path):
    assert overall(serving(tmp_path, new={"model": "small"}))["warnings"] == {"different-models"}
    for requests, codes in ((999, {"thin-tail"}), (1000, set())):
        runs = serving(tmp_path, control={"completed": requests}, new={"completed": requests})
        assert overall(runs, "--guard", "p99_ttft_ms=50%")["warnings"] == codes


@pytest.mark.parametrize(
    ("launched", "complaint"),
    [
        ({}, None),
        ({"NCCL_BUFFSIZE": "8388608"}, "saw no value"),
        ({"NCCL_SOCKET_IFNAME": "eth0"}, "saw lo"),
        ({"MY_OWN_SWITCH": "1"}, None),
    ],
)
def test_a_setting_that_the_recording_lacks_did_not_reach_the_job(tmp_path, launched, complaint):
    for number in range(1, 7):
        run = tmp_path / ("new" if number % 2 else "control") / str(number)
        shutil.copytree(SAMPLES / "runs/control" / str(number), run)
        manifest = json.loads((run / "run.json").read_text())
        manifest["settings"].update(launched if number % 2 else {})
        (run / "run.json").write_text(json.dumps(manifest))
    arm = overall(tmp_path)
    assert (arm["verdict"] == "not_engaged") == bool(complaint)
    assert not complaint or complaint in arm["reason"]


@pytest.mark.parametrize(
    ("fields", "options", "word"),
    [
        ({"duration": 60.4, "failed": 0}, [], "worse"),
        ({"duration": 60.4, "failed": 200}, [], "invalid"),
        ({"duration": 60.4}, [], "invalid"),
        ({"duration": 54, "failed": 0}, [], "invalid"),
        ({"duration": 60.4, "failed": 0}, ["--metric=median_ttft_ms"], "invalid"),
    ],
)
def test_fewer_requests_in_the_same_time_are_a_lower_throughput(tmp_path, fields, options, word):
    for run in range(3):
        control = {"completed": 2000 + run, "duration": 60.1, "failed": 0}
        for arm, load in (("control", control), ("new", {"completed": 1800 + run, **fields})):
            rate = 200 * load["completed"] / load["duration"]
            result = {**load, "output_throughput": rate, "median_ttft_ms": 100.1 + run}
            result |= {
                f"total_{kind}_tokens": 200 * load["completed"] for kind in ("input", "output")
            }
            write(tmp_path / arm / f"{run}.json", json.dumps(result))
    assert report("verdict", tmp_path, *options)["overall"][0]["verdict"] == word


def test_aiperf_limited_by_time_is_judged_by_its_throughput(tmp_path):
    for run in range(3):
        for arm, requests in (("control", 2000 + run), ("new", 1800 + run)):
            result = {
                "request_count": {"unit": "requests", "avg": requests},
                "benchmark_duration": {"unit": "sec", "avg": 60.2},
                "request_throughput": {"unit": "requests/sec", "avg": requests / 60.2},
                "request_latency": {"unit": "ms", "avg": 900.5, "p50": 880.1},
                "output_token_throughput": {"unit": "tokens/sec", "avg": 200 * requests / 60.2},
            }
            write(tmp_path / arm / f"{run}.json", json.dumps(result))
    assert report("verdict", tmp_path)["overall"][0]["verdict"] == "worse"
