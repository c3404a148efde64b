"""Arms within one run, inside the job: the real collector against a stand-in NCCL."""

import json
import random
import subprocess
import sys
from collections import Counter
from itertools import groupby

import pytest
from standin_job import HOOKS, LIBRARY, environment, needs_collector, record, summary
from support import BUILD, TOP

pytestmark = needs_collector

HELPERS = BUILD / "tests" / "collect"
ARMS = "seed=5 block=2 arm=ll128 NCCL_PROTO=LL128 arm=tree NCCL_ALGO=Tree"
IMPATIENT = " patience_ms=30"
STEP = "g4096 r1024 r1024 . "
STEPS = "c7 " + STEP * 40
CONTROL, LL128, TREE = "RING/SIMPLE/8/512", "RING/LL128/8/512", "TREE/SIMPLE/8/512"
CALLS_OF = {"control": [CONTROL] * 3, "ll128": [LL128] * 3, "tree": [CONTROL, TREE, TREE]}
WITHOUT_COLLECTOR = dict.fromkeys([*HOOKS, "NCCL_TUNER_PLUGIN"])


def choices_in(directory):
    files = sorted(directory.glob("*.stepdiff"))
    lines = subprocess.check_output([HELPERS / "print_choices", *files], text=True).splitlines()
    return [json.loads(line) for line in lines]


class Job:
    """Runs a process for each script. `odd` changes the last rank's variables; None unsets one."""

    def __init__(self, directory, *scripts, arms=ARMS, odd=None, **variables):
        directory.mkdir(exist_ok=True)
        common = {
            **dict.fromkeys([*HOOKS, "NCCL_TUNER_PLUGIN"], LIBRARY),
            "STEPDIFF_DIR": directory,
            "STEPDIFF_ARMS": arms,
            "WORLD_SIZE": len(scripts),
            "STANDIN_TUNING": 1,
            "STANDIN_NCCL": 23007,
            **variables,
        }
        processes = []
        for rank, script in enumerate(scripts):
            own = {"RANK": rank, **common, **(odd or {} if rank == len(scripts) - 1 else {})}
            path = directory.with_suffix(f".{rank}")
            path.write_text(script)
            with path.open() as words:
                processes.append(
                    subprocess.Popen(
                        [HELPERS / "scripted_job", str(rank), str(len(scripts))],
                        env=environment(**{k: str(v) for k, v in own.items() if v is not None}),
                        stdin=words,
                        stdout=subprocess.PIPE,
                        stderr=subprocess.PIPE,
                        text=True,
                    )
                )
        outputs = [process.communicate(timeout=60) for process in processes]
        self.errors = "".join(errors for _, errors in outputs)
        assert not any(process.returncode for process in processes), self.errors
        assert len({output for output, _ in outputs}) == 1, "the ranks disagree"
        self.calls = outputs[0][0].split()
        self.processes = choices_in(directory)
        self.refusals = " ".join(text for one in self.processes for text in one["refusals"])

    @property
    def steps(self):
        """Those of the rounds, from one rank."""
        return [step for step in self.processes[0]["ranks"][0] if step["round"] >= 0]

    def calls_by_arm(self, per_step=3):
        found = {}
        for step in self.steps:
            calls = self.calls[per_step * step["turn"] :][:per_step]
            assert found.setdefault(step["arm"], calls) == calls
        return found

    def tallies(self, arm):
        kinds = "changed", "unchanged", "inapplicable", "irregular"
        return {tuple(step[kind] for kind in kinds) for step in self.steps if step["arm"] == arm}


@pytest.mark.parametrize(
    ("nccl", "version"), [(22203, 3), (22403, 4), (22707, 4), (22809, 5), (23007, 6), (23203, 6)]
)
def test_every_version_switches(run, nccl, version):
    job = Job(run, STEPS, STEPS, STANDIN_NCCL=nccl)
    assert job.calls_by_arm() == CALLS_OF
    assert all(step["pure"] for step in job.steps) and len(job.steps) == 30
    assert [job.tallies(arm) for arm in CALLS_OF] == [
        {(0, 3, 0, 0)},
        {(3, 0, 0, 0)},
        {(2, 0, 1, 0)},
    ]
    assert (job.processes[0]["version"], job.errors) == (version, "")
    assert {LL128, TREE} <= set(job.calls[: 3 * job.steps[0]["turn"]]), "an arm was not warmed up"


def test_record_loads_the_tuner_and_the_recording_shows_each_arm(run):
    site = {"NCCL_TUNER_PLUGIN": str(HELPERS / "libnccl-tuner-v5.so")}
    record(run, env={"STEPDIFF_ARMS": ARMS, **site}, threads=2, steps=30)
    [process] = choices_in(run)
    assert (process["site"], len(process["ranks"])) == ("site", 2)
    assert not summary(run)["warnings"]
    for arm, protocol in ("control", "LL"), ("ll128", "LL128"):
        step = next(step for step in reversed(process["ranks"][1]) if step["arm"] == arm)
        groups = summary(run, "--steps", step["turn"])["call_groups"]
        assert step["pure"] and {group["protocol"] for group in groups} == {protocol}


@pytest.mark.parametrize(("way", "asked"), [({"gather": "copy-engine"}, 1), ({"graph": 1}, 0)])
def test_calls_that_bypass_the_tuner_are_in_no_count(run, way, asked):
    record(run, env={"STEPDIFF_ARMS": ARMS}, threads=2, steps=20, **way)
    kinds = "changed", "unchanged", "inapplicable", "irregular"
    steps = choices_in(run)[0]["ranks"][0][1:]
    assert {sum(step[kind] for kind in kinds) for step in steps} == {asked}


def test_own_arms_load_no_tuner(run):
    record(run, env={"STEPDIFF_ARMS": "arm=fused"})
    assert choices_in(run)[0]["version"] == 0


@pytest.mark.parametrize("version", [2, 3, 4, 5, 6])
def test_the_sites_tuner_is_the_control(run, version):
    job = Job(run, STEPS, STEPS, STEPDIFF_SITE_TUNER=f"v{version}", LD_LIBRARY_PATH=HELPERS)
    chunk = 256 if version == 6 else 512
    site, tree = f"RING/LL/4/{chunk}", f"TREE/SIMPLE/8/{chunk}"
    assert job.calls_by_arm() == {
        "control": [site] * 3,
        "ll128": [f"RING/LL128/8/{chunk}"] * 3,
        "tree": [site, tree, tree],
    }
    assert job.errors.count("has ended") == 2


def test_the_sites_tuner_is_found_as_nccl_would_find_it(tmp_path):
    (tmp_path / "libnccl-tuner.so").symlink_to(HELPERS / "libnccl-tuner-v6.so")
    for name, variables, site in [
        ("implied", {}, "site"),
        ("none", {"STEPDIFF_SITE_TUNER": "None"}, ""),
        ("too-new", {"STANDIN_NCCL": 22809}, ""),
        ("net", {"NCCL_NET_PLUGIN": "libnccl-tuner-v3.so", "LD_LIBRARY_PATH": HELPERS}, "site"),
        ("ours", {"STEPDIFF_SITE_TUNER": LIBRARY}, ""),
    ]:
        job = Job(tmp_path / name, "c7 .", "c7 .", **{"LD_LIBRARY_PATH": tmp_path, **variables})
        assert job.processes[0]["site"] == site, name


@pytest.mark.parametrize(
    "variables",
    [
        {"STANDIN_NO_LL128": 1},
        {"SITE_EXCLUDES_LL128": 1, "STEPDIFF_SITE_TUNER": HELPERS / "libnccl-tuner-v4.so"},
    ],
    ids=["by NCCL", "by the site"],
)
def test_an_excluded_protocol_stays_excluded(run, variables):
    job = Job(run, STEPS, STEPS, **variables)
    calls = job.calls_by_arm()
    assert calls["ll128"] == calls["control"] and job.tallies("ll128") == {(0, 0, 3, 0)}


def test_lists_of_nccl_and_channels(run):
    arms = "arm=few NCCL_MAX_NCHANNELS=2 arm=many NCCL_MAX_NCHANNELS=32 arm=same NCCL_ALGO=ring"
    arms += " arm=mixed NCCL_PROTO=^simple;allreduce:LL NCCL_MAX_NCHANNELS=16"
    job = Job(run, STEPS, STEPS, arms=f"block=1 {arms}")
    assert job.calls_by_arm() == {
        "control": [CONTROL] * 3,
        "few": ["RING/SIMPLE/2/512"] * 3,
        "many": [CONTROL] * 3,
        "same": [CONTROL] * 3,
        "mixed": [LL128, "RING/LL/8/512", "RING/LL/8/512"],
    }
    assert job.tallies("many") == job.tallies("same") == {(0, 3, 0, 0)}


def test_collnet_keeps_its_channels(run):
    job = Job(run, STEPS, STEPS, arms="arm=many NCCL_MAX_NCHANNELS=32", STANDIN_COLLNET=1)
    assert job.tallies("many") == {(0, 0, 3, 0)}


def test_calls_of_other_threads_are_switched(run):
    script = STEPS.replace("r1024", "t1024")
    job = Job(run, script, script)
    assert job.calls_by_arm() == CALLS_OF and all(step["pure"] for step in job.steps)


def test_a_call_that_lags_behind_its_mark_spoils_only_that_step(run):
    """As with a non-blocking communicator, whose calls NCCL plans on a thread of its own."""
    late = "c7 " + STEP * 15 + "g4096 r1024 . t1024 g4096 r1024 r1024 . " + STEP * 23
    job = Job(run, STEPS, late, arms="seed=1 block=1 arm=ll128 NCCL_PROTO=LL128")
    ranks = [process["ranks"][0] for process in job.processes]
    assert ranks[0][15]["arm"] != ranks[0][16]["arm"]
    spoiled = [step["turn"] for rank in ranks for step in rank[7:] if not step["pure"]]
    assert spoiled == [16]


def test_a_simulation_on_one_rank_moves_no_count(run):
    simulating = "c7 " + STEP * 20 + "s1024 " + STEP * 20
    job = Job(run, STEPS, simulating, STEPDIFF_TRACE_STEPS="2-3")
    assert job.calls_by_arm() == CALLS_OF


def test_the_count_is_realigned_after_an_evaluation(run):
    script = "c7 " + STEP * 20 + "g4096 " * 7 + "r16 " + STEP * 40
    job = Job(run, script, script)
    assert not all(step["pure"] for step in job.steps)
    for step in job.steps:
        assert step["pure"] or 20 <= step["turn"] <= 25
        first = 3 * step["turn"] + 8 * (step["turn"] >= 20)
        assert not step["pure"] or job.calls[first : first + 3] == CALLS_OF[step["arm"]]


def test_a_small_call_that_keeps_slipping_is_left_to_nccl(run):
    script = "c7 " + (("g4096 r4 . " * 6) + "r4 ") * 12
    job = Job(run, script, script)
    assert all(step["pure"] and step["irregular"] for step in job.steps[-30:])
    assert {step["changed"] for step in job.steps[-30:] if step["arm"] == "ll128"} == {1}


CHANGING_SIZES = "c7 " + "".join(f"r{4 * size} . " for size in range(1, 400))
REFUSALS = {
    "no collector": ({"odd": WITHOUT_COLLECTOR}, "did not vote"),
    "no tuner": ({"odd": {"NCCL_TUNER_PLUGIN": None}}, "did not vote"),
    "no tuner, old NCCL": (
        {"odd": {"NCCL_TUNER_PLUGIN": None}, "STANDIN_NCCL": 22203},
        "did not vote",
    ),
    "no directory": ({"odd": {"STEPDIFF_DIR": "missing/run"}}, "did not vote"),
    "another seed": ({"arms": ARMS, "odd": {"STEPDIFF_ARMS": f"{ARMS} seed=6"}}, "different arms"),
    "bad variable": ({"odd": {"STEPDIFF_ARMS": "arm=x NCCL_PROTO=fast"}}, "takes LL, LL128"),
    "no ranges": ({"arms": ARMS, "odd": {"NCCL_NVTX_DISABLE": 1}}, "different arms"),
    "part of the job, old NCCL": ({"WORLD_SIZE": 4, "STANDIN_NCCL": 22403}, "did not identify"),
    "no launcher, fixed id": ({"RANK": None, "NCCL_COMM_ID": "host:1"}, "did not identify"),
    "one number for two ranks": ({"RANK": 0, "STANDIN_NCCL": 22403}, "more ranks"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_switching_is_refused_and_the_job_runs_on(run, case):
    settings, reason = REFUSALS[case]
    job = Job(run, STEPS, STEPS, **{"arms": ARMS + IMPATIENT, **settings})
    assert set(job.calls) == {CONTROL}
    assert reason in job.refusals and reason in job.errors


def test_ranks_without_a_shared_directory_refuse(tmp_path):
    (tmp_path / "far").mkdir()
    job = Job(
        tmp_path / "near",
        STEPS,
        STEPS,
        arms=ARMS + IMPATIENT,
        odd={"STEPDIFF_DIR": tmp_path / "far"},
    )
    assert set(job.calls) == {CONTROL} and job.errors.count("did not vote") == 2


def test_the_decision_of_an_earlier_job_binds_nobody(run):
    assert LL128 in Job(run, STEPS, STEPS).calls
    job = Job(run, STEPS, STEPS, odd=WITHOUT_COLLECTOR)
    assert set(job.calls) == {CONTROL} and "more ranks" in job.errors


def test_a_directory_that_cannot_hold_votes(run):
    run.mkdir()
    (run / ".votes").touch()
    job = Job(run, STEPS, STEPS)
    assert set(job.calls) == {CONTROL} and "must be writable" in job.refusals


def test_changing_sizes_are_left_to_nccl_until_they_settle(run):
    script = CHANGING_SIZES + STEP * 20
    job = Job(run, script, script)
    assert "from step to step" in job.refusals
    assert set(job.calls[:399]) == {CONTROL} and LL128 in job.calls


def test_old_nccl_switches_only_its_first_communicator(run):
    script = STEPS + STEPS.replace("c7", "c8")
    job = Job(run, script, script, STANDIN_NCCL=22403)
    assert LL128 in job.calls[:120] and set(job.calls[120:]) == {CONTROL}


def random_scripts(chance, ranks):
    """Ranks make the same calls, as NCCL requires, but differ in marks, threads and simulations."""
    sizes = [4, 1024, 1 << 20]
    step = [chance.choice("rg") + str(chance.choice(sizes)) for _ in range(chance.randint(1, 5))]
    words = ["c7"]
    for _ in range(60):
        words += [word for word in step if chance.random() > 0.01]
        words += [f"r{chance.choice(sizes)}"] * (chance.random() < 0.05) + ["."]
    for _ in range(ranks):
        own = list(words)
        for _ in range(chance.choice([0, 0, 1, 3])):
            at = chance.randrange(chance.choice([2, len(own) // 3]), len(own) - 1)
            if own[at] == ".":
                own[at : at + 2] = chance.choice([[own[at + 1], "."], [own[at + 1]]])
            else:
                own.insert(at, chance.choice([".", f"s{chance.choice(sizes)}"]))
        yield " ".join(word.replace("r", "t") if chance.random() < 0.05 else word for word in own)


def test_ranks_agree_whatever_their_marks_and_timing(tmp_path):
    outcomes = Counter()
    for seed in range(14):
        chance = random.Random(seed)
        arms = f"{ARMS} seed={seed} patience_ms={chance.choice([1, 30, 30, 30]) if seed else 5000}"
        scripts = list(random_scripts(chance, chance.randint(2, 3)))
        # The first job switches for certain, however busy the machine is.
        scripts = scripts if seed else scripts[:1] * 2
        nccl = chance.choice([22203, 22707, 23007])
        job = Job(tmp_path / str(seed), *scripts, arms=arms, STANDIN_NCCL=nccl)
        outcomes.update(switched=LL128 in job.calls, refused=bool(job.refusals))
    assert outcomes["switched"] and outcomes["refused"], outcomes


def test_the_jobs_own_arms(run):
    script = "a A o o . " * 60
    job = Job(run, script, script, arms="seed=3 arm=fused arm=other")
    [steps] = job.processes[0]["ranks"]
    assert job.calls[::2] == job.calls[1::2] == [step["arm"] for step in steps]
    blocks = [(arm, len(list(block))) for arm, block in groupby(job.calls[:28:2])]
    assert blocks == [("control", 6), ("fused", 4), ("other", 4)]
    assert all(step["pure"] and step["asked"] == 2 for step in steps[1:])


@pytest.mark.parametrize(
    ("other", "odd", "reason"),
    [("a . ", WITHOUT_COLLECTOR, "did not vote"), ("a o ", None, "kinds of step marks")],
    ids=["no collector", "other marks"],
)
def test_own_arms_need_every_process(run, other, odd, reason):
    job = Job(run, "a . " * 30, other * 30, arms="arm=fused" + IMPATIENT * bool(odd), odd=odd)
    assert set(job.calls) == {"control"} and reason in job.refusals
    assert all(step["pure"] == (step["arm"] == "control") for step in job.steps)


def test_python_says_control_without_the_collector():
    variables = {"PYTHONPATH": str(TOP / "collect" / "python"), "STEPDIFF_ARMS": "arm=fused"}
    script = "import stepdiff\nfor _ in range(20): stepdiff.step(); print(stepdiff.arm())"
    said = subprocess.check_output([sys.executable, "-B", "-c", script], env=variables, text=True)
    assert set(said.split()) == {"control"}


def test_c_says_control_outside_an_experiment(run):
    assert set(Job(run, "a . " * 20, arms=None).calls) == {"control"}
