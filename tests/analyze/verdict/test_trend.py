"""`stepdiff trend` on constructed histories."""

import json
import random

import pytest
from made import score_table, step_log, write
from made_traces import training_trace
from support import refusal, report, stepdiff, warning_codes


def scores(*levels, noise=0.003):
    """Each level is a number of runs and their score."""
    luck = random.Random(4)
    return [level * luck.gauss(1, noise) for runs, level in levels for _ in range(runs)]


def table(path, values, header="label,median_s"):
    return score_table(path, [(f"n{i}", f"{x:.5f}") for i, x in enumerate(values)], header)


def changes_of(trend):
    return [(change["index"], round(change["change_pct"])) for change in trend["changes"]]


@pytest.mark.parametrize(
    ("levels", "changes", "status"),
    [
        ([(60, 10)], [], 0),
        ([(30, 10), (30, 10.3)], [(30, 3)], 1),
        ([(30, 10), (30, 9.7)], [(30, -3)], 0),
        ([(57, 10), (3, 12)], [(57, 20)], 1),
        ([(20, 10), (20, 10.4), (20, 10)], [(20, 4), (40, -4)], 0),
        ([(15, 10), (15, 9), (15, 8), (15, 8.4)], [(15, -10), (30, -11), (45, 5)], 1),
    ],
)
def test_changes_are_placed_and_only_the_latest_is_gated(tmp_path, levels, changes, status):
    path = table(tmp_path / "t.csv", scores(*levels))
    trend = report("trend", path)
    assert changes_of(trend) == changes
    assert all(c["label"] == f"n{c['index']}" and c["p_value"] < 0.05 for c in trend["changes"])
    assert trend["passes_gate"] == (status == 0)
    stepdiff("trend", path, "--gate", status=status)


def test_the_gate_has_a_margin_and_follows_the_direction(tmp_path):
    path = table(tmp_path / "t.csv", scores((30, 1000), (30, 970)), "label,tokens_per_s")
    assert "worse since n30" in stepdiff("trend", path, "--gate", status=1).stderr
    stepdiff("trend", path, "--gate", "--margin=4")


def test_the_gate_waits_for_more_runs_than_a_report_does(tmp_path):
    path = table(tmp_path / "t.csv", scores((24, 10), (3, 11)))
    trend = report("trend", path, "--gate")
    assert (changes_of(trend), warning_codes(trend)) == ([(24, 10)], {"trend-unconfirmed"})
    stepdiff("trend", table(path, scores((24, 10), (6, 11))), "--gate", status=1)


def test_stalls_are_no_changes_but_the_latest_is_named(tmp_path):
    path = table(tmp_path / "t.csv", scores((20, 10), (1, 30), (20, 10), (1, 15)))
    trend = report("trend", path, "--gate")
    assert (trend["changes"], warning_codes(trend)) == ([], {"latest-run-slow"})


def test_equal_scores_are_no_change(tmp_path):
    assert report("trend", table(tmp_path / "t.csv", [10] * 40))["changes"] == []


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("step_time", "{x}"),
        ("\ufeffNightly job\r\n\r\nStep time (ms)\r", "{comma}\r"),
        ("Label;Median (s);note", "n{i};{comma};ok"),
        ("date\tlabel\tmedian_s", "2025-01-01\tn{i}\t{x}"),
        ("label,median_s", "n{i},{x} s"),
        ("step_s,label", "{x},{i}"),
    ],
)
def test_tables_as_people_save_them(tmp_path, head, row):
    values = [f"{x:.4f}" for x in scores((15, 10), (15, 10.3))]
    rows = [row.format(i=i, x=x, comma=x.replace(".", ",")) for i, x in enumerate(values)]
    assert changes_of(report("trend", write(tmp_path / "t.csv", "\n".join([head, *rows])))) == [
        (15, 3)
    ]


def test_a_row_of_totals_is_no_run(tmp_path):
    path = table(tmp_path / "t.csv", scores((15, 10)))
    trend = report("trend", write(path, path.read_text() + "Total,150\n"))
    assert (len(trend["runs"]), warning_codes(trend)) == (15, {"not-a-run"})


def test_a_failed_run_keeps_its_place(tmp_path):
    path = table(tmp_path / "t.csv", scores((15, 10), (15, 10.3)))
    write(path, path.read_text().replace("n3,", "lost,failed\nn3,"))
    trend = report("trend", path)
    assert (changes_of(trend), trend["changes"][0]["label"]) == ([(16, 3)], "n15")
    assert trend["runs"][3]["score"] is None and warning_codes(trend) == {"failed-run"}


def test_a_directory_is_in_the_natural_order_of_its_names(tmp_path):
    for number, score in enumerate(scores((8, 10), (12, 10.5))):
        step_log(tmp_path / f"night{number}.csv", score)
    trend = report("trend", tmp_path)
    assert changes_of(trend) == [(8, 5)]
    assert trend["changes"][0]["label"].endswith("night8.csv")


def test_recorded_runs_go_by_their_starts_and_name_what_changed(tmp_path):
    stepdiff(
        "record", "--no-trace", "-o", tmp_path / "one", "--", "true", env={"NCCL_ALGO": "Ring"}
    )
    manifest = (tmp_path / "one/run.json").read_text()
    began = json.loads(manifest)["started"]
    for number, score in enumerate(scores((10, 10), (10, 10.5))):
        run = tmp_path / "runs" / f"{number * 7 % 20:x}"
        text = manifest.replace(began, f"2025-03-{number + 1:02}{began[10:]}")
        text = text.replace('"true"', f'"job-{number}"')
        write(run / "run.json", text.replace("Ring", "Tree") if number >= 10 else text)
        step_log(run / "steps.csv", score)
    trend = report("trend", tmp_path / "runs")
    assert changes_of(trend) == [(10, 5)]
    [difference] = trend["changes"][0]["differences"]
    assert list(difference.values())[:3] == ["NCCL_ALGO", "Ring", "Tree"]


def test_the_diff_across_a_change_and_the_chart(tmp_path):
    for number in range(16):
        training_trace(
            tmp_path / f"runs/{number}.json",
            seed=number,
            linear_us=400 + number * 3 % 8 + 100 * (number > 7),
        )
    training_trace(tmp_path / "runs/10.json", loader_us=50000)
    [change] = report("trend", tmp_path / "runs")["changes"]
    parts = {part["part"]: part["delta_ns"] for part in change["diff"]["attribution"]}
    assert (change["index"], max(parts, key=parts.get)) == (8, "compute")
    page = stepdiff("trend", tmp_path / "runs", "--format=html").stdout
    assert "<svg" in page and "The score of each run" in page and "side by side" in page


def test_labels_stay_text(tmp_path):
    path = table(tmp_path / "t.csv", scores((15, 10), (15, 10.3)))
    write(path, path.read_text().replace("n15", "<script>"))
    assert "<script>" not in stepdiff("trend", path, "--format=html").stdout


def test_what_is_no_history_is_refused(tmp_path):
    path = table(tmp_path / "t.csv", scores((11, 10)))
    assert "11 scored runs" in refusal("trend", path)
    assert "t.csv" in refusal("trend", table(path, scores((12, 10))), "-o", path)
    assert "name the columns" in refusal("trend", write(path, "1\n2\n3\n"))
    assert "--lower-is-better" in refusal("trend", table(path, scores((12, 10)), "label,score"))
    (tmp_path / "empty").mkdir()
    assert "no usable run" in refusal("trend", tmp_path / "empty")
