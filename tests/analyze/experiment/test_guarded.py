"""Guards, the gate and --score in whole sweeps."""

import collections
import json

import pytest
from made import words_of, write
from support import report, stepdiff, warning_codes

# Every tenth step takes $TAIL ms. $NOISE scales the difference between runs.
TRAINING = """
luck=$(( $(echo $STEPDIFF_WAVE $STEPDIFF_ARM | cksum | cut -d' ' -f1) % 1000 ))
for step in $(seq 45); do
    ms=$(( step % 10 ? ${COST:-100} - ${SAVING:-0} : ${TAIL:-${COST:-100} - ${SAVING:-0}} ))
    us=$(( ms * 1000 + luck * ${NOISE:-1} / 10 + step ))
    loss=${LOSS:-2}.$((500 - step))$((luck % 10))
    echo "{\\"step\\": $step, \\"step_time_us\\": $us, \\"loss\\": ${NAN:-$loss}}"
done
"""
# The arm gains much on small messages. On large ones it loses $LOSS percent, amid much noise.
BENCHMARK = """
luck=$(( $(echo $STEPDIFF_WAVE $STEPDIFF_ARM | cksum | cut -d' ' -f1) % 100 ))
row() { echo "$1 $(($1 / 4)) float sum -1 $2 $3 $3 0 $2 $3 $3 0"; }
rate() { awk "BEGIN { print $1 / $2 / 1000 }"; }
echo '# size count type redop root time algbw busbw #wrong time algbw busbw #wrong'
echo '# (B) (elements) (us) (GB/s) (GB/s) (us) (GB/s) (GB/s)'
small=$(( ${SMALL:-100} * 100 + luck / 10 )) large=$(( (100 + ${LOSS:-0}) * 1000 + luck * 60 ))
row 1048576 $small.00 $(rate 1048576 $small)
row 1073741824 $large.00 $(rate 1073741824 $large)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(line, script=TRAINING, status=0):
    options = ["-o", "s", "--no-trace", "--format=json", *line.split()]
    done = stepdiff("sweep", *options, "--", "sh", "-c", script, status=status)
    return json.loads(done.stdout), done.stderr


def runs_of(verdict):
    return collections.Counter(run["arm"] for run in verdict["runs"])


def test_an_arm_that_a_guard_doubts_is_never_stacked(tmp_path):
    arms = "--arm sound COST=90 --arm drifts SAVING=20 LOSS=3 --arm diverges SAVING=30 NAN=NaN"
    verdict, said = sweep(f"{arms} --stack")
    assert words_of(verdict) == {
        "sound": "better",
        "drifts": "better",
        "diverges": "invalid",
        "stacked": "better",
    }
    stack = json.loads((tmp_path / "s/sweep.json").read_text())["arms"][-1]
    assert stack["stack_of"] == ["sound"]
    assert said.count("drifts is better, but is not stacked") == 1
    assert runs_of(verdict)["diverges"] == 1


@pytest.mark.parametrize(("limit", "result"), [("10%", "invalid"), ("60%", "better")])
def test_a_guard_is_kept_with_the_sweep(limit, result):
    verdict, _ = sweep(f"--arm a COST=90 LOSS=3 --guard loss={limit} --stack")
    assert words_of(verdict)["a"] == result
    assert ("stacked" in words_of(verdict)) == (result == "better")
    assert report("verdict", "s") == verdict


def test_a_plan_file_takes_the_guard_the_gate_and_the_score(tmp_path):
    plan = "[sweep]\nguard = loss=10%\ngate = yes\nscore = p99\nwaves = 4\n"
    write(tmp_path / "plan", plan + "[arm spiky]\nTAIL = 130\n[arm lossy]\nLOSS = 3\n")
    verdict, said = sweep("--plan plan", status=1)
    assert words_of(verdict) == {"spiky": "worse", "lossy": "invalid"}
    assert said.count("does not pass the gate") == 2
    assert words_of(report("verdict", "s")) == words_of(verdict)
    assert words_of(report("verdict", "s", "--score=median"))["spiky"] != "worse"


@pytest.mark.parametrize(
    ("arm", "status"),
    [("COST=90", 0), ("", 0), ("COST=110", 1), ("COST=90 LOSS=3", 1), ("NOISE=200", 1)],
)
def test_the_gate_is_the_exit_status(arm, status):
    verdict, _ = sweep(f"--arm a {arm} --gate --max-waves 5", status=status)
    assert ("gate-failed" in warning_codes(verdict)) == bool(status)


def test_an_arm_that_never_ran_fails_the_gate():
    line = "--arm a COST=90 --wave 1-4 --arm late --wave 1000 --gate --budget 2s"
    verdict, said = sweep(line, "sleep 0.1;" + TRAINING, status=1)
    assert "late does not pass the gate: it has not run" in said and "late" not in runs_of(verdict)


def test_a_gain_in_one_cell_does_not_stop_the_sweep_before_another_shows_its_loss():
    verdict, said = sweep("--arm a SMALL=70 LOSS=4 --max-waves 60", BENCHMARK)
    assert verdict["overall"][0]["verdict"] == "worse"
    assert runs_of(verdict)["a"] > 3 and "a better" not in said


def test_a_sweep_with_cells_stops_as_better_once_every_cell_is_cleared():
    verdict, _ = sweep("--arm a SMALL=70 LOSS=-4 --max-waves 60", BENCHMARK)
    assert verdict["overall"][0]["verdict"] == "better" and 3 <= runs_of(verdict)["a"] < 60
