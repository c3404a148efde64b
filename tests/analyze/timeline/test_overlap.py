"""The split of GPU time, against a count of every microsecond of random traces."""

import random

import pytest
from made import GATHER, Trace
from support import report


@pytest.mark.parametrize("seed", range(25))
def test_each_instant_counts_once_for_the_most_useful_work_in_it(tmp_path, seed):
    luck, trace = random.Random(seed), Trace()
    instants = {"compute": set(), "collective": set(), "copy": set()}
    for stream in range(luck.randrange(1, 40)):
        kind, start, length = (
            luck.choice(list(instants)),
            luck.randrange(300),
            luck.randrange(1, 30),
        )
        instants[kind] |= set(range(start, start + length))
        if kind == "copy":
            trace.copy(start, length, 64, stream=stream)
        else:
            trace.kernel(GATHER if kind == "collective" else "layer", start, length, stream=stream)
    compute, collective, copy = instants.values()
    busy = compute | collective | copy
    span = max(busy) + 1 - min(busy)
    expected = {
        "span_ns": span,
        "busy_ns": len(busy),
        "idle_ns": span - len(busy),
        "compute_ns": len(compute),
        "exposed_comm_ns": len(collective - compute),
    }
    gpu = report("summary", trace.save(tmp_path / "trace.json"))["gpu"]
    assert {field: gpu[field] / 1000 for field in expected} == expected
