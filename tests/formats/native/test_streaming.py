"""A recording is read in batches. Its figures must not depend on how it falls into chunks."""

import itertools
import json
import random
from collections import Counter

import pytest
from made import GATHER, field, generate_run
from made_recordings import Recording, chunks_of, frame, message
from support import report, stepdiff

ISSUED, PLANNED, COPY_ENGINE = range(3)
REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


class RankThread:
    """One rank of a constructed job. Each event is paired with the time at which it is known."""

    def __init__(self, recording, luck, rank, ids):
        self.recording, self.luck, self.rank, self.ids = recording, luck, rank, ids
        self.thread, self.graph = 100 + rank, 10 + 2 * rank
        self.now = self.gpu = 10**18 + rank
        self.events, self.calls = [], Counter()

    def host(self, event):
        self.events.append((self.now, event))

    def launch(self, is_recorded=True):
        correlation = next(self.ids)
        if is_recorded:
            self.host(self.recording.launch(self.now, correlation, self.thread))
        return correlation

    def run(self, name, correlation, **node):
        start = max(self.gpu, self.now) + self.luck.randrange(-200, 500)
        self.gpu = start + self.luck.randrange(1000, 9000)
        work = self.recording.work(name, start, self.gpu, correlation, 7 + self.rank, **node)
        self.events.append((self.gpu, work))

    def issue(self, function, plan):
        group = next(self.ids)
        for stage in ISSUED, plan:
            self.host(self.recording.call(stage, group, function, self.rank, 4096))
        return group

    def collective(self, kind):
        function, plan, names = {
            "kernel": ("AllGather", PLANNED, [GATHER]),
            "no duration": ("AllGather", PLANNED, [GATHER]),
            "copies": ("AllGather", COPY_ENGINE, [None] * 3),
        }[kind]
        begin, group = self.now, self.issue(function, plan)
        for name in names:
            yield
            self.run(name, self.launch())
        yield
        duration = -1 if kind == "no duration" else self.now - begin
        self.host(self.recording.span(group, self.thread, self.now, duration))
        self.calls["copy_engine_calls" if kind == "copies" else "sm_calls", "all_gather"] += 1

    def replay(self):
        correlation = self.launch()
        for node, name in enumerate(["gemm", REDUCE, "vllm::cross_device_reduce_1stage<int>(int)"]):
            self.run(name, correlation, graph=self.graph + 1, node=node)
        self.calls["sm_calls", "all_reduce"] += 2

    def job(self, steps):
        """Yields whenever time passes."""
        self.host(self.recording.member(self.rank, 2, self.thread))
        group = self.issue("AllReduce", PLANNED)
        self.host(self.recording.span(group, self.thread, self.now, 0, self.graph, 1, 1))
        for step in range(steps):
            yield
            begin = self.now
            self.launch()
            for kind in self.luck.choices(
                ["gemm", "replay", "kernel", "no duration", "copies"], k=9
            ):
                yield
                if kind == "gemm":
                    self.run("gemm", self.launch(is_recorded=False))
                elif kind == "replay":
                    self.replay()
                else:
                    yield from self.collective(kind)
            yield
            self.launch()
            self.host(self.recording.step(step, begin, self.now + 1, self.thread))


def constructed_job(luck, ranks):
    recording, ids = Recording(), itertools.count(1)
    threads = [RankThread(recording, luck, rank, ids) for rank in range(ranks)]
    running = {thread: thread.job(12) for thread in threads}
    while running:
        thread = min(running, key=lambda one: one.now)
        if next(running[thread], "ended") == "ended":
            del running[thread]
        thread.now += luck.randrange(100, 4000)
    events = sorted(
        (pair for thread in threads for pair in thread.events), key=lambda pair: pair[0]
    )
    return recording, events, sum((thread.calls for thread in threads), Counter())


def as_cupti_delivers(events, luck):
    """Work and launches come late, by various amounts. All else is written as it happens."""
    most = {kind: luck.choice([0, 20_000, 900_000]) for kind in ("work", "launch")}
    late = [(at + luck.randint(0, most.get(event[0], 0)), event) for at, event in events]
    ordered = [event for _, event in sorted(late, key=lambda pair: pair[0])]
    size = luck.choice([1, 3, 17])
    return [ordered[at : at + size] for at in range(0, len(ordered), size)]


def exported_launches(path):
    stepdiff("export", path, "-o", path.with_suffix(".json"))
    events = json.loads(path.with_suffix(".json").read_text())["traceEvents"]
    return {
        (e["pid"], e["ts"]): e["args"]["launched_ns"] for e in events if e.get("cat") == "kernel"
    }


@pytest.mark.parametrize("seed", range(24))
def test_late_and_scattered_events_give_the_figures_of_one_chunk(tmp_path, seed):
    luck, path = random.Random(seed), tmp_path / "job.stepdiff"
    recording, events, calls = constructed_job(luck, ranks=1 + seed % 2)
    recording.save(path, [[event for _, event in events]])
    whole = {skip: report("summary", path, "--skip", skip) for skip in (0, 4)}
    found = {(key, op["op"]): op[key] for op in whole[0]["collectives"] for key, _ in calls}
    assert {key: count for key, count in found.items() if count} == calls
    replayed = [group for group in whole[0]["call_groups"] if group["op"] == "all_reduce"]
    assert {group["call_bytes"] for group in replayed} == {4096, None}
    launch_times = exported_launches(path)

    recording.save(path, as_cupti_delivers(events, luck))
    for skip, expected in whole.items():
        assert report("summary", path, "--skip", skip) == expected
    assert exported_launches(path) == launch_times
    exported = report("summary", path.with_suffix(".json"), "--skip", 4)
    assert [exported[key] for key in ("gpu", "call_groups")] == [
        whole[4][key] for key in ("gpu", "call_groups")
    ]


@pytest.mark.parametrize("has_room", [True, False])
def test_tables_too_large_for_memory_add_up(tmp_path, has_room):
    run = generate_run(tmp_path / "run", ranks=2, steps=60_000, kernels=16, layers=1, noise_ns=9000)
    scratch = {"TMPDIR": str(tmp_path if has_room else tmp_path / "absent")}
    gpu = report("summary", run, "--steps=10-50009", env=scratch)["gpu"]
    assert (gpu["kernels"], gpu["kernel_ns"]) == (100_000 * 17, 100_000 * (16 * 20_000 + 50_000))


def test_a_recording_can_be_piped(tmp_path):
    [path] = generate_run(tmp_path / "run", ranks=1).iterdir()
    with path.open("rb") as stream:
        assert report("summary", "-", stdin=stream)["gpu"] == report("summary", path)["gpu"]


def test_a_digest_skips_a_table_that_it_does_not_know(tmp_path):
    stepdiff("digest", generate_run(tmp_path / "run", ranks=1), "-o", tmp_path / "digest")
    [path] = (tmp_path / "digest").glob("*.stepdiff.digest")
    before, content = report("summary", path), path.read_bytes()
    [plain] = chunks_of(content)
    rows = message(4, 0, 99, 1)[2:] + field(4, b"\x02\x04\x06")
    path.write_bytes(content[:12] + frame(plain + field(4, rows)))
    assert report("summary", path) == before
