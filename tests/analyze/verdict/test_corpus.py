"""Real runs, and the published scenarios."""

import random
import subprocess

import pytest
from made import arms_of, words_of
from support import BUILD, report, stepdiff, warning_codes


@pytest.mark.parametrize(
    "folder",
    [
        "corpus/logs/aa/mlperf_llama31_8b_72xgb200",
        "corpus/logs/aa/torchtitan_qwen3_14b_8xb200",
        "corpus/logs/ab/nanogpt_fp8_down/baseline",
        "captures/repeats/control",
    ],
)
def test_random_splits_of_identical_runs_seldom_differ(shared, folder):
    luck, runs, claims, splits = random.Random(5), sorted((shared / folder).iterdir()), 0, 100
    for _ in range(splits):
        chosen = luck.sample(runs, luck.randint(3, min(len(runs), 12)))
        cut = luck.randint(2, len(chosen) - 1)
        verdict = report("verdict", "--arm", "a", *chosen[:cut], "--arm", "b", *chosen[cut:])
        claims += verdict["arms"][0]["verdict"] in ("better", "worse")
    assert claims <= splits / 10


@pytest.mark.parametrize(
    "folder", ["corpus/logs/aa/torchtitan_qwen3_14b_8xb200", "captures/repeats/control"]
)
def test_real_repeats_seldom_show_a_gain_in_any_small_design(shared, folder):
    trend = report("trend", shared / folder)
    scores = [
        str(run["score"] ** (-1 if trend["higher_is_better"] else 1)) for run in trend["runs"]
    ]
    command = [BUILD / "tests/calibrate/fewer/fewer", "500", *scores]
    rows = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    gains = [float(row.split("|")[3].strip(" %")) for row in rows[:-1]]
    assert len(gains) >= 10 and max(gains) <= 7


def test_known_noise_decides_the_published_waves(shared):
    table = shared / "scenarios/sweep-waves-1-2.csv"
    words = words_of(report("verdict", table, "--noise=0.6", "--steady"))
    assert [words[arm] for arm in ("shard-small", "nvls", "simple")] == [
        "better",
        *["inconclusive"] * 2,
    ]


def test_torchtitan_settings(shared):
    logs = shared / "corpus" / "logs"
    arguments = ["--arm", "control", *(logs / "aa/torchtitan_qwen3_14b_8xb200").iterdir()]
    for path in (logs / "ab/torchtitan_nccl_env").iterdir():
        arguments += ["--arm", path.name.rpartition("_run")[0], path]
    words = words_of(report("verdict", *arguments))
    assert (words["proto_ll"], words["p2p_disable"]) == ("worse", "worse")
    assert words["ib_disable_failed"] == "failed"
    assert {words["no_cta_policy_zero"], words["algo_ring"]} <= {"same", "inconclusive"}


@pytest.mark.parametrize(
    ("folder", "word", "change"),
    [("corpus/logs/ab/nanogpt_fp8_down", "better", -1.3), ("captures/repeats", "worse", 7.2)],
)
def test_real_differences(shared, folder, word, change):
    [arm] = report("verdict", shared / folder)["arms"]
    assert (arm["verdict"], arm["change_pct"]) == (word, pytest.approx(change, abs=0.1))


def test_the_reference_run(shared):
    steps = report("summary", shared / "scenarios/sweep-reference-run.jsonl")["steps"]
    found = [steps[name] for name in ("count", "median", "mad", "min", "max", "stdev", "median_se")]
    assert found == pytest.approx([15, 18.086, 0.077, 17.936, 18.699, 0.210, 0.068], abs=5e-4)


def test_the_published_waves(shared):
    verdict = report("verdict", shared / "scenarios/sweep-waves-1-2.csv", "--rule=spread")
    changes = {name: arm["change_pct"] for name, arm in arms_of(verdict).items()}
    expected = {"nvls": -0.68, "simple": -0.18, "ll128": 2.7, "shard-small": -2.73}
    assert changes == pytest.approx(
        {**expected, "interleave": -1.54, "offload-act": None}, abs=5e-3
    )
    assert list(words_of(verdict).values())[2:] == ["worse", "better", "better", "failed"]
    for table in "sweep-sign-flip.csv", "zero-cta-pairs.csv":
        assert (
            report("verdict", shared / "scenarios" / table)["arms"][0]["verdict"] == "inconclusive"
        )


def test_the_gain_that_was_idle_time(shared):
    pair = sorted((shared / "scenarios/zero-cta-matched").iterdir())
    diff = report("diff", *pair)
    parts = {part["part"]: part["delta_ns"] for part in diff["attribution"]}
    assert parts == {"compute": 0, "exposed_comm": 1_002_000, "copies": 0, "idle": -52_702_000}
    arguments = ["--arm", "control", pair[0], "--arm", "zero", pair[1]]
    verdict = report("verdict", *arguments, "--expect", "all_gather=copy-engine")
    assert words_of(verdict) == {"zero": "not_engaged"}


@pytest.mark.parametrize(("kind", "suffix"), [("kineto", ""), ("nsys", ".sqlite")])
def test_zero_cta_is_told_from_its_fallback(shared, kind, suffix):
    runs = {
        m: shared / f"captures/allgather-{kind}/{m}{suffix}"
        for m in ("default", "zero", "fallback")
    }
    calls = 40 if kind == "kineto" else 52
    for mode, expected in {
        "default": (calls, 0, 8),
        "zero": (0, calls, 0),
        "fallback": (calls, 0, 64),
    }.items():
        summary = report("summary", runs[mode])
        gather = summary["collectives"][0]
        assert (gather["sm_calls"], gather["copy_engine_calls"], gather["ctas"] / calls) == expected
        assert summary["gpu"]["ranks"] == 2
    arguments = [word for mode, path in runs.items() for word in ("--arm", mode, path)]
    arms = arms_of(report("verdict", *arguments, "--expect", "all_gather=copy-engine"))
    assert (arms["zero"]["engaged"], arms["fallback"]["engaged"]) == (True, False)


def test_debug_logs_tell_them_apart_too(shared):
    zero, fallback = (shared / f"captures/nccl-debug/{name}.log" for name in ("zero", "fallback"))
    expect = "--expect=all_gather=copy-engine"
    assert stepdiff("diff", fallback, zero, expect).stdout.startswith("ENGAGED")
    assert stepdiff("diff", zero, fallback, expect).stdout.startswith("NOT ENGAGED")


def test_different_gpus_are_not_comparable_but_shown(shared):
    diff = report("diff", *sorted((shared / "corpus/traces/kineto/hta-diff-pair").glob("*.gz")))
    assert not diff["comparable"] and diff["kernels"]
    assert "not-comparable" in warning_codes(diff)


def test_jax_twins_are_two_ranks(shared):
    gpu = report("summary", shared / "captures/fsdp-jax")["gpu"]
    assert (gpu["ranks"], gpu["kernels"]) == (2, 300)
