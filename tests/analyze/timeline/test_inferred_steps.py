"""Steps that nothing marks, found from the kernels that repeat."""

import json
import random

import pytest
from made import Trace, step_log, write
from made_recordings import Recording
from support import SAMPLES, refusal, report, stepdiff

LAYER = ["norm", "gemm", "attention", "gemm", "activation", "gemm"]
MODEL = ["embed", *LAYER * 8, "head", "sample"]
SETUP = ["fill", "random", "cast"]


def trace_of(path, kernels, **identity):
    """Each name is a kernel of 10 us, and each number a pause of that many us."""
    trace, now = Trace(**identity), 0
    for kernel in kernels:
        if isinstance(kernel, str):
            trace.kernel(kernel, now, 10)
        now += 10 if isinstance(kernel, str) else kernel
    return trace.save(path)


def inferred(*arguments):
    """The number of timed steps and their median in us, or None."""
    steps = report("summary", *arguments)["steps"]
    assert not steps or steps["inferred"]
    return steps and (steps["count"], round(steps["median"] * 1e6))


def shuffled(count):
    return random.Random(count).choices([f"kernel{i}" for i in range(7)], k=count)


@pytest.mark.parametrize(
    ("kernels", "expected"),
    [
        pytest.param(MODEL * 6, (5, 510), id="layers within steps"),
        pytest.param(MODEL * 3, (2, 510), id="three steps"),
        pytest.param([*MODEL[:9], 900_000, *MODEL[9:], *MODEL], None, id="a warm-up and a step"),
        pytest.param([*SETUP, *MODEL * 6, "checksum"], (5, 510), id="setup and teardown"),
        pytest.param((MODEL * 7)[20:-9], (5, 510), id="cut at both ends"),
        pytest.param([*LAYER * 4, 500] * 6, (5, 740), id="only a pause parts the steps"),
        pytest.param([*["gemm"] * 40, 90] * 5, (4, 490), id="one kernel and a pause"),
        pytest.param(["a", "a", "b", "b", "b"] * 9, (8, 50), id="no kernel runs just once"),
        pytest.param([*[*MODEL, 90] * 5, "log"] * 4, (19, 600), id="logging now and then"),
        pytest.param(["embed", *["route", *["expert"] * 15] * 9] * 3, (2, 1450), id="experts"),
        pytest.param([*SETUP, *[*LAYER, 80] * 9, "checksum"], (8, 140), id="a host that waits"),
        pytest.param([*SETUP, 9000, *LAYER * 9, "checksum"], (8, 60), id="a pause after setup"),
        pytest.param([*SETUP, *["in", *"ab" * 3, "out"] * 6, "sum"], (5, 80), id="few layers"),
        pytest.param([*MODEL * 2, "log", *MODEL * 4, "log", *MODEL * 9], (14, 510), id="by chance"),
        pytest.param(MODEL, None, id="one step"),
        pytest.param(["embed", *LAYER * 8, "gemm"], None, id="a head like the layers"),
        pytest.param(MODEL + MODEL[:30], None, id="a step and a half"),
        pytest.param(["in", *["f", "g"] * 9, "loss", *["dg", "df"] * 9, "adam"], None, id="halves"),
        pytest.param(["gemm"] * 3, None, id="too few kernels"),
        pytest.param(shuffled(60), None, id="short noise"),
        pytest.param(shuffled(900), None, id="long noise"),
    ],
)
def test_the_step_is_the_period_that_is_clear(tmp_path, kernels, expected):
    assert inferred(trace_of(tmp_path / "trace.json", kernels)) == expected


@pytest.mark.parametrize("seed", range(4))
def test_streams_may_interleave_in_any_way(tmp_path, seed):
    luck, trace = random.Random(seed), Trace()
    for step in range(12):
        queues = {7: MODEL[::-1], 8: ["reduce", "gather", "gather", "gather"], 9: ["stage"]}
        turns = [stream for stream, queue in queues.items() for _ in queue]
        luck.shuffle(turns)
        for place, stream in enumerate(turns):
            trace.kernel(queues[stream].pop(), 10 * (len(turns) * step + place), 10, stream=stream)
    summary = report("summary", trace.save(tmp_path / "trace.json"), "--steps=3-6")
    assert (summary["steps"]["min"], summary["steps"]["max"]) == (560e-6, 560e-6)
    assert summary["gpu"]["kernels"] == 4 * 56


def test_a_graph_is_never_cut(tmp_path):
    made, launches = Recording(), []
    for replay in range(3):
        launches.append([made.launch(1000 * replay, replay + 1, 5)])
        for node in range(20):
            start = 1000 * replay + 50 * node
            name = "ab"[node % 2]
            launches[-1].append(made.work(name, start, start + 50, replay + 1, graph=1, node=node))
    steps = report("summary", made.save(tmp_path / "1.stepdiff", launches), "--skip=0")["steps"]
    assert (steps["count"], steps["median"]) == (2, 1e-6)


def test_totals_and_diffs_change_only_when_steps_are_chosen(tmp_path):
    sides = [trace_of(tmp_path / f"{n}.json", [*SETUP, *[*MODEL, 90] * n]) for n in (6, 9)]
    gpu = report("summary", sides[0])["gpu"]
    assert (gpu["steps"], gpu["kernels"]) == (0, 3 + 6 * 51)
    gpu = report("summary", sides[0], "--skip=2")["gpu"]
    assert (gpu["first_step"], gpu["last_step"], gpu["kernels"]) == (2, 5, 4 * 51)
    whole, by_step = report("diff", *sides), report("diff", *sides, "--skip=1")
    assert (whole["span_delta_ns"], whole["steps"]["change_pct"]) == (3 * 600_000, 0)
    assert by_step["span_delta_ns"] == 0


def test_a_digest_keeps_them(tmp_path):
    trace = trace_of(tmp_path / "run/trace.json", MODEL * 6)
    stepdiff("digest", trace.parent, "-o", tmp_path / "digest")
    for options in [], ["--steps=1-2"]:
        before, after = (report("summary", tmp_path / run, *options) for run in ("run", "digest"))
        assert (before["steps"], before["gpu"]) == (after["steps"], after["gpu"])


def test_a_log_or_a_rank_that_disagrees_rules_them_out(tmp_path):
    trace_of(tmp_path / "rank0.json", MODEL * 6, world=2)
    trace_of(tmp_path / "rank1.json", MODEL * 3, rank=1, world=2)
    assert "no clear period" in refusal("summary", tmp_path, "--steps=1-2")
    trace_of(tmp_path / "rank1.json", MODEL * 6, rank=1, world=2)
    assert inferred(tmp_path) == (5, 510)
    step_log(tmp_path / "log.csv", 0.25)
    summary = report("summary", tmp_path, "--skip=2")
    assert (summary["steps"]["inferred"], summary["gpu"]["steps"]) == (False, 0)


def test_steps_that_all_overlap_are_no_loop(tmp_path):
    trace = Trace()
    for stream in range(100):
        trace.kernel("short", 2 * stream, 1, stream=stream)
        trace.kernel("long", 2 * stream + 1, 5000, stream=stream)
    assert inferred(trace.save(tmp_path / "trace.json")) is None


def test_a_recording_is_cut_across_its_chunks(tmp_path):
    made = Recording()
    names = [*SETUP, *MODEL * 20]
    work = [made.work(name, 900 + 20 * i, 910 + 20 * i, i + 1) for i, name in enumerate(names)]
    path = made.save(tmp_path / "1.stepdiff", [work[i : i + 70] for i in range(0, len(work), 70)])
    summary = report("summary", path, "--skip=5")
    assert (summary["steps"]["min"], summary["steps"]["max"]) == (1020e-9, 1020e-9)
    assert (summary["gpu"]["steps"], summary["gpu"]["kernels"]) == (15, 15 * 51)


def exported(run, folder):
    """The paths of a sample's timeline with its marks, and without."""
    stepdiff("export", SAMPLES / run, "-o", folder / "marked.json")
    timeline = json.loads((folder / "marked.json").read_text())
    timeline["traceEvents"] = [one for one in timeline["traceEvents"] if one.get("cat") != "step"]
    return folder / "marked.json", write(folder / "bare.json", json.dumps(timeline))


@pytest.mark.parametrize("run", ["frameworks/flax-loop", "frameworks/torch-fsdp", "runs/zero/1"])
def test_real_jobs_without_their_marks(tmp_path, run):
    marked, bare = exported(run, tmp_path)
    times = report("summary", marked)["steps"]
    count, median = inferred(bare)
    assert times["count"] - 2 <= count < times["count"]
    assert median == pytest.approx(times["median"] * 1e6, rel=0.02)


def test_a_job_with_pgle_has_figures_for_the_steps_that_were_traced(tmp_path):
    for path in exported("frameworks/jax-pgle", tmp_path):
        gpu = report("summary", path, "--skip=4")["gpu"]
        assert gpu["steps"] >= 8
        assert gpu["kernels"] == 2 * 32 * gpu["steps"]
