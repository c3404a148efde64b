"""Idle causes and phases of constructed recordings, however their records fall into chunks."""

import random

import pytest
from made_recordings import Recording
from support import report, stepdiff

END, RANGE, INPUT, BACKWARD, GC = 0, 1, 5, 6, 8
MAIN, OTHER = 100, 101
MS = 1_000_000
STEPS = 40


class Job:
    """Each event is paired with the time from which it may be written."""

    def __init__(self):
        self.recording = Recording()
        self.now = self.gpu = 10**18
        self.correlation = self.scopes = 0
        self.prompt, self.late = [(0, self.recording.fact("scopes", "yes"))], []

    def tick(self):
        self.correlation += 1
        self.late.append((self.now, self.recording.launch(self.now, self.correlation, MAIN)))

    def edge(self, kind, number, name="-", thread=MAIN):
        self.prompt.append((self.now, self.recording.scope(kind, number, self.now, name, thread)))
        self.tick()

    def begin(self, kind, name, thread=MAIN):
        self.scopes += 1
        self.edge(kind, self.scopes, name, thread)
        return self.scopes

    def spend(self, kind, name, ms, thread=MAIN):
        scope = self.begin(kind, name, thread)
        self.now += ms * MS
        self.edge(END, scope)

    def kernel(self, name, ms):
        self.correlation += 1
        start = max(self.gpu, self.now)
        self.gpu = start + ms * MS
        self.late.append((self.gpu, self.recording.work(name, start, self.gpu, self.correlation)))

    def step(self, number):
        began = self.now
        self.tick()
        self.spend(INPUT, "loader", 30)
        self.spend(GC, "Python GC", 20, OTHER)
        self.spend(INPUT, "prefetch", 10, OTHER)  # the main thread is not waiting for this
        self.now += 7 * MS  # the launch is not recorded, so this is no evidence of anything
        self.kernel("forward", 5)
        self.now += 1
        backward = self.begin(BACKWARD, "backward")
        self.kernel("backward", 9)
        self.now += 1
        self.edge(END, backward)
        self.now = self.gpu
        self.tick()
        self.prompt.append((self.now, self.recording.step(number, began, self.now, MAIN)))


def save(path, seed):
    """CUPTI's records come late and in any order. The collector's own come at once."""
    job, luck = Job(), random.Random(seed)
    job.begin(RANGE, "epoch")
    for number in range(STEPS):
        job.step(number)
    lag = luck.choice([1, 50 * MS, 400 * MS])
    late = [(time + 1 + luck.randrange(lag), event) for time, event in job.late]
    events = [event for _, event in sorted(job.prompt + late, key=lambda pair: pair[0])]
    size = luck.choice([3, 20, 1000])
    return job.recording.save(path, [events[i : i + size] for i in range(0, len(events), size)])


def causes(summary):
    return {row["cause"]: (row["ns"], row["range"]) for row in summary["idle_causes"]}


def rows(summary):
    return {row["name"]: row["kernel_ns"] for row in summary["breakdown"]["rows"]}


@pytest.mark.parametrize("seed", range(12))
def test_causes_and_phases_do_not_depend_on_the_chunks(tmp_path, seed):
    path = save(tmp_path / "a.stepdiff", seed)
    summary, gaps = report("summary", path, "--skip", "0", "--by", "phase"), STEPS - 1
    assert causes(summary) == {
        "input": (gaps * 30 * MS, "loader"),
        "gc": (gaps * 20 * MS, "Python GC"),
        "host": (gaps * 10 * MS, "epoch"),
        "unknown": (gaps * 7 * MS, None),
    }
    assert rows(summary) == {"forward": STEPS * 5 * MS, "backward": STEPS * 9 * MS}


def test_a_digest_and_an_export_keep_them(tmp_path):
    path = save(tmp_path / "a.stepdiff", 3)
    stepdiff("digest", path, "-o", tmp_path / "a.digest")
    stepdiff("export", path, "-o", tmp_path / "a.json")
    assert (tmp_path / "a.json").read_text().count('"cat":"host","name":"loader"') == STEPS
    direct = report("summary", path, "--by", "range")
    assert rows(direct)["epoch"] == direct["gpu"]["kernel_ns"]
    for name in "a.digest", "a.json":
        stored = report("summary", tmp_path / name, "--by", "range")
        assert (causes(stored), rows(stored)) == (causes(direct), rows(direct))
