"""Runs the commands of stepdiff-recipes(7), with stand-ins for the job and what surrounds it."""

import json
import re
import shlex
import subprocess

import pytest
from made import words_of, write
from made_history import git
from standin_job import command, environment, needs_collector
from support import PROGRAM, TOP, report

PAGE = (TOP / "man/stepdiff-recipes.7.md").read_text()
RECIPES = dict(re.findall(r"^## ([A-Z ]+)\n\n```sh\n(.*?)```", PAGE, re.M | re.S))

# Runs differ by up to 0.1%, in a way that repeats.
LOG = """
luck=$(( $(echo $STEPDIFF_WAVE$STEPDIFF_ARM | cksum | cut -d' ' -f1) % 1000 ))
for step in 1 2 3 4 5; do
    echo "{\\"step\\": $step, \\"step_time_us\\": $((cost * 1000 + luck + step))}"
done
"""
SETTINGS = """cost=1000
[ "$OMP_NUM_THREADS$NCCL_PROTO" ] && cost=$((cost - 50))
case "$*" in *--fused-optimizer) cost=$((cost + 50)) ;; esac
"""
# Like a container, it starts with none of its caller's variables.
DOCKER = """while [ "$1" != trainer ]; do shift; done; shift
exec env -i "PATH=$PATH" "$@"
"""
VLLM = """up=$HOME/up-$STEPDIFF_RUN_ID
if [ $1 = serve ]; then echo ${4:-256} >$up.new; mv $up.new $up; exec sleep 60; fi
echo "{\\"max_concurrency\\": $8, \\"output_throughput\\": $(($(cat $up) * $8 + STEPDIFF_WAVE)),
    \\"mean_ttft_ms\\": 9, \\"p99_ttft_ms\\": 50.$STEPDIFF_WAVE}" >"${11}/$8.json"
"""


@pytest.fixture
def cook(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_recipe(title, status=0, **programs):
        for name, text in programs.items():
            write(tmp_path / "bin" / name, "#!/bin/sh\n" + text).chmod(0o755)
        path = f"{tmp_path}/bin:{PROGRAM.parent}:/usr/bin:/bin"
        env = environment(PATH=path, HOME=str(tmp_path), STANDIN_NCCL="23007")
        env.pop("OMP_NUM_THREADS", None)
        script = ["bash", "-ec", RECIPES[title]]
        done = subprocess.run(script, env=env, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run_recipe


def commit_costs(folder, *costs):
    """The first commit is `main` and `v1.4`. Returns all the hashes."""
    git("init", "-q", "--initial-branch=work")
    write(folder / "Makefile", "train: train.in\n\tinstall train.in train\n")
    for number, cost in enumerate(costs):
        write(folder / "train.in", f"#!/bin/sh\n# {number}\ncost={cost}{LOG}")
        git("add", "Makefile", "train.in")
        git("commit", "-qm", f"Change {number}")
    hashes = git("rev-list", "--reverse", "HEAD").split()
    git("branch", "main", hashes[0])
    git("tag", "v1.4", hashes[0])
    return hashes


def kept(folder):
    return json.loads((folder / "report.json").read_text())


def gpu_job(**settings):
    return "exec " + shlex.join(map(str, command(**settings)))


def test_every_recipe_has_a_test():
    with open(__file__) as source:
        assert set(re.findall(r'cook\(\s*"([A-Z ]+)"', source.read())) == set(RECIPES)


@pytest.mark.parametrize(("cost", "status", "word"), [(1000, 0, "same"), (1100, 1, "worse")])
def test_the_gate(cook, tmp_path, cost, status, word):
    commit_costs(tmp_path, 1000, cost)
    cook("GATE A PULL REQUEST IN CI", status)
    comment = (tmp_path / "comment.md").read_text()
    assert word in comment.lower()
    assert len(comment.splitlines()) <= 15
    assert (tmp_path / "gate/report.html").exists()


@needs_collector
def test_tuning_in_one_run(cook, tmp_path):
    cook("TUNE NCCL IN ONE RUN", torchrun=gpu_job(threads=2, steps=150))
    engaged = {arm["name"]: arm["engaged"] for arm in kept(tmp_path / "nccl")["arms"]}
    assert engaged == {"ll128": True, "tree": True, "narrow": True}


def test_the_screen(cook, tmp_path):
    cook("SCREEN MANY SETTINGS", torchrun=SETTINGS + LOG)
    verdict = kept(tmp_path / "screen")
    settings = {setting["name"]: setting["kept"] for setting in verdict["screen"]}
    assert (settings["threads"], settings["fused"]) == (True, False)
    assert words_of(verdict) == {"stacked": "better"}


def test_the_container(cook, tmp_path):
    cook("SWEEP IN A CONTAINER", torchrun=SETTINGS + LOG, docker=DOCKER)
    assert words_of(kept(tmp_path / "boxed")) == {"simple": "better"}


def test_the_server(cook, tmp_path):
    cook("BENCHMARK A SERVER", vllm=VLLM, curl="test -e $HOME/up-$STEPDIFF_RUN_ID")
    assert [arm["verdict"] for arm in kept(tmp_path / "serving")["arms"]] == ["better"] * 2


def test_the_bisection(cook, tmp_path):
    hashes = commit_costs(tmp_path, 1000, 1000, 1100, 1100)
    cook("FIND THE COMMIT")
    assert kept(tmp_path / "culprit")["first_bad"] == hashes[2]


@needs_collector
def test_the_explanation(cook, tmp_path):
    job = gpu_job(steps=14, log=0) + ' step_ms=$([ "$2" ] && echo 40 || echo 1)'
    assert "idle" in cook("EXPLAIN A SLOW STEP", python=job)
    largest = max(report("diff", "before", "after")["attribution"], key=lambda row: row["delta_ns"])
    assert largest["part"] == "idle"
    assert "<svg" in (tmp_path / "why.html").read_text()
