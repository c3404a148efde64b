"""Timelines, and the differences between them."""

import random

import pytest
from made import GATHER, Trace, generate_run, step_log, write
from support import SAMPLES, refusal, report, stepdiff, warning_codes

EXPECT = "--expect=all_gather=copy-engine"


def step_of(idle=0, gather=100, name="gemm", **identity):
    trace = Trace(**identity).step(1, 0, 1000 + gather + idle)
    trace.kernel(name, 0, 500).kernel(GATHER, 400, 100 + gather, ctas=24, stream=20)
    return trace.copy(500 + gather, 100, 4096).kernel("tail", 600 + gather + idle, 400)


def test_every_instant_belongs_to_the_first_part_that_applies(tmp_path):
    luck, trace = random.Random(11), Trace()
    parts = [set(), set(), set()]
    for stream in range(120):
        start, duration, part = luck.randrange(3000), luck.randrange(1, 60), luck.randrange(3)
        if part == 2:
            trace.copy(start, duration, 8, stream=stream)
        else:
            trace.kernel(GATHER if part else "gemm", start, duration, stream=stream)
        parts[part].update(range(start, start + duration))
    busy = set.union(*parts)
    gpu = report("summary", trace.save(tmp_path / "t.json"))["gpu"]
    assert gpu["span_ns"] == 1000 * (max(busy) + 1 - min(busy))
    assert gpu["busy_ns"] == 1000 * len(busy)
    assert gpu["exposed_comm_ns"] == 1000 * len(parts[1] - parts[0])
    assert gpu["exposed_copy_ns"] == 1000 * len(parts[2] - parts[1] - parts[0])


def test_work_belongs_to_the_step_that_launched_it(tmp_path):
    trace = Trace().step(1, 0, 100).step(2, 100, 100)
    trace.kernel("late", 150, 10, launched=50).kernel("own", 170, 10, launched=120)
    kernels = report("summary", trace.save(tmp_path / "t.json"), "--steps", "1")["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["late"]


def test_the_change_splits_exactly(tmp_path):
    base, new = step_of(idle=300).save(tmp_path / "a"), step_of(gather=150).save(tmp_path / "b")
    diff = report("diff", base, new)
    parts = {part["part"]: part["delta_ns"] for part in diff["attribution"]}
    assert parts == {"compute": 0, "exposed_comm": 50_000, "copies": 0, "idle": -300_000}
    assert diff["steps"]["residual_ns"] == 0
    assert diff["steps"]["change_pct"] == pytest.approx(100 * (1150 / 1400 - 1))
    assert (diff["kernels"][0]["name"], diff["kernels"][0]["delta_ns"]) == (GATHER, 50_000)
    [gather] = diff["collectives"]
    assert (gather["time_change_pct"], gather["path_changed"]) == (25, False)
    text = stepdiff("diff", base, new).stdout
    assert "better" not in text and "worse" not in text


def test_new_and_vanished_kernels_stand_apart(tmp_path):
    pair = step_of().save(tmp_path / "a"), step_of(name="fused").save(tmp_path / "b")
    rows = [line.split() for line in stepdiff("diff", *pair).stdout.splitlines() if line]
    assert {row[0]: row[-1] for row in rows if row[0] in ("fused", "gemm")} == {
        "fused": "new",
        "gemm": "gone",
    }


@pytest.mark.parametrize(
    "other", [step_of(gpu="NVIDIA A100"), step_of(world=8), Trace().step(1, 0, 10)]
)
def test_unlike_sides_are_not_comparable(tmp_path, other):
    base, new = step_of().save(tmp_path / "a"), other.save(tmp_path / "b")
    assert report("diff", base, new)["comparable"] is False
    [arm] = report("verdict", "--arm", "control", base, "--arm", "arm", new)["arms"]
    assert arm["verdict"] == "invalid"


def test_missing_work_never_reads_as_a_speed_up(tmp_path):
    lacking = step_of()
    lacking.events = [event for event in lacking.events if event["name"] != "tail"]
    done = stepdiff("diff", step_of().save(tmp_path / "a"), lacking.save(tmp_path / "b"))
    assert "not a speed-up" in " ".join(done.stdout.split())
    assert "lacks the GPU work of 1" in done.stderr


def test_ranks_of_one_job_are_one_run(tmp_path):
    files = {
        arm: [
            step_of(idle=len(arm), rank=r, world=2).save(tmp_path / arm / f"{r}.json")
            for r in (0, 1)
        ]
        for arm in ("control", "arm")
    }
    named = [word for arm in files for word in ("--arm", arm, *files[arm])]
    for way in named, [tmp_path]:
        assert report("verdict", *way)["arms"][0]["runs"] == 1
    assert "missing-ranks" in warning_codes(report("summary", files["arm"][0]))


def test_a_directory_of_several_runs_is_refused(tmp_path):
    step_log(tmp_path / "a.csv", 1)
    step_log(tmp_path / "b.csv", 2)
    assert "verdict" in refusal("summary", tmp_path)


def test_engagement_is_null_without_evidence(tmp_path):
    for arm in "control", "arm":
        step_log(tmp_path / arm / "log", 1)
    assert report("verdict", tmp_path, EXPECT)["arms"][0]["engaged"] is None


def debug_log(path, copied, launched, extra=""):
    line = "node1:410:410 [0] NCCL INFO "
    text = f"{line}AllGather [Copy Engine]: 4096 Bytes -> cudaMemcpy\n" * copied
    text += (
        f"{line}AllGather: 4096 Bytes -> Algo RING proto LL channel{{Lo..Hi}}={{0..3}}\n" * launched
    )
    steps = "".join(f"completed step: {n}, seconds: 1.{copied}0{n}, loss: 1\n" for n in range(9))
    return write(path, extra + text + steps)


def test_partial_engagement_is_a_share(tmp_path):
    debug_log(tmp_path / "control" / "log", 0, 4)
    debug_log(tmp_path / "arm" / "log", 1, 3)
    [arm] = report("verdict", tmp_path, EXPECT)["arms"]
    assert (arm["engaged"], arm["engaged_share"], arm["control_share"]) == (True, 0.25, 0)


@pytest.mark.parametrize(
    "setting",
    ["NCCL_CTA_POLICY set by environment to 2.", "NCCL_PROTO set by environment to LL128"],
)
def test_settings_are_checked_unasked(tmp_path, setting):
    debug_log(tmp_path / "control" / "log", 0, 4)
    fallback = "Will fallback to dynamic memory allocator, NCCL UBR not supported\n"
    debug_log(
        tmp_path / "arm" / "log", 0, 5, f"node1:410:410 [0] NCCL INFO {setting}\n" + fallback * 72
    )
    write(tmp_path / "arm" / "log", (tmp_path / "arm" / "log").read_text().replace("1.00", "1.01"))
    text = " ".join(stepdiff("verdict", tmp_path).stdout.split())
    assert text.startswith("arm: NOT ENGAGED")
    assert ("72 buffer fallbacks" in text) == ("POLICY" in setting)


def test_the_path_of_real_recordings():
    control, zero = (SAMPLES / "runs" / arm / "1" for arm in ("control", "zero"))
    diff = report("diff", control, zero)
    gathers = [diff[side]["collectives"][0] for side in ("base", "new")]
    assert [(g["sm_calls"], g["copy_engine_calls"], g["ctas"]) for g in gathers] == [
        (120, 0, 960),
        (0, 120, 0),
    ]
    assert [op["path_changed"] for op in diff["collectives"]] == [True, False]


def test_the_late_rank_is_named_whatever_the_clocks(tmp_path):
    run = generate_run(tmp_path / "run", ranks=64, late_rank=37, jitter_ns=5000, skew_ns=10**9)
    for shard in range(3):
        stepdiff("digest", run, "-o", tmp_path / "digest", "--shard", f"{shard}/3")
    summary = report("summary", run)
    assert summary["stragglers"][0]["rank"] == summary["late_rank"] == 37
    assert summary["ranks"][37]["host"] == "node9"
    assert "wait for rank 37 on node9:" in stepdiff("summary", tmp_path / "digest").stdout
    assert summary["stragglers"][0]["wait_ns"] == pytest.approx(63 * 7 * 4 * 200_000, rel=0.02)
    assert report("summary", tmp_path / "digest")["stragglers"] == summary["stragglers"]
    assert "wait for rank 37" in stepdiff("summary", run).stdout
    assert (
        report("summary", generate_run(tmp_path / "even", ranks=8, jitter_ns=5000))["late_rank"]
        is None
    )


def test_each_part_has_an_interval_over_several_runs(tmp_path):
    for seed in range(4):
        generate_run(tmp_path / "control" / str(seed), seed=seed, jitter_ns=2000)
        generate_run(tmp_path / "arm" / str(seed), seed=9 + seed, jitter_ns=2000, gather_ns=60_000)
    [arm] = report("verdict", tmp_path)["overall"]
    exposed = next(part for part in arm["changes"]["attribution"] if part["part"] == "exposed_comm")
    assert 30_000 < exposed["ci_low_ns"] < 40_000 < exposed["ci_high_ns"] < 50_000
    assert arm["verdict"] == "worse"
