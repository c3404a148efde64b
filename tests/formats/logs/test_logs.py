"""Every format of step log gives the same steps, however it was saved."""

import csv
import json
import random
import re
import statistics

import pytest
from made import write
from made_logs import CLEAN, FORMATS, MEDIAN, MS, SAVED, lines
from support import refusal, report, stepdiff, warning_codes


def steps_of(path, *options):
    return report("summary", path, "--skip", "0", *options)["steps"]


@pytest.mark.parametrize("form", {**FORMATS, **SAVED})
def test_the_same_steps_in_every_form(tmp_path, form):
    steps = steps_of(write(tmp_path / "log", {**FORMATS, **SAVED}[form]))
    assert (steps["count"], steps["first"], steps["last"], steps["unit"]) == (8, 1, 8, "s")
    assert steps["median"] == pytest.approx(MEDIAN, rel=1e-6)


@pytest.mark.parametrize("cell", ["about 900", "#DIV/0!", "nan"])
def test_a_time_that_is_no_number_is_reported(tmp_path, cell):
    summary = report("summary", write(tmp_path / "log", CLEAN.replace(f",{MS[0]}", f",{cell}", 1)))
    assert "lines-left-out" in warning_codes(summary)


def test_statistics_follow_their_definitions(tmp_path):
    steps = report("summary", write(tmp_path / "log", CLEAN))["steps"]
    seconds = [ms / 1000 for ms in MS[1:]]
    median, stdev = statistics.median(seconds), statistics.stdev(seconds)
    expected = {"first": 2, "median": median, "min": min(seconds), "max": max(seconds)}
    expected["mad"] = statistics.median(abs(s - median) for s in seconds)
    expected.update(stdev=stdev, median_se=1.2533 * stdev / 7**0.5)
    assert {name: steps[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("spelling", ["{!r}", "{:.25f}", "{:.17e}", "{:.14f}"])
def test_a_decimal_number_is_read_as_the_nearest_double(tmp_path, spelling):
    luck = random.Random(spelling)
    texts = [spelling.format(luck.uniform(0.1, 90)) for _ in range(300)]
    # Reports shorten a value that is very near one of 15 digits, which would hide its last bit.
    texts = [t for t in texts if abs(float(f"{float(t):.15g}") / float(t) - 1) > 5e-16]
    assert len(texts) > 50
    log = "step,duration_s\n" + "".join(f"{n},{text}\n" for n, text in enumerate(texts))
    points = steps_of(write(tmp_path / "log", log))["points"]
    assert [point["value"] for point in points] == [float(text) for text in texts]


def test_a_long_log_with_its_newest_step_first(tmp_path):
    count = 600_001  # more than a series keeps in memory
    rows = "".join(f"{n},{1 + n % 3}.5\n" for n in reversed(range(count)))
    summary = report("summary", write(tmp_path / "log", "step,duration_s\n" + rows), "--skip=0")
    assert (summary["steps"]["count"], summary["steps"]["median"]) == (count, 2.5)
    assert "restart" not in warning_codes(summary)


@pytest.mark.parametrize("digits", [1, 9])
def test_quantiles_of_a_long_log_are_exact(tmp_path, digits):
    luck = random.Random(digits)
    values = [round(1 + luck.expovariate(1) + n % 2, digits) for n in range(100_000)]
    log = write(tmp_path / "log", "duration_s,loss\n" + "".join(f"{v},1\n" for v in values))
    steps, median = steps_of(log, "--score", "p99"), statistics.median(values)
    assert steps["median"] == pytest.approx(median, rel=1e-12)
    assert steps["mad"] == pytest.approx(statistics.median(abs(v - median) for v in values), 1e-12)
    p99 = statistics.quantiles(values, n=100, method="inclusive")[-1]
    assert steps["score"] == pytest.approx(p99, rel=1e-12)


def test_a_long_log_keeps_its_steps_whether_or_not_they_are_evenly_spaced(tmp_path):
    numbers = [3 * n + (n > 300_000) for n in range(800_000)]
    log = write(tmp_path / "log", "step,duration_s\n" + "".join(f"{n},{n}.5\n" for n in numbers))
    steps = steps_of(log)
    assert steps["mean"] == pytest.approx(statistics.fmean(numbers) + 0.5, rel=1e-12)
    assert {point["value"] - point["step"] for point in steps["points"]} == {0.5}


def test_one_peak_of_memory_is_found_in_a_long_log(tmp_path):
    sizes = {30_001: 15100, 30_002: 151, 30_003: 1511}
    rows = "".join(f"{n},1.5,{sizes.get(n, 1510)}\n" for n in range(40_000))
    summary = report("summary", write(tmp_path / "log", "step,duration_s,peak_bytes\n" + rows))
    assert summary["memory"]["allocator_peak_bytes"] == 15100


def test_torchtitan_is_a_rate_with_reserved_memory(tmp_path):
    log = lines(
        lambda n, ms: (
            f"[rank0]:[titan] 2026-03-01 10:00:07,120 - root - INFO - step: {n}  loss: 7.1"
            f"  memory: 61.25GiB(77.31%)  tps: 12,34{n}  tflops: 410.10  mfu: 41.47%"
        )
    )
    summary = report("summary", write(tmp_path / "log", log), "--skip", "0")
    assert (summary["steps"]["median"], summary["steps"]["higher_is_better"]) == (12344.5, True)
    assert summary["memory"]["reserved_peak_bytes"] == 61.25 * 2**30
    assert summary["memory"]["allocator_peak_bytes"] is None


def test_coarse_rounding_makes_the_score_a_mean(tmp_path):
    log = "".join(f"step:{n}/40 train_time:{int(n * 58.75)}ms step_avg:1ms\n" for n in range(1, 41))
    steps = steps_of(write(tmp_path / "log", log))
    assert (steps["median"], steps["score"]) == pytest.approx((0.059, 0.05875))


def test_a_pattern_reads_any_other_log(tmp_path):
    log = write(tmp_path / "log", lines(lambda n, ms: f"batch #{n} was done in {ms} ms"))
    pattern = r"batch #(?<step>[0-9]+) was done in (?<time_ms>[0-9.]+)"
    assert steps_of(log, "--pattern", pattern)["median"] == pytest.approx(MEDIAN)
    assert "--pattern" in refusal("summary", log)


@pytest.mark.parametrize(
    "line",
    [
        lambda n, ms: f"step {n}, loss 2.950, took {ms} ms",
        lambda n, ms: f"2026-03-01 10:00:07,120 - INFO - batch #{n} of 9, time_ms={ms}",
        lambda n, ms: f"Epoch 1 | Iter: {n} | lr 0.1 | dt: {ms / 1000}s",
    ],
)
def test_the_pattern_that_a_refusal_suggests_reads_the_log(tmp_path, line):
    log = write(tmp_path / "log", lines(line))
    [pattern] = re.findall(r"--pattern '(.*)'", refusal("summary", log))
    steps = steps_of(log, "--pattern", pattern)
    assert (steps["last"], steps["median"]) == (8, pytest.approx(MEDIAN))


@pytest.mark.parametrize(
    ("form", "pattern"),
    [("csv", r"^(\d+),(\d)"), ("jsonl", r"(\d+),.*: (?<step_time_ms>\d)"), ("maxtext", r"(7)\.")],
)
def test_a_pattern_wins_over_any_format(tmp_path, form, pattern):
    text = FORMATS[form].replace(".", "x.").replace("7x.100", "7.x")
    text = re.sub(r"\b([89])\d\dx", r"\1x", text)
    summary = report("summary", write(tmp_path / "log", text), "--pattern", pattern)
    assert summary["formats"] == ["pattern"]
    assert summary["steps"]["median"] == {"csv": 8, "jsonl": 0.008, "maxtext": 7}[form]


@pytest.mark.parametrize("seed", range(4))
def test_a_step_takes_as_long_as_its_slowest_rank(tmp_path, seed):
    luck, next_steps, log = random.Random(seed), [0, 0, 0], ""
    while ranks := [rank for rank, step in enumerate(next_steps) if step < 30]:
        rank = luck.choice(ranks)
        log += json.dumps({"step": next_steps[rank], "rank": rank, "iter_s": 1.5 + rank}) + "\n"
        next_steps[rank] += 1
    summary = report("summary", write(tmp_path / "log", log))
    assert (summary["steps"]["count"], summary["steps"]["min"]) == (25, 3.5)
    assert not summary["warnings"]


def test_several_rows_for_a_step_are_reported(tmp_path):
    log = "step,step_time_s\n" + "".join(f"{n // 3},0.{9 - n % 3}01\n" for n in range(30))
    summary = report("summary", write(tmp_path / "log", log))
    assert (summary["steps"]["median"], warning_codes(summary)) == (0.901, {"repeated-steps"})


@pytest.mark.parametrize("cell", ["0", "-3000", "inf"])
def test_a_time_that_is_no_measurement_is_left_out(tmp_path, cell):
    summary = report("summary", write(tmp_path / "log", CLEAN + f"9,{cell}\n"))
    assert summary["steps"]["last"] == 8 and "lines-left-out" in warning_codes(summary)


def test_a_job_that_resumes_at_the_next_step_warms_up_again(tmp_path):
    log = "".join(
        "[before the start of training step] datetime: 2026-03-01 10:00:00\n" * (n % 20 == 1)
        + f" iteration {n}/ 40 | elapsed time per iteration (ms): {500 + 9e3 * (n % 20 == 1)} |\n"
        for n in range(1, 41)
    )
    summary = report("summary", write(tmp_path / "log", log))
    assert (summary["steps"]["count"], warning_codes(summary)) == (30, {"restart"})


def test_only_a_traceback_that_python_ignored_is_harmless(tmp_path):
    traceback = "Traceback (most recent call last):\nKeyError: 1\n"
    log = FORMATS["maxtext"] + "Exception ignored in: <function Loader.__del__>\n" + traceback
    assert "crashed" not in stepdiff("summary", write(tmp_path / "log", log)).stdout
    assert "crashed" in stepdiff("summary", write(tmp_path / "log", log + traceback)).stdout


@pytest.mark.parametrize(
    ("name", "peak"),
    [
        ("peak_gib", 60 * 2**30),
        ("gpu/max_mem_gb", 60e9),
        ("perf/max_memory_allocated_gb", 60 * 2**30),
        ("max_checkpoint_shard_gb", None),
    ],
)
def test_a_size_is_memory_only_if_its_name_says_so(tmp_path, name, peak):
    log = lines(lambda n, ms: json.dumps({"step": n, "step_time_ms": ms, name: 60}))
    memory = report("summary", write(tmp_path / "log", log))["memory"]
    assert (memory and memory["allocator_peak_bytes"]) == peak


@pytest.mark.parametrize(
    ("first", "last"),
    [
        ("INFO 03-04 09:00:00", "INFO 03-04 13:00:00"),
        ("I1231 22:00:00.000000", "E0101 02:00:00.000000"),
        ("Feb 29 23:00:00 node1", "Mar  1 03:00:00 node1"),
    ],
)
def test_stamps_without_a_year_give_a_rate(tmp_path, first, last):
    log = f"{first} up\nbuilt 2026-01-01 00:00:00\nlinked 2026-01-01 00:00:09\n{last} timed out\n"
    summary = report("summary", write(tmp_path / "log", log), "--count", "timed out")
    assert summary["counts"][0]["per_hour"] == 0.25


def test_a_first_record_may_be_longer_than_the_head():
    settings = json.dumps({f"option_{n}": "on" for n in range(5000)})
    log = f"{settings}\n{FORMATS['jsonl']}"
    assert report("summary", "/dev/stdin", "--skip=0", input=log)["steps"]["count"] == 8


def test_an_unknown_table_lists_its_series(tmp_path):
    log = write(tmp_path / "log", "step,apples,pears\n1,5,6\n2,7,8\n")
    assert all(word in refusal("summary", log) for word in ("apples", "pears", "--metric"))
    assert "did you mean" in refusal("summary", log, "--metric", "peers")
    assert steps_of(log, "--metric", "pears")["median"] == 7


def test_a_chart_of_several_runs_needs_a_name(tmp_path):
    head = "Step,a - throughput/duration,b - c - throughput/duration\n"
    chart = write(tmp_path / "chart.csv", head + "1,1.5,2.5\n2,,2.5\n3,1.5,2.5\n")
    assert "#" in refusal("summary", chart)
    assert (steps_of(f"{chart}#a")["count"], steps_of(f"{chart}#b - c")["median"]) == (2, 2.5)


def test_skipping_starts_again_after_a_restart(tmp_path):
    launch = [
        (n, 90.0 if n < first + 2 else 1.001) for first in (0, 10) for n in range(first, first + 15)
    ]
    log = "step,duration_s\n" + "".join(f"{n},{s}\n" for n, s in launch)
    summary = report("summary", write(tmp_path / "log", log))
    assert summary["steps"]["max"] == 1.001
    assert "restart" in warning_codes(summary)


@pytest.mark.parametrize(
    ("code", "slowness"),
    [
        ("warm-up", lambda n: 3 if n < 8 else 1),
        ("shift", lambda n: 1.1 if n > 60 else 1),
        ("drift", lambda n: 1 + n / 1000),
        ("stalls", lambda n: 20 if n in (40, 70) else 1),
        (None, lambda n: 1),
    ],
)
def test_an_unsteady_run_gets_a_warning(tmp_path, code, slowness):
    rows = "".join(f"{n},{slowness(n) * (1 + n * 7 % 11 / 5000):.5f}\n" for n in range(100))
    summary = report("summary", write(tmp_path / "log", "step,duration_s\n" + rows))
    assert warning_codes(summary) == {code} - {None}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("", "empty"),
        (b"\x7fELF\2\1\0\0" * 40, "not a"),
        (CLEAN.encode("utf-16-le"), "UTF-16"),
        ("Dear all,\n", "step"),
    ],
)
def test_what_is_no_log_gets_one_clear_line(tmp_path, content, cause):
    path = tmp_path / "a file" if content is None else write(tmp_path / "a file", content)
    line = refusal("summary", path)
    assert str(path) in line and cause in line


def test_a_number_cut_by_the_end_of_the_file_is_not_read(tmp_path):
    log = FORMATS["maxtext"] + "completed step: 9, seconds: 0.8"
    assert steps_of(write(tmp_path / "log", log))["last"] == 8


def test_a_pipe_is_a_file_too():
    done = stepdiff("summary", "/dev/stdin", "--skip=0", "--format=json", input=CLEAN)
    assert json.loads(done.stdout)["steps"]["count"] == 8


def test_every_step_series_of_the_corpus(shared):
    folder, checked = shared / "corpus" / "logs", 0
    for row in csv.DictReader((folder / "EXPECTED.tsv").open(), delimiter="\t"):
        if row["format"] in ("nccl_tests", "bench_serving", "llm_decode_bench", "nvidia_smi"):
            continue
        if row["median"]:
            steps = steps_of(folder / row["path"])
            median = float(row["median"]) / (1000 if row["unit"] == "ms" else 1)
            assert steps["median"] == pytest.approx(median, rel=1e-9), row
            assert [steps[k] for k in ("count", "first", "last")] == [
                int(row[k]) for k in ("n", "first", "last")
            ], row
            checked += 1
    assert checked > 90
