"""Where the time went: the keys of --by, and the causes of idle time."""

import json
import random

import pytest
from made import Trace, generate_run
from made_traces import PAUSES, training_trace
from support import DATA, refusal, report, stepdiff, warning_codes

KEYS = ["op", "phase", "module", "range"]
FOREIGN = sorted((DATA / "traces").glob("*/*"))


def headline(*arguments):
    return " ".join(stepdiff("diff", *arguments).stdout.split("\n\n")[0].split())


def kernel_us(path, key):
    summary = report("summary", path, "--by", key, "--steps", "3-3")
    rows = summary["breakdown"]["rows"]
    return {row["name"]: row["kernel_ns"] / 1000 for row in rows if row["kernels"]}


def assert_adds_up(summary):
    gpu, rows = summary["gpu"], summary["breakdown"]["rows"]
    assert sum(row["kernel_ns"] for row in rows) == gpu["kernel_ns"]
    assert sum(row["kernels"] for row in rows) == gpu["kernels"]
    assert sum(row["idle_ns"] for row in rows) == gpu["idle_ns"]
    assert sum(cause["ns"] for cause in summary["idle_causes"]) == gpu["idle_ns"]
    assert sum(rank["idle_ns"] for rank in summary["ranks"]) == gpu["idle_ns"]


@pytest.mark.parametrize(
    "fault, cause, words",
    [
        ({"loader_us": 3100}, "input", "for the data loader"),
        ({"items": 20}, "sync", "after a synchronization (in aten::item)"),
        *[({"pause": cause}, cause, PAUSES[cause][1]) for cause in PAUSES],
    ],
)
def test_a_planted_fault_is_named_first(tmp_path, fault, cause, words):
    base = training_trace(tmp_path / "base.json")
    new = training_trace(tmp_path / "new.json", seed=1, **fault)
    assert report("diff", base, new)["idle_causes"][0]["cause"] == cause
    assert words in headline(base, new).partition("more per step, ")[2]
    assert words in headline(new, base).partition("less per step, ")[2]


@pytest.mark.parametrize("change", [{}, {"linear_us": 500}, {"steps": 20}])
def test_no_cause_is_named_where_idle_time_did_not_change(tmp_path, change):
    base = training_trace(tmp_path / "base.json")
    new = training_trace(tmp_path / "new.json", seed=1, **change)
    assert "The GPU waits" not in headline(base, new)


def test_each_key_has_the_true_times(tmp_path):
    trace = training_trace(tmp_path / "trace.json")
    assert kernel_us(trace, "op") == {
        "aten::addmm": 800,
        "aten::native_layer_norm": 100,
        "AddmmBackward0": 1600,
        "NativeLayerNormBackward0": 150,
        "aten::_foreach_add_": 200,
    }
    assert kernel_us(trace, "phase") == {"forward": 900, "backward": 1750, "optimizer": 200}
    assert kernel_us(trace, "module") == {"Linear": 2400, "LayerNorm": 250, None: 200}
    assert kernel_us(trace, "range") == {"encode": 800, "Optimizer.step#SGD.step": 200, None: 1850}


def test_a_slower_module_is_named_with_its_backward_work(tmp_path):
    base = training_trace(tmp_path / "base.json")
    new = training_trace(tmp_path / "new.json", linear_us=500)
    first = report("diff", base, new, "--by", "module")["breakdown"]["rows"][0]
    assert (first["name"], first["kernel_delta_ns"]) == ("Linear", 600_000)


def test_another_threads_activity_is_no_cause(tmp_path):
    trace = Trace().step(0, 0, 2000).kernel("a", 10, 100, launched=5).kernel("b", 1500, 100)
    trace.add("user_annotation", "save_checkpoint", 0, 1900, tid=555)
    causes = report("summary", trace.save(tmp_path / "trace.json"))["idle_causes"]
    assert [(cause["cause"], cause["ns"]) for cause in causes] == [("host", 1_390_000)]


def test_a_gap_whose_launch_was_not_seen_has_no_cause(tmp_path):
    trace = Trace().kernel("a", 10, 100).kernel("b", 1500, 100)
    del trace.events[-2]
    trace.add("user_annotation", "dataloader", 200, 1000)
    causes = report("summary", trace.save(tmp_path / "trace.json"))["idle_causes"]
    assert [cause["cause"] for cause in causes] == ["unknown"]


@pytest.mark.parametrize("seed", range(4))
def test_rows_add_up_for_any_steps_and_survive_a_digest_and_an_export(tmp_path, seed):
    luck = random.Random(seed)
    trace = training_trace(tmp_path / "t.json", 12, seed, pause=luck.choice(list(PAUSES)), items=2)
    stepdiff("digest", trace, "-o", tmp_path / "digest")
    stepdiff("export", trace, "-o", tmp_path / "export.json")
    for key in KEYS:
        first = luck.randrange(10)
        options = ["--by", key, "--steps", f"{first}-{luck.randrange(first, 12)}"]
        summary = report("summary", trace, *options)
        assert_adds_up(summary)
        for stored in ["digest", "export.json"]:
            again = report("summary", tmp_path / stored, *options)
            assert again["breakdown"] == summary["breakdown"]
            assert again["idle_causes"] == summary["idle_causes"]


@pytest.mark.parametrize("trace", FOREIGN, ids=lambda path: path.name)
def test_rows_of_real_traces_add_up_and_survive_an_export(tmp_path, trace):
    stepdiff("export", trace, "-o", tmp_path / "export.json")
    for key in KEYS:
        summary = report("summary", trace, "--by", key)
        again = report("summary", tmp_path / "export.json", "--by", key)
        assert again["breakdown"] == summary["breakdown"]
        assert again["idle_causes"] == summary["idle_causes"]
        assert_adds_up(summary)
        is_told = any(row["name"] for row in summary["breakdown"]["rows"])
        assert is_told != ("no-scopes" in warning_codes(summary))


def test_the_changes_add_up_when_the_runs_differ_in_length(tmp_path):
    base = training_trace(tmp_path / "base.json", steps=7)
    new = training_trace(tmp_path / "new.json", steps=13, loader_us=333, linear_us=377)
    diff = report("diff", base, new, "--by", "op")
    [idle] = [part["delta_ns"] for part in diff["attribution"] if part["part"] == "idle"]
    assert sum(cause["delta_ns"] for cause in diff["idle_causes"]) == idle
    assert sum(row["idle_delta_ns"] for row in diff["breakdown"]["rows"]) == idle


def test_an_export_draws_the_hosts_scopes(tmp_path):
    stepdiff("export", training_trace(tmp_path / "t.json", steps=1), "-o", tmp_path / "e.json")
    events = json.loads((tmp_path / "e.json").read_text())["traceEvents"]
    drawn = {(event["cat"], event["name"]) for event in events if event["ph"] == "X"}
    assert {("op", "aten::addmm"), ("module", "Linear"), ("range", "encode")} <= drawn


def test_a_source_without_a_key_says_what_to_record(tmp_path):
    summary = report("summary", generate_run(tmp_path / "run", steps=8), "--by", "module")
    assert [row["name"] for row in summary["breakdown"]["rows"]] == [None]
    assert any("with_stack=True" in warning["message"] for warning in summary["warnings"])


def test_an_old_digest_has_null_for_what_it_lacks():
    summary = report("summary", DATA / "v1" / "digest", "--by", "op")
    assert (summary["breakdown"], summary["idle_causes"]) == (None, None)
    assert "no-scopes" in warning_codes(summary)


def test_an_unknown_key_is_refused(tmp_path):
    assert "not op, phase, module or range" in refusal("summary", tmp_path, "--by", "layer")
