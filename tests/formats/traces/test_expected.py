"""Real traces against the figures of an independent reader, and against HTA's and TraceLens's."""

import csv
import re

import pytest
from support import DATA, refusal, report

COLLECTIVES = ("AllReduce", "AllGather", "ReduceScatter", "Broadcast", "SendRecv", "AlltoAll")
GPU_COLUMNS = {
    "kernels": "kernels",
    "kernel_ns": "kernel_ns",
    "memcpys": "copies",
    "memcpy_ns": "copy_ns",
    "memsets": "memsets",
}
OPS = {
    "allreduce": "all_reduce",
    "broadcast": "broadcast",
    "_allgather_base": "all_gather",
    "_reduce_scatter_base": "reduce_scatter",
}


def rows_of(folder):
    with (folder / "EXPECTED.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    assert rows
    return rows


def totals_in(cell):
    """`AllReduce=15:46762159;Broadcast=6:114334` as a dictionary."""
    found = re.findall(r"([^=;]+)=(\d+):(\d+)", cell)
    return {name: (int(count), int(ns)) for name, count, ns in found}


def nccl_kernels_of(summary):
    totals = {}
    for kernel in summary["kernels"]:
        name = re.match(r"(?:void )?([nr]ccl[^(<]*)", kernel["name"])
        if name:
            key = next((word for word in COLLECTIVES if word in name[1]), "Other")
            count, ns = totals.get(key, (0, 0))
            totals[key] = (count + kernel["count"], ns + kernel["time_ns"])
    return totals


def check_row(path, row):
    summary = report("summary", path)
    gpu = summary["gpu"] or dict.fromkeys(GPU_COLUMNS.values(), 0)
    assert summary["formats"] == [row["format"]], path
    for column, field in GPU_COLUMNS.items():
        assert gpu[field] == int(row[column]), (path, column)
    assert nccl_kernels_of(summary) == totals_in(row["nccl_by_name"]), path
    calls = {op["op"]: (op["sm_calls"], op["time_ns"]) for op in summary["collectives"]}
    assert sum(count for count, _ in calls.values()) >= int(row["nccl_kernels"]), path
    for name, total in totals_in(row["nccl_by_arg"]).items():
        assert name == "?" or calls[OPS[name]] == total, path
    steps = summary["steps"]
    assert (steps["count"] if steps and not steps["inferred"] else 0) == int(row["steps"]), path
    peak = (summary["memory"] or {}).get("allocator_peak_bytes")
    assert str(peak or "-") == row["peak_bytes"], path


def test_our_own_traces_from_other_profilers():
    for row in rows_of(DATA / "traces"):
        check_row(DATA / "traces" / row["path"], row)


@pytest.mark.parametrize("folder", ["corpus/traces", "captures"])
def test_every_row_holds(shared, folder):
    for row in rows_of(shared / folder):
        path = shared / folder / row["path"]
        if row["format"] == "invalid":
            assert path.name in refusal("summary", path)
        else:
            check_row(path, row)


def test_every_oddity_holds(shared):
    for row in rows_of(shared / "oddities"):
        summary = report("summary", shared / "oddities" / row["file"])
        for field in ("kernels", "kernel_ns", "busy_ns"):
            assert summary["gpu"][field] == int(row[field]), row
        assert bool(summary["warnings"]) == (row["must_warn"] == "yes"), row


@pytest.mark.parametrize(
    ("path", "span", "idle", "exposed"),
    [
        ("hta-diff-pair/control.json.gz", 464_594, 76_007, 87_267),
        ("hta-sampled-2rank/sampled_rank-0.json.gz", 1_222_847, 675_191, 336_981),
    ],
)
def test_microseconds_agree_with_the_python_tools(shared, path, span, idle, exposed):
    gpu = report("summary", shared / "corpus/traces/kineto" / path)["gpu"]
    found = [gpu[field] / 1000 for field in ("span_ns", "idle_ns", "exposed_comm_ns")]
    assert found == [span, idle, exposed]
