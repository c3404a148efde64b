"""The timeline of the HTML report shows the real intervals of a real step."""

import re

import pytest
from made import GATHER, Trace, generate_run
from made_traces import training_trace
from support import stepdiff

NANOSECONDS = {"us": 1e3, "ms": 1e6, "s": 1e9}


def timeline(*arguments):
    """Each row's title, its time in ns, and its boxes as (start, width, height) in the drawing."""
    page = stepdiff(*arguments, "--format=html").stdout
    table = page.partition(">on the GPU<")[2].partition("</table>")[0]
    rows = []
    for row in table.split("<tr")[1:]:
        title, number, unit = re.search(r">([^<]+)</td><td[^>]*>([\d.,]+) (\w+)<", row).groups()
        boxes = [(int(x), int(w), int(h)) for x, h, w in re.findall(r"M(\d+) 20v-(\d+)h(\d+)", row)]
        rows.append((title, float(number.replace(",", "")) * NANOSECONDS[unit], boxes))
    return rows


def test_overlapping_work_and_idle_time_lie_where_they_happened(tmp_path):
    trace = Trace()
    for step, length in enumerate([1000, 1000, 5000, 1000]):
        start = [0, 1000, 2000, 7000][step]
        trace.step(step, start, length).kernel("gemm", start + 200, 400, launched=start + 199)
        trace.kernel(GATHER, start + 500, length - 600, stream=8, launched=start + 210)
        trace.copy(start + length - 100, 100, 8, launched=start + 220)
    head, *lanes = timeline("summary", trace.save(tmp_path / "t.json"))
    assert head[:2] in [("step 1", 1e6), ("step 3", 1e6)]
    scale = 1000 / sum(lanes[2][2][0][:2])
    found = {
        title: (ns, [(round(x * scale), round(w * scale), h) for x, w, h in boxes])
        for title, ns, boxes in lanes
    }
    assert found == {
        "compute": (4e5, [(200, 400, 20)]),
        "communication": (4e5, [(500, 400, 20)]),
        "copies": (1e5, [(900, 100, 20)]),
        "idle: CPU launches late": (2e5, [(0, 200, 20)]),
    }


def test_both_sides_show_their_causes_from_traces_and_from_digests(tmp_path):
    traces = (
        training_trace(tmp_path / "a.json"),
        training_trace(tmp_path / "b.json", loader_us=3100),
    )
    rows = timeline("diff", *traces)
    waits = [ns for title, ns, _ in rows if title == "idle: data loader"]
    assert waits == pytest.approx([1e5, 31e5], rel=0.01)
    for trace in traces:
        stepdiff("digest", trace, "-o", tmp_path / trace.stem)
    assert timeline("diff", tmp_path / "a", tmp_path / "b") == rows


def test_a_step_of_many_kernels_keeps_its_totals_in_few_boxes(tmp_path):
    run = generate_run(tmp_path / "run", ranks=2, steps=40, kernels=4000, kernel_ns=1000)
    (title, length, _), *lanes = timeline("summary", run, "--steps=20-39")
    assert 20 <= int(title.removeprefix("step ")) <= 39
    assert all(len(boxes) <= 256 for _, _, boxes in lanes)
    assert lanes[0][:2] == ("compute", pytest.approx(4000 * 1000, rel=0.001))
    assert sum(ns for _, ns, _ in lanes) == pytest.approx(length, rel=0.001)


def test_a_trace_without_steps_is_drawn_whole(tmp_path):
    trace = Trace().kernel("a", 0, 10).kernel("b", 30, 10).save(tmp_path / "t.json")
    assert timeline("summary", trace)[0][:2] == ("whole trace", 40e3)
