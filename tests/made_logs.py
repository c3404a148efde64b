"""The same constructed steps in every format of log, and constructed benchmark results."""

import gzip
import json
import statistics
import struct
import zlib

from made import field, varint

MS = [900.5, 812.5, 811.25, 815.0, 813.75, 810.0, 814.5, 812.0]
STEPS = list(enumerate(MS, 1))
MEDIAN = statistics.median(MS) / 1000
CLEAN = "step,step_time_ms\n" + "".join(f"{step},{ms}\n" for step, ms in STEPS)


def lines(template):
    return "".join(template(step, ms) + "\n" for step, ms in STEPS)


def levanter(step, ms):
    record = {"tracker": "json_logger", "event": "log", "step": step}
    record["metrics"] = {"throughput": {"duration": ms / 1000}}
    return f"2026-03-01T10:00:07 - 0 - levanter.json_logger - INFO :: {json.dumps(record)}"


def mllog(step, ms):
    value = {"train_step_time": ms / 1000, "reduced_train_loss": 7.1}
    record = {"key": "tracked_stats", "value": value, "metadata": {"step": float(step)}}
    return f":::MLLOG {json.dumps(record)}"


def masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(event):
    size = struct.pack("<Q", len(event))
    return size + masked_crc(size) + event + masked_crc(event)


def double_field(number, value):
    return varint(number << 3 | 1) + struct.pack("<d", value)


def tfevents(value_of):
    events = [field(3, "brain.Event:2")]
    for step, ms in STEPS:
        value = field(1, "iteration-time") + value_of(ms / 1000)
        events.append(field(2, step) + field(5, field(1, value)))
    return b"".join(map(framed, events))


def wandb(padding=9000):
    """Each record is padded, so that some of them straddle blocks."""
    data = b":W&B\xe1\xbe\x00"
    for step, ms in STEPS:
        items = {"_step": step, "throughput/duration": ms / 1000, "note": "x" * padding}
        history = b"".join(
            field(1, field(2, k) + field(16, json.dumps(v))) for k, v in items.items()
        )
        record, is_first = field(2, history + field(2, field(1, step))), True
        while record:
            if -len(data) % 32768 < 7:
                data += bytes(-len(data) % 32768)
            room = 32768 - len(data) % 32768 - 7
            part, record = record[:room], record[room:]
            kind = bytes([(2 if record else 1) if is_first else (3 if record else 4)])
            data += struct.pack("<IH", zlib.crc32(kind + part), len(part)) + kind + part
            is_first = False
    return data


FORMATS = {
    "csv": CLEAN,
    "jsonl": lines(lambda n, ms: json.dumps({"step": n, "step_time_ms": ms})),
    "json array": json.dumps([{"step": n, "step_time_ms": ms} for n, ms in STEPS], indent=1),
    "levanter": lines(levanter),
    "wandb jsonl": lines(lambda n, ms: json.dumps({"_step": n, "throughput/duration": ms / 1e3})),
    "wandb chart": '"Step","a - throughput/duration","a - throughput/duration__MIN"\n'
    + lines(lambda n, ms: f'"{n}","{ms / 1000}","0.1"'),
    "wandb": wandb(),
    "tfevents": tfevents(lambda s: varint(2 << 3 | 5) + struct.pack("<f", s)),
    "tfevents tensor": tfevents(lambda s: field(8, field(1, 2) + field(4, struct.pack("<d", s)))),
    "megatron": lines(
        lambda n, ms: (
            f" [2026-03-01 10:00:0{n}] iteration {n:8}/ 500 | consumed samples: 768 | "
            f"elapsed time per iteration (ms): {ms} | lm loss: 7.1E+00 |"
        )
    ),
    "golden": json.dumps(
        {"iteration-time": {"step_interval": 1, "values": {n: ms / 1000 for n, ms in STEPS}}}
    ),
    "nemo": lines(
        lambda n, ms: (
            f"DLL 2026-03-01 10:00:07.1 - {n} reduced_train_loss : 7.1  "
            f"train_step_timing in s : {ms / 1000}  epoch : 0"
        )
    ),
    "maxtext": lines(lambda n, ms: f"completed step: {n}, seconds: {ms / 1000}, loss: 7.100"),
    "mllog": lines(mllog),
}
SAVED = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quotes": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "quoted decimal commas": "step,step_time_ms\n"
    + lines(lambda n, ms: f'{n},"{str(ms).replace(".", ",")}"'),
    "capitals": CLEAN.upper(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "a title": "Run of 1 March, rack 4\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n"),
    "blanks": CLEAN.replace(",", " , "),
    "units below the names": CLEAN.replace("_ms\n", "\n-,[ms]\n"),
    "units twice": CLEAN.replace("_ms\n", "_ms\n-,ms\n"),
    "no-break spaces": FORMATS["megatron"].replace(" ", "\u00a0"),
    "a fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "colours": FORMATS["maxtext"]
    .replace("seconds", "\x1b[32mseconds")
    .replace(", l", "\x1b[0m, l"),
    "srun's labels": "".join(f" 0: {line}\n" for line in FORMATS["jsonl"].splitlines()),
    "every rank's copy": "".join(f"{line}\n{line}\n" for line in FORMATS["megatron"].splitlines()),
    "other output between": FORMATS["jsonl"].replace("\n", "\nsaving a checkpoint\n"),
}


SIZES = [4096, 65536, 1048576]
HEADER = """#                     out-of-place                       in-place
#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong
#   (B)  (elements)               (us)  (GB/s)  (GB/s)        (us)  (GB/s)  (GB/s)
"""


def nccl_tests(factors, luck, wrong=0):
    rows = ""
    for size, factor in zip(SIZES, factors):
        time = (20 + size / 9000) * factor * luck.gauss(1, 0.002)
        half = f"{time:.3f}  {size / time / 1e3:.2f}  {size / time / 1e3:.2f}  {wrong}"
        rows += f"  {size}  {size // 4}  float  sum  -1  {half}  {half}\n"
    return HEADER + rows + "# Out of bounds values : 0 OK\n# Avg bus bandwidth : 1.0\n"


def nccl_json(factors, luck, wrong=0):
    def result(size, factor):
        timing = {"time": 50 * factor * luck.gauss(1, 0.002), "bus_bw": 1.0, "nwrong": wrong}
        return {"size": size, "type": "float", "out_of_place": timing, "in_place": timing}

    results = [result(*cell) for cell in zip(SIZES, factors)]
    return json.dumps({"nccl_version": 22902, "env": ["KEY=hunter2"], "results": results})


def serving(factors, luck, wrong=0):
    def result(concurrency, factor):
        figures = {"output_throughput": 600 / factor * luck.gauss(1, 0.002), "mean_ttft_ms": 200.0}
        return {"num_prompts": 9, "completed": 9 - wrong, "max_concurrency": concurrency, **figures}

    return "".join(json.dumps(result(*cell)) + "\n" for cell in zip((1, 4, 8), factors))


def decode_bench(factors, luck, wrong=0):
    def result(concurrency, factor):
        cell = {"context_tokens": 32768, "concurrency": concurrency, "num_errors": wrong}
        return {**cell, "aggregate_tps": 120 / factor * luck.gauss(1, 0.002)}

    return json.dumps({"results": [*map(result, (1, 4, 8), factors)], "summary_table": {}})
