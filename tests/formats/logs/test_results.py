"""Serving results and nccl-tests in each of their forms. All inputs are constructed."""

import json
import random

import pytest
from made import write
from made_logs import HEADER, nccl_json, nccl_tests
from support import refusal, report, stepdiff, warning_codes

RESULT = {
    "max_concurrency": 16,
    "completed": 200,
    "total_input_tokens": 204800,
    "total_output_tokens": 51200,
    "output_throughput": 2412.55,
    "median_ttft_ms": 151.2,
    "p99_ttft_ms": 1300.5,
    "median_tpot_ms": 12.4,
}
PRINTED = """Traffic request rate: inf
Maximum request concurrency: 16
============ Serving Benchmark Result ============
Successful requests:                     200
Total input tokens:                      204800
Total generated tokens:                  51200
Output token throughput (tok/s):         2412.55
Peak output token throughput (tok/s):    3000.00
---------------Time to First Token----------------
Median TTFT (ms):                        151.20
P99 TTFT (ms):                           1300.50
-----Time per Output Token (excl. 1st token)------
Median TPOT (ms):                        12.40
==================================================
"""
AIPERF = {
    "request_throughput": {"unit": "requests/sec", "avg": 9.4},
    "output_token_throughput": {"unit": "tokens/sec", "avg": 2412.55},
    "time_to_first_token": {"unit": "ms", "avg": 180, "p50": 151.2, "p99": 1300.5},
    "inter_token_latency": {"unit": "ms", "avg": 13, "p50": 12.4},
    "input_config": {"perf_analyzer": {"stimulus": {"concurrency": 16}}},
}
FORMS = {
    "json": json.dumps(RESULT),
    "json after much server_info": json.dumps(
        {"max_concurrency": 16, "server_info": {"x": "y" * 70000}, **RESULT}
    ),
    "printed": PRINTED,
    "printed with a prefix": "".join(f"bench-1  | {line}\n" for line in PRINTED.splitlines()),
    "aiperf": json.dumps(AIPERF, indent=2),
    "genai-perf csv": 'Metric,avg,p99,p50\nTime To First Token (ms),180.00,"1,300.50",151.20\n'
    "Inter Token Latency (ms),13.00,20.00,12.40\n\n"
    'Metric,Value\nOutput Token Throughput (per sec),"2,412.55"\n',
}


def cells_of(path, *options):
    return report("summary", path, *options)["cells"]


def values_of(path, *options):
    return [cell["value"] for cell in cells_of(path, *options)]


@pytest.mark.parametrize("form", FORMS)
def test_the_same_serving_result_in_every_form(tmp_path, form):
    path = write(tmp_path / "result", FORMS[form])
    assert values_of(path) == pytest.approx([2412.55, 0.1512, 0.0124])
    assert cells_of(path)[0]["cell"] == ("rate=inf" if "csv" in form else "concurrency=16")
    assert values_of(path, "--metric", "p99_ttft_ms") == pytest.approx([1.3005])
    assert "p99_ttft_ms" in refusal("summary", path, "--metric", "nonsense")


def test_a_run_with_both_json_and_its_printout_counts_once(tmp_path):
    write(tmp_path / "a.log", PRINTED)
    write(tmp_path / "b.json", json.dumps({**RESULT, "random_input_len": 1024}))
    assert [cell["cell"] for cell in cells_of(tmp_path)] == ["concurrency=16,input=1024"] * 3


@pytest.mark.parametrize(
    "text",
    [
        json.dumps({**RESULT, "errors": ["", "timed out"]}),
        json.dumps({**AIPERF, "error_request_count": {"unit": "requests", "avg": 1}}),
        PRINTED.replace("Total input", "Failed requests: 1\nTotal input"),
    ],
)
def test_failed_requests_are_a_defect(tmp_path, text):
    assert "1 of its requests" in cells_of(write(tmp_path / "result", text))[0]["defect"]


def test_lengths_tell_loads_apart_only_where_they_differ(tmp_path):
    def names(*totals):
        text = "\n".join(json.dumps({**RESULT, "total_input_tokens": n}) for n in totals)
        return {cell["cell"] for cell in cells_of(write(tmp_path / "result", text))}

    assert names(25400, 818000) == {"concurrency=16,input=128", "concurrency=16,input=4096"}
    assert names(204800, 205000) == {"concurrency=16"}


@pytest.mark.parametrize(
    ("text", "cell", "value"),
    [
        ('{"total_num_tokens": 9, "requests_per_second": 2, "tokens_per_second": 7}', "offline", 7),
        ("Throughput: 2.00 requests/s, 7.00 total tokens/s, 3.00 output tokens/s\n", "offline", 7),
        ('{"avg_latency": 1.5, "latencies": [1, 2]}', "offline", 1.5),
        ("Avg latency: 1.5 seconds\n", "offline", 1.5),
        (
            '{"batch_size": 8, "input_len": 64, "output_throughput": 5, "overall_throughput": 9}',
            "batch=8,input=64",
            5,
        ),
    ],
)
def test_offline_benchmarks(tmp_path, text, cell, value):
    [found] = cells_of(write(tmp_path / "result", text))
    assert (found["cell"], found["value"]) == (cell, value)


def devices(*ranks):
    return "".join(
        f"#  Rank {n} Group 0 Pid 9 on node device 0 [0x1b] NVIDIA H100\n" for n in ranks
    )


TABLE = nccl_tests([1, 1, 1], random.Random(1))


def prefixed(prefix):
    return "".join(prefix + line + "\n" for line in (devices(0, 1) + TABLE).splitlines())


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("sum", ""),
        prefixed("[0] "),
        prefixed("node-7: ").replace("  65536", "  see note #3\nnode-7:   65536"),
        prefixed("[prterun-node-41@1,0]<stdout>:"),
        prefixed("2026-03-01T10:00:07.123456789Z "),
        prefixed("[1,0]<stdout>:").replace("  -1", "  -1[1,0]<stdout>:"),
        "[1,0]<stdout>:node:9:9 [0] NCCL INFO Channel 00\n" * 2000 + prefixed("[1,0]<stdout>:"),
    ],
    ids=["blank redop", "mpiexec", "pdsh", "MPI 5", "kubectl", "tags in rows", "much INFO"],
)
def test_the_same_nccl_table_however_it_was_launched(tmp_path, text):
    assert cells_of(write(tmp_path / "a", text)) == cells_of(write(tmp_path / "b", TABLE))


def test_tables_in_one_file_stay_apart(tmp_path):
    def first_names(text):
        summary = report("summary", write(tmp_path / "log", text))
        assert "repeated-cells" not in warning_codes(summary)
        return sorted({c["cell"] for c in summary["cells"] if c["cell"].startswith("size=4096")})

    assert first_names(TABLE + TABLE) == ["size=4096,table=1", "size=4096,table=2"]
    scaling = devices(0, 1) + TABLE + devices(0, 1, 2, 3) + TABLE
    assert first_names(scaling) == ["size=4096,ranks=2", "size=4096,ranks=4"]


def test_an_old_table_tells_of_wrong_results_only_in_its_footer(tmp_path):
    text = TABLE.replace("#wrong", "error").replace("0 OK", "4 FAILED")
    assert cells_of(write(tmp_path / "log", text))[0]["defect"]


def described(program, processes, gpu="H100"):
    config = {"nthreads": 1, "ngpus": 2, "devices": [{"device_info": gpu}] * processes}
    results = json.loads(nccl_json([1, 1, 1], random.Random(1)))
    return json.dumps({**results, "args": [f"/opt/{program}"], "config": config})


@pytest.mark.parametrize(
    ("base", "new", "comparable"),
    [
        (described("all_reduce_perf", 4), described("all_reduce_perf_mpi", 4), True),
        (described("all_reduce_perf", 4), described("all_gather_perf", 4), False),
        (described("all_reduce_perf", 4), described("all_reduce_perf", 2), False),
        (described("all_reduce_perf", 4), described("all_reduce_perf", 4, "A100"), False),
        (devices(0, 1) + TABLE, devices(0, 0) + TABLE, False),
    ],
    ids=["the same", "another test", "fewer ranks", "another GPU", "built without MPI"],
)
def test_nccl_results_of_other_tests_or_machines(tmp_path, base, new, comparable):
    paths = write(tmp_path / "base", base), write(tmp_path / "new", new)
    assert report("diff", *paths)["comparable"] == comparable


@pytest.mark.parametrize("text", [devices(0, 1), devices(0, 1) + HEADER])
def test_a_test_that_hung_before_its_first_row_is_a_failed_run(tmp_path, text):
    assert "hung" in stepdiff("summary", write(tmp_path / "log", text)).stdout


def test_nccl_lines_of_other_versions(tmp_path):
    log = "n:1:1 [0] NCCL INFO 4096 Bytes -> Algo 1 proto 2 time 9.5\n"
    log += "n:1:1 [0] NCCL INFO NCCL_IB_HCA set to mlx5_3\n"
    text = json.dumps(report("summary", write(tmp_path / "log", log)))
    assert '"RING"' in text and "mlx5_3" in text
