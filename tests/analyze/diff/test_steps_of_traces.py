"""What a step of a trace takes, and what a trace's length must not change."""

import pytest
from made import Trace, write
from support import SAMPLES, report, warning_codes


def paced(steps, host=1000, gpu=400, period=None, **identity):
    """Each step takes `host` us on the host. Its kernel starts every `period` us."""
    trace = Trace(**identity)
    for step in range(steps):
        trace.step(step, host * step, host)
        trace.kernel("gemm", 100 + (period or host) * step, gpu, launched=host * step + 1)
    return trace


def test_a_host_that_runs_ahead_is_timed_by_the_gpu(tmp_path):
    sides = [
        paced(12, host=100, gpu=gpu, period=gpu + 50).save(tmp_path / f"{gpu}.json")
        for gpu in (950, 1050)
    ]
    summary = report("summary", sides[0])
    steps = summary["steps"]
    assert (steps["first"], steps["last"], steps["timed_on_gpu"]) == (1, 11, True)
    assert steps["score"] == pytest.approx(1000e-6)
    assert warning_codes(summary) == {"host-runs-ahead"}
    assert report("diff", *sides)["steps"]["change_pct"] == pytest.approx(10)


def test_a_logged_time_gives_way_too_unless_another_metric_is_asked_for(tmp_path):
    paced(12, host=100, gpu=950, period=1000).save(tmp_path / "rank0.json")
    rows = "".join(f"{step},0.000101,0.000020\n" for step in range(12))
    write(tmp_path / "log.csv", "step,step_time_s,data_time_s\n" + rows)
    assert report("summary", tmp_path, "--skip=2")["steps"]["score"] == pytest.approx(1000e-6)
    asked = report("summary", tmp_path, "--skip=2", "--metric=data_time_s")["steps"]
    assert (asked["score"], asked["timed_on_gpu"]) == (pytest.approx(20e-6), False)


def test_a_host_that_waits_keeps_its_own_times(tmp_path):
    steps = report("summary", paced(6).save(tmp_path / "trace.json"))["steps"]
    assert (steps["count"], steps["score"], steps["timed_on_gpu"]) == (6, 1e-3, False)


def test_the_recorded_flax_loop_takes_as_long_as_its_gpu():
    summary = report("summary", SAMPLES / "frameworks/flax-loop")
    span = summary["gpu"]["span_ns"] / summary["gpu"]["steps"] / 1e9
    assert summary["steps"]["mean"] == pytest.approx(span, rel=0.001)


@pytest.mark.parametrize("lengths", [(2, 4), (9, 3), (1, 5)])
def test_the_number_of_steps_changes_nothing(tmp_path, lengths):
    diff = report("diff", *(paced(n).save(tmp_path / f"{n}.json") for n in lengths))
    assert (diff["span_delta_ns"], diff["steps"]["residual_ns"]) == (0, 0)


def test_a_longer_gap_is_idle_time_whatever_the_number_of_steps(tmp_path):
    sides = [paced(n, host).save(tmp_path / f"{n}.json") for n, host in ((3, 1000), (7, 1200))]
    diff = report("diff", *sides)
    assert [part["delta_ns"] for part in diff["attribution"]] == [0, 0, 0, 200_000]


@pytest.mark.parametrize(
    ("present", "world", "phrase"),
    [
        ([0], 2, "; rank 1 may"),
        ([1, 2, 7], 9, "; ranks 0, 3 to 6 and 8 may"),
        (range(0, 40, 2), 40, "29, 31 and 4 more may"),
    ],
)
def test_missing_ranks_are_named(tmp_path, present, world, phrase):
    for rank in present:
        paced(2, rank=rank, world=world).save(tmp_path / f"rank{rank}.json")
    [warning] = report("summary", tmp_path)["warnings"]
    assert warning["code"] == "missing-ranks"
    assert phrase in warning["message"]
