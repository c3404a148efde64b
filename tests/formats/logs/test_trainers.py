"""What each trainer writes gives its speed, its loss and the work in a step.

data/logs holds real output of transformers 5.17.0 and Lightning 2.6.6, from tiny random models on a
CPU. Their steps sleep for 0.25 s and 0.1 s. All other logs here are constructed.
"""

import json
import random
import re
import statistics

import pytest
from made import field, write
from made_logs import double_field, framed
from support import DATA, refusal, report, warning_codes

REAL = DATA / "logs"
START = 1772359200  # 2026-03-01 10:00:00


def stamp(seconds):
    whole = int(seconds)
    return f"10:{whole // 60:02}:{whole % 60:02}"


def summary_of(tmp_path, text, *options, name="log"):
    return report("summary", write(tmp_path / name, text), *options)


@pytest.mark.parametrize(
    ("name", "seconds", "count"),
    [
        ("trainer.log", 0.258, 19),
        ("trainer.tfevents", 0.258, 6),
        ("trainer_state.json", 6.6124 / 24, 1),
        ("trainer-no-bar.log", 7.038 / 24, 1),
        ("lightning.tfevents", 0.107, 14),
    ],
)
def test_real_logs_without_a_step_time_get_one_from_their_clock(name, seconds, count):
    summary = report("summary", REAL / name)
    assert (summary["steps"]["unit"], summary["steps"]["count"]) == ("s", count)
    assert summary["steps"]["score"] == pytest.approx(seconds, rel=0.02)
    assert "derived-steps" in warning_codes(summary)


def test_the_trainers_average_since_the_start_is_undone():
    path = REAL / "trainer-tokens.log"
    clock = [float(t) for t in re.findall(r"runtime': '([\d.]+)', 'train_tok", path.read_text())]
    rates = [128 / (after - before) for before, after in zip(clock, clock[1:])]
    steps = report("summary", path, "--skip=0")["steps"]
    assert steps["median"] == pytest.approx(statistics.median(rates), rel=0.005)


def test_the_average_is_undone_without_the_runtime_too(tmp_path):
    def record(n):
        seen = {"train/num_input_tokens_seen": 4000 * n, "train/global_step": 10 * n}
        return row(**seen, **{"train/train_tokens_per_second": 4000 * n / (30 + 2 * n)})

    summary = summary_of(tmp_path, "".join(map(record, range(1, 20))))
    assert summary["steps"]["score"] == pytest.approx(2000)


def test_a_jobs_own_json_lines_are_read_among_deepspeeds(tmp_path):
    lines = (WITH_LOSS[form](n, 0.8, "2.5") for n in range(12) for form in ("deepspeed", "jsonl"))
    assert summary_of(tmp_path, "".join(lines))["steps"]["score"] == 0.8


def test_a_log_with_a_loss_and_no_speed_still_gives_its_counts(tmp_path):
    log = "".join(f"step {n} loss 2.5\n" for n in range(12)) + "timed out\n"
    assert summary_of(tmp_path, log, "--count", "timed out")["counts"][0]["count"] == 1


def test_lightning_needs_its_throughput_monitor_or_tensorboard():
    steps = report("summary", REAL / "lightning-throughput.csv")["steps"]
    assert steps["score"] == pytest.approx(4 / 0.106, rel=0.01)
    assert "train_loss" in refusal("summary", REAL / "lightning.csv")


def test_the_trainers_zero_for_a_nan_loss_is_seen_through():
    arms = ["--arm", "control", REAL / "trainer.log", "--arm", "new", REAL / "trainer-nan.log"]
    assert report("verdict", *arms)["overall"][0]["verdict"] == "invalid"


def test_a_long_bar_is_timed_by_its_clock_and_not_by_evaluation(tmp_path):
    text = "Map: 100%|##| 9/9 [00:40<00:00, 4.40s/it]\n"
    for n in range(1, 201):
        clock = stamp(30 + 1.25 * n + 20 * (n // 50 - (n % 50 == 0)))[3:]
        bar = f"\r{n // 2:3}%|##  | {n}/200 [{clock}<01:00,  9.99s/it]"
        text += bar + ("\r{'loss': 2.5, 'epoch': 0.1}\n" + bar) * (n % 10 == 0)
        text += "\n\r100%|####| 7/7 [00:20<00:00,  2.86s/it]\n" * (n % 50 == 0)
    assert summary_of(tmp_path, text)["steps"]["score"] == pytest.approx(1.25, rel=0.01)


def mllog(key, seconds, value=None, **metadata):
    event = {"time_ms": (START + seconds) * 1000, "key": key, "value": value, "metadata": metadata}
    return f":::MLLOG {json.dumps(event)}\n"


def row(**values):
    return json.dumps(values) + "\n"


# For step n, with a time in seconds and a loss as text.
WITH_LOSS = {
    "megatron": lambda n, s, loss: (
        f" iteration {n}/ 99 | elapsed time per iteration (ms): {s * 1000:.1f} |"
        + f" lm loss: {loss} |" * (loss != "nan")
        + " number of skipped iterations:   0 | number of nan iterations:   0 |\n"
    ),
    "nemo": lambda n, s, loss: (
        f"DLL 2026-03-01 10:00:07.1 - {n} reduced_train_loss : {loss}  "
        f"train_step_timing in s : {s:.4f}  epoch : 0\n"
    ),
    "nemo 2": lambda n, s, loss: (
        f"Training epoch {n // 8}, iteration {n % 8}/7 | train_step_timing in s: {s:.4} | "
        f"reduced_train_loss: {loss} | global_step: {n}\n"
    ),
    "maxtext": lambda n, s, loss: f"completed step: {n}, seconds: {s:.4f}, loss: {loss}\n",
    "mllog": lambda n, s, loss: mllog(
        "tracked_stats", n, {"train_step_time": s, "reduced_train_loss": float(loss)}, step=n
    ),
    "nanogpt": lambda n, s, loss: f"iter {n}: loss {loss}, time {s * 1000:.2f}ms, mfu -100.00%\n",
    "torchtitan of 2024": lambda n, s, loss: (
        f"[rank0]:2024-05-02 09:10:00,100 - root - INFO - step: {n}  loss: {loss}  "
        f"memory: 41.20GiB(52.07%)  wps: {4000 / s:,.0f}  mfu: 28.00%\n"
    ),
    "torchtune": lambda n, s, loss: (
        f"Step {n} | loss:{loss} lr:2e-05 tokens_per_second_per_gpu:{4000 / s} \n"
    ),
    "deepspeed": lambda n, s, loss: (
        f"[INFO] [timer.py:260:stop] epoch=0/micro_step={2 * n}/global_step={n}, "
        f"RunningAvgSamplesPerSec=9.5, CurrSamplesPerSec={4000 / s}, MemAllocated=1.0GB, "
        f"MaxMemAllocated=2.0GB\nStep {n}, Loss: {loss}\n"
    ),
    "jsonl": lambda n, s, loss: row(step=n, step_time_s=s, train={"loss": float(loss)}),
    "csv": lambda n, s, loss: "step,loss,step_time_s\n" * (n == 1) + f"{n},{loss},{s}\n",
    "tfevents": lambda n, s, loss: framed(
        field(2, n) + field(5, scalar("iteration-time", s) + scalar("lm loss", float(loss)))
    ).decode("latin-1"),
}


def scalar(tag, value):
    return field(1, field(1, tag) + field(8, field(1, 2) + double_field(6, value)))


def verdict_of(tmp_path, line_of, *options):
    """`line_of` is given whether the run is of the arm, the step and its time."""
    luck = random.Random(1)
    for arm, seconds in ("control", 0.8), ("new", 0.7):
        for run in range(3):
            steps = [(n, seconds * luck.gauss(1, 0.01)) for n in range(1, 21)]
            text = "".join(line_of(arm == "new", *step) for step in steps)
            write(tmp_path / arm / str(run), text.encode("latin-1"))
    return report("verdict", tmp_path, *options)["overall"][0]["verdict"]


@pytest.mark.parametrize("form", WITH_LOSS)
def test_every_format_gives_its_speed_and_its_loss(tmp_path, form):
    line = WITH_LOSS[form]
    log = "".join(line(n, 0.8, "2.5") for n in range(1, 21))
    steps = summary_of(tmp_path, log.encode("latin-1"))["steps"]
    assert (steps["first"], steps["last"]) == (6, 20)
    assert steps["score"] == pytest.approx(5000 if steps["higher_is_better"] else 0.8)
    assert verdict_of(tmp_path / "a", lambda _, n, s: line(n, s, "2.5")) == "better"
    diverged = lambda new, n, s: line(n, s, "nan" if new and n > 14 else "2.5")  # noqa: E731
    assert verdict_of(tmp_path / "b", diverged) == "invalid"


def test_the_loss_is_read_beside_a_pattern(tmp_path):
    def line(new, n, s):
        return f"batch {n}, loss={'inf' if new and n == 2 else 2.5}, took {s:.4f} s\n"

    assert verdict_of(tmp_path, line, "--pattern", r"batch (\d+).*took ([\d.]+)") == "invalid"


def test_one_nan_is_found_in_a_loss_too_long_to_keep(tmp_path):
    for arm in "control", "new":
        rows = [f"{n},{1 + len(arm) + n % 7 / 100},2.5\n" for n in range(50_000)]
        rows[40_001] = rows[40_001].replace(",2.5", ",nan" if arm == "new" else ",2.5")
        write(tmp_path / arm / "log", "step,duration_s,loss\n" + "".join(rows))
    assert report("verdict", tmp_path)["overall"][0]["verdict"] == "invalid"


@pytest.mark.parametrize(
    "work",
    [
        lambda n, s, batch: {"global_batch_size": batch},
        lambda n, s, batch: {"consumed_samples": n * batch},
        lambda n, s, batch: {"throughput/total_tokens": n * batch * 4096},
        lambda n, s, batch: {"tokens_per_second": batch * 4096 / s},
        lambda n, s, batch: {"skipped": int(batch < 64)},
        lambda n, s, batch: {"skipped_steps": 3 + n * (batch < 64)},
    ],
)
def test_less_work_in_a_step_is_seen(tmp_path, work):
    def lines(batch):
        return lambda new, n, s: row(step=n, step_time_s=s, **work(n, s, batch if new else 64))

    assert verdict_of(tmp_path / "same", lines(64)) == "better"
    assert verdict_of(tmp_path / "less", lines(32)) == "invalid"


def test_a_rate_that_includes_a_wait_says_nothing_of_the_batch(tmp_path):
    def line(_, n, s):
        return row(step=n, step_time_s=s, tokens_per_second=4096 / (s + 0.2))

    assert verdict_of(tmp_path, line) == "better"


CLOCKS = {
    "W&B of a Trainer": lambda n: row(
        _step=n, _timestamp=START + 7.5 * n, **{"train/global_step": 10 * n, "train/loss": 2.5}
    ),
    "a table of stamps": lambda n: (
        "step,timestamp\n" * (n == 1) + f"{10 * n},2026-03-01 {stamp(7.5 * n)}.{n % 2 * 5}\n"
    ),
    "elapsed time": lambda n: row(step=10 * n, elapsed_ms=7500 * n, loss=2.5),
    "a clock named like a step time": lambda n: row(step=10 * n, time_s=7.5 * n),
    "Python's logging": lambda n: (
        f"2026-03-01 {stamp(7.5 * n)},{n % 2 * 5}00 - INFO - step {10 * n}, loss 2.5\n"
    ),
    "glog in whole seconds": lambda n: f"I0301 {stamp(0.75 * n)} 77 train.py:9] Iteration: {n}\n",
    "MLPerf's blocks": lambda n: (
        mllog("block_start", 10 * n, step=10 * n - 10, samples_count=64)
        + mllog("block_stop", 10 * n + 7.5, step=10 * n, samples_count=64)
    ),
}


@pytest.mark.parametrize("form", CLOCKS)
def test_step_time_follows_from_step_numbers_and_a_clock(tmp_path, form):
    summary = summary_of(tmp_path, "".join(map(CLOCKS[form], range(1, 101))))
    assert summary["steps"]["score"] == pytest.approx(0.75, rel=0.01)
    assert "derived-steps" in warning_codes(summary)


def test_mlperf_without_steps(tmp_path):
    run = mllog("run_start", 5) + mllog("run_stop", 905, status="success")
    [cell] = summary_of(tmp_path, run)["cells"]
    assert (cell["value"], cell["defect"]) == (900, None)
    assert summary_of(tmp_path, run.replace("success", "aborted"))["cells"][0]["defect"]
    blocks = "".join(
        mllog("block_start", 10 * n, samples_count=64 * n)
        + mllog("block_stop", 10 * n + 8, samples_count=64 * n + 64)
        for n in range(4)
    )
    assert summary_of(tmp_path, blocks + run)["steps"]["score"] == 8


def test_deepspeeds_step_is_more_than_the_optimizers(tmp_path):
    parts = {"forward": 230, "backward": 460, "step": 35}
    values = b"".join(scalar(f"Train/Samples/elapsed_time_ms_{k}", v) for k, v in parts.items())
    events = b"".join(framed(field(2, 64 * n) + field(5, values)) for n in range(1, 9))
    assert summary_of(tmp_path, events)["steps"]["score"] == pytest.approx(0.725)


@pytest.mark.parametrize("extension", ["csv", "json"])
def test_tensorboards_downloads(tmp_path, extension):
    rows = [[START + 2.5 * n, n, 750.0] for n in range(12)]
    table = "Wall time,Step,Value\n" + "".join(f"{t},{n},{v}\n" for t, n, v in rows)
    text = table if extension == "csv" else json.dumps(rows)
    scores = {"run": 750, "run-a-tag-train_step_time_ms": 0.75, "run-a-tag-train_loss": 2.5}
    for name, score in scores.items():
        assert summary_of(tmp_path, text, name=f"{name}.{extension}")["steps"]["score"] == score


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["device/samples_per_sec", "samples_per_sec"], "samples_per_sec"),
        (["throughput/device/tokens_per_sec", "throughput/tokens_per_sec"], "throughput/tokens"),
        (["eval/tokens_per_second", "train/samples_per_second"], "train/samples"),
        (["val/samples_per_sec"], None),
    ],
)
def test_the_rate_of_the_whole_training_job_is_scored(tmp_path, names, chosen):
    log = "".join(row(step=n, **dict.fromkeys(names, 9.5)) for n in range(12))
    if chosen:
        assert summary_of(tmp_path, log)["steps"]["metric"].startswith(chosen)
    else:
        assert "--metric" in refusal("summary", write(tmp_path / "log", log))
