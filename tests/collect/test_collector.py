"""The real collector library, against a stand-in CUPTI and NCCL."""

import re
import signal
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from standin_job import (
    KERNELS_A_STEP,
    LIBRARY,
    MIB,
    OTHER_BUILD,
    STEP_SOURCES,
    collectives,
    command,
    environment,
    needs_collector,
    record,
    summary,
)
from support import report, stepdiff, warning_codes

pytestmark = needs_collector


def facts_of(document):
    return {fact["name"]: fact["value"] for fact in document["facts"]}


def test_all_that_the_job_issued_is_recorded(run):
    record(run, threads=2, start_ms=300)
    found = summary(run)
    gpu = found["gpu"]
    assert (gpu["ranks"], gpu["kernels"], gpu["copies"], gpu["memsets"]) == (2, 144, 24, 24)
    assert collectives(found) == {
        "all_gather": (48, 0, 384, 48 * MIB),
        "all_reduce": (24, 0, 192, 24 * 4096),
    }
    assert found["memory"]["driver_peak_bytes"] == 1024 * MIB
    assert found["memory"]["device_peak_bytes"] == 1524 * MIB
    assert found["memory"]["limit_bytes"] == 80 << 30
    assert found["memory"]["allocator_peak_bytes"] is None
    facts = facts_of(found)
    assert (facts["gpu"], facts["nccl"], facts["driver"]) == ("Stand-in GPU", "2.29.7", "580.0")
    assert not found["warnings"]


@pytest.mark.parametrize("nccl", ["22809", "22907"])
@pytest.mark.parametrize("devices", [1, 2])
@pytest.mark.parametrize("graph", [0, 1])
def test_copy_engine_calls_are_told_from_other_copies(run, nccl, devices, graph):
    if graph and nccl == "22809":
        nccl = "23007"
    record(run, gather="copy-engine", threads=2, devices=devices, graph=graph,
           env={"STANDIN_NCCL": nccl})  # fmt: skip
    found = summary(run, "--steps", "2-11")
    assert found["gpu"]["ranks"] == 2
    assert found["gpu"]["copies"] == 20 * 9
    assert collectives(found)["all_gather"] == (0, 40, 0, 40 * MIB)


@pytest.mark.parametrize("nccl", ["22705", "22809", "22907"])
@pytest.mark.parametrize("ranges", [{}, {"NCCL_NVTX_DISABLE": "1"}])
@pytest.mark.parametrize("grouped", [0, 3])
def test_every_plugin_version_gives_the_true_method(run, nccl, ranges, grouped):
    record(run, grouped=grouped, env={"STANDIN_NCCL": nccl, **ranges})
    found = summary(run)
    reduces = 12 * max(grouped, 1)
    assert collectives(found) == {
        "all_gather": (24, 0, 192, 24 * MIB),
        "all_reduce": (reduces, 0, 96, reduces * 4096),
    }
    methods = {(g["algorithm"], g["protocol"], g["channels"]) for g in found["call_groups"]}
    assert methods == {("TREE", "LL128", 8)}


@pytest.mark.parametrize(("ranges", "size"), [({}, 24 * MIB), ({"NCCL_NVTX_DISABLE": "1"}, None)])
def test_older_nccl_degrades_to_names(run, ranges, size):
    record(run, env={"STANDIN_NCCL": "22602", **ranges})
    assert collectives(summary(run))["all_gather"] == (24, 0, 192, size)


@pytest.mark.parametrize("ranges", [{}, {"NCCL_NVTX_DISABLE": "1"}])
def test_an_all_to_all_is_one_call(run, ranges):
    record(run, extra="all-to-all", world=4, env=ranges)
    assert collectives(summary(run))["all_to_all"] == (12, 0, 48, 12 * 4 * MIB)


def test_a_one_sided_put_is_communication(run):
    record(run, extra="put")
    assert collectives(summary(run))["other"] == (0, 12, 0, 12 * MIB)


@pytest.mark.skipif(bool(OTHER_BUILD), reason="that build's job is given the plugin")
@pytest.mark.parametrize("function", ["ncclCommInitRank", "ncclCommInitAll", "ncclCommGrow"])
def test_a_communicators_size_is_known_without_our_plugin(run, function):
    variables = {"NCCL_PROFILER_PLUGIN": "theirs", "STANDIN_NCCL_INIT": function}
    record(run, extra="all-to-all", world=4, env=variables)
    assert collectives(summary(run))["all_to_all"][3] == 12 * 4 * MIB


def test_a_batch_counts_as_all_its_copies(run):
    record(run, extra="batch")
    assert summary(run)["gpu"]["copies"] == 12 * (1 + 7)


@pytest.mark.parametrize(
    "usage",
    [
        {"nvtx": "other-thread"},
        {"nvtx": "interleaved"},
        {"nvtx": "payload"},
        {"range": "ProfilerStep#%d, op_id = 77"},
    ],
)
def test_a_step_ends_where_its_range_does(run, usage):
    record(run, log=0, **usage)
    found = summary(run)
    assert (found["steps"]["count"], found["steps"]["last"]) == (12, 11)
    assert summary(run, "--steps", "11")["gpu"]["kernels"] == KERNELS_A_STEP


def test_collectives_in_a_graph_count_at_every_replay(run):
    record(run, graph=1, grouped=2)
    assert collectives(summary(run)) == {
        "all_gather": (24, 0, 192, 24 * MIB),
        "all_reduce": (24, 0, 96, 24 * 4096),
    }


@pytest.mark.parametrize("source", STEP_SOURCES)
def test_steps_line_up_with_the_log(run, source):
    record(run, first=100, spike_at=107, **STEP_SOURCES[source])
    found = summary(run, "--steps", "106-108")
    assert found["gpu"]["kernels"] == 3 * KERNELS_A_STEP
    assert found["memory"]["peaks"][0]["step"] == 107
    assert found["memory"]["driver_peak_bytes"] == 1280 * MIB


def test_a_rank_that_ends_its_step_just_after_the_line_keeps_its_numbers(run):
    settings = {**STEP_SOURCES["optimizer"], "step_ms": 100, "threads": 2, "others_late_ms": 1}
    record(run, first=100, **settings)
    assert summary(run, "--steps", "100")["gpu"]["kernels"] == 2 * KERNELS_A_STEP


@pytest.mark.parametrize("window", [[], ["--trace-steps", "5-7"]])
def test_memsets_can_be_left_out_and_the_run_says_so(run, window):
    record(run, "--no-memsets", *window, step_ms=20)
    for path in (run, *run.glob("*.stepdiff")):
        found = summary(path, "--steps", "5-7")
        assert (found["gpu"]["kernels"], found["gpu"]["memsets"]) == (3 * KERNELS_A_STEP, 0)
        assert "no-memsets" in warning_codes(found)
        assert facts_of(found)["profiler"] == "stepdiff --no-memsets"


def test_runs_with_and_without_memsets_are_not_taken_for_alike(tmp_path):
    record(tmp_path / "with", env={"STEPDIFF_NO_MEMSETS": "1"})  # left over from another run
    record(tmp_path / "without", "--no-memsets")
    assert summary(tmp_path / "with")["gpu"]["memsets"] == 12
    arms = ["--arm", "control", tmp_path / "with", "--arm", "new", tmp_path / "without"]
    assert "different-profilers" in warning_codes(report("verdict", *arms, status=None))


@pytest.mark.parametrize(
    ("options", "left_over", "expected"), [(["--no-memsets"], "0", "1"), ([], "1", "unset")]
)
def test_the_exports_alone_decide_on_memsets(run, options, left_over, expected):
    shell = environment(STEPDIFF_NO_MEMSETS=left_over)
    exports = stepdiff("env", "-o", run, *options, env=shell).stdout
    script = exports + 'printf %s "${STEPDIFF_NO_MEMSETS-unset}"'
    assert subprocess.check_output(["sh", "-c", script], env=shell, text=True) == expected


@pytest.mark.parametrize("cupti", [{}, {"STANDIN_CUPTI": "28"}, {"STANDIN_FINALIZE": "1"}])
def test_it_yields_to_another_profiler_and_resumes(run, cupti):
    done = record(run, profile_from=6, profile_until=9, start_ms=200, env=cupti)
    assert f"the profiler saw {3 * KERNELS_A_STEP} kernels" in done.stdout
    found = summary(run)
    assert found["gpu"]["kernels"] == 9 * KERNELS_A_STEP
    assert collectives(summary(run, "--steps", "9-11"))["all_gather"] == (6, 0, 48, 6 * MIB)
    assert found["memory"]["driver_peak_bytes"] == (1024 + 64) * MIB
    assert warning_codes(found) == {"collector-yielded", "missing-ranks"}


def test_allocations_that_nvml_cannot_make_up_for_are_admitted(run):
    record(run, profile_from=6, profile_until=9, env={"STANDIN_OTHER_PIDS": "1"})
    assert "driver-memory-partial" in warning_codes(summary(run))


def test_a_profiler_that_takes_over_unannounced_is_noticed(run):
    record(run, profile_from=6, profile_until=9, polite=0, step_ms=200)
    assert "collector-displaced" in warning_codes(summary(run))


def test_flushing_ends_once_another_profiler_has_taken_over(run):
    done = record(run, profile_from=3, profile_until=11, polite=0, step_ms=400)
    assert int(re.search(r"met (\d+) flushes", done.stdout)[1]) <= 2  # of six that fell due


def test_a_busy_gpu_is_not_taken_for_another_profiler(run):
    record(run, busy_from=2, step_ms=300, env={"STANDIN_CUPTI": "20"})
    found = summary(run)
    assert found["gpu"]["kernels"] == 12 * KERNELS_A_STEP
    assert warning_codes(found) == {"missing-ranks"}


@pytest.mark.parametrize("fault", [{}, {"STANDIN_WRONG_GRAPH_IDS": "1"}])
def test_replays_after_a_yield_stay_in_their_steps(run, fault):
    record(run, graph=1, profile_from=3, profile_until=5, step_ms=4, env=fault)
    found = summary(run, "--steps", "8-9")
    assert found["gpu"]["kernels"] == 2 * KERNELS_A_STEP
    assert ("work-without-launch" in warning_codes(found)) == bool(fault)


def test_hardware_tracing_that_a_profiler_left_on_is_reported(run):
    cupti = {"STANDIN_CUPTI": "130200", "STANDIN_HARDWARE_TRACING": "1"}
    record(run, profile_from=3, profile_until=5, env=cupti)
    assert "hardware-tracing" in warning_codes(summary(run))


def test_a_failed_start_leaves_nothing_enabled(run):
    done = record(run, show_cost=1, env={"STANDIN_REFUSED_KIND": "10"})  # kernels
    assert "no GPU work is recorded" in done.stderr and "cost tracing" not in done.stderr


@pytest.mark.parametrize(
    ("variable", "reason"),
    [("NSYS_PROFILING_SESSION_ID", "Nsight Systems"), ("STANDIN_BUSY", "MULTIPLE_SUBSCRIBERS")],
)
def test_it_steps_aside_and_says_so(run, variable, reason):
    assert reason in record(run, env={variable: "1"}).stderr
    found = summary(run)
    assert found["steps"]["count"] == 12
    assert any(w["code"] == "not-traced" and reason in w["message"] for w in found["warnings"])


@pytest.mark.parametrize("fault", [{"drop_at": 7}, {"untimed_at": 7}, {"incomplete_at": 7}])
def test_lost_records_are_reported(run, fault):
    record(run, **fault)
    assert "records-dropped" in warning_codes(summary(run))


@pytest.mark.parametrize(
    ("ending", "statuses"),
    [("kill", (-signal.SIGKILL, 137)), ("abort", (-signal.SIGABRT, 134)), ("_exit", (0,))],
)
def test_a_sudden_end_leaves_all_but_the_last_moment(run, ending, statuses):
    assert record(run, die_at=8, ending=ending, linger_ms=2000, status=None).returncode in statuses
    found = summary(run)
    assert found["gpu"]["kernels"] == 8 * KERNELS_A_STEP
    assert "recording-cut" in warning_codes(found)


def test_a_forked_loader_neither_records_nor_spoils(run):
    record(run, fork_at=3)
    assert len(list(run.glob("*.stepdiff"))) == 1
    found = summary(run)
    assert found["gpu"]["kernels"] == 12 * KERNELS_A_STEP
    assert warning_codes(found) == {"missing-ranks"}


def test_a_full_disk_neither_blocks_nor_fails_the_job(run):
    done = record(run, file_limit=20_000, steps=40, kernels=20_000, step_ms=20)
    assert done.stderr.count("cannot be written") == 1
    assert done.stdout.count("step_time_ms") == 40
    [recording] = run.glob("*.stepdiff")
    assert recording.stat().st_size == 20_000


def test_a_disk_that_comes_back_gets_a_count_of_what_was_dropped(run, tmp_path):
    variables = environment(
        STEPDIFF_DIR=str(run), CUDA_INJECTION64_PATH=str(LIBRARY), NCCL_NVTX_DISABLE="1"
    )
    job = command(steps=30, kernels=20_000, die_at=29, ending="_exit", linger_ms=4000)
    with subprocess.Popen(job, env=variables, stdout=subprocess.PIPE, text=True) as process:
        next(line for line in process.stdout if '"step": 28,' in line)
        run.mkdir()
    found = summary(run)
    [message] = [w["message"] for w in found["warnings"] if w["code"] == "records-dropped"]
    dropped = int(re.search(r"(\d+) records", message)[1])
    assert 0 < found["gpu"]["kernels"] < 29 * 20_003 <= found["gpu"]["kernels"] + dropped


@pytest.mark.parametrize(
    "names",
    [
        ("RANK", "WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_NTASKS"),
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ],
)
def test_tasks_of_one_launch_share_a_directory(run, names):
    def task(rank):
        variables = {names[0]: str(rank), names[1]: "4", "STEPDIFF_RUN_ID": "one launch"}
        record(run, rank=rank, world=4, spike_at=5 if rank == 2 else -1, env=variables)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(task, range(4)))
    found = summary(run)
    assert (found["gpu"]["ranks"], found["memory"]["peak_rank"]) == (4, 2)
    assert not found["warnings"]


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        ({"SLURM_PROCID": "5", "SLURM_NTASKS": "8", "SLURM_STEP_ID": "0"}, 5),
        ({"SLURM_PROCID": "5", "SLURM_NTASKS": "8"}, 0),  # a batch script
        ({"PMIX_RANK": "5"}, 5),
        ({"JOB_COMPLETION_INDEX": "5"}, 5),
    ],
)
def test_the_collector_and_record_agree_on_the_rank(run, variables, rank):
    record(run, world=1, env={**variables, "STEPDIFF_RUN_ID": "one launch"})
    assert summary(run)["memory"]["peak_rank"] == rank
    assert (run / (f"output-task{rank}.log" if rank else "output.log")).exists()


def stored_bytes(run):
    """All that a run holds, with its chunks inflated."""
    stored = b""
    for path in run.iterdir():
        data = path.read_bytes()
        stored += data
        at = 12
        while path.suffix == ".stepdiff" and at < len(data):
            size = int.from_bytes(data[at : at + 4], "little")
            stored += zlib.decompress(data[at + 12 : at + 12 + size])
            at += 12 + size
    return stored


def test_settings_are_kept_and_secrets_are_not(run):
    secrets = {"HF_TOKEN": "hunter2", "NCCL_AUTH_TOKEN": "hunter2", "EDITOR": "hunter2"}
    record(run, env={"NCCL_PROTO": "LL128", **secrets}, **{"--api-key": "hunter2"})
    assert b"hunter2" not in stored_bytes(run)
    [recording] = run.glob("*.stepdiff")
    assert facts_of(report("summary", recording))["NCCL_PROTO"] == "LL128"


@pytest.mark.skipif(bool(OTHER_BUILD), reason="the exports name this build's collector")
def test_the_exports_of_env_record_too(run):
    exports = stepdiff("env", "-o", run, env=environment()).stdout
    subprocess.run(["sh", "-c", exports + 'exec "$@"', "sh", *command()], env=environment(),
                   check=True, stdout=subprocess.DEVNULL)  # fmt: skip
    found = summary(run)
    assert (found["steps"]["count"], found["gpu"]["kernels"]) == (12, 12 * KERNELS_A_STEP)


def test_it_exports_only_its_entry_points_and_needs_only_libc():
    def words(*tool):
        return subprocess.run([*tool, LIBRARY], capture_output=True, text=True, check=True).stdout

    symbols = re.findall(
        r" (?:FUNC|OBJECT) +\w+ +\w+ +\d+ (\w+)", words("readelf", "-W", "--dyn-syms")
    )
    assert "InitializeInjection" in symbols
    assert all(
        re.match("InitializeInjection|ncclProfiler_v|ncclTunerPlugin_v|stepdiff", name)
        for name in symbols
    )
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", words("readelf", "-d"))
    assert all(re.fullmatch(r"lib(c|dl|pthread|[at]san|ubsan)|ld-linux.*", name) for name in needed)
