"""Arms within one run, on a real GPU. Name the parts to run; the default is all but cost-torch.

smoke       each kind of job switches, by `stepdiff record` alone, and keeps its results
refusal     PyTorch with one rank that lacks the tuner runs on unswitched
verdicts    `sweep --in-run` on PyTorch, with NCCL's arms and with the job's own
switched    10,000 switched steps, with every result checked
planted     0.5% more work is found in one run of under a minute
equal       twenty runs whose two arms are equal: how many claim a change?
cost        the GPU time that an ordinary sweep needs for the same interval, with the C sample
cost-torch  likewise with PyTorch, which takes longer to start

KEEP names a new directory for the runs, SAMPLE_NCCL is as in check.py, and after LIMIT_S seconds
nothing more is started.
"""

import json
import math
import os
import re
import subprocess
import sys
import time
import traceback
from pathlib import Path
from statistics import NormalDist

import check
from check import ONE_GPU, SEPARATE_QUEUES, SETTINGS, Jax, Torch, losses
from support import BUILD, PROGRAM, SAMPLES, report

RUNS = check.RUNS.resolve()
DEADLINE = time.monotonic() + float(os.environ.get("LIMIT_S") or 3600)
FOLDERS = ":".join(filter(None, map(os.environ.get, ("SAMPLE_NCCL", "LD_LIBRARY_PATH"))))
RANK_THREADS = {**ONE_GPU, **SEPARATE_QUEUES, "LD_LIBRARY_PATH": FOLDERS}
SWITCHING = BUILD.resolve() / "samples" / "switching"
TORCH_ARMS = Path(sys.executable).name, "torch_arms.py"
NCCL_ARMS = {
    "ll": "NCCL_PROTO=LL",
    "ll128": "NCCL_PROTO=LL128",
    "simple": "NCCL_PROTO=Simple",
    "tree": "NCCL_ALGO=Tree",
    "narrow": "NCCL_MAX_NCHANNELS=1",
}


def say(*words):
    print(*words, flush=True)


def launch(command, limit_s, variables):
    """Returns the finished process and the seconds that it took."""
    began = time.monotonic()
    if began > DEADLINE:
        raise TimeoutError("LIMIT_S has passed")
    done = subprocess.run(
        ["timeout", "--kill-after=3", str(limit_s), *map(str, command)],
        env={**os.environ, **SETTINGS, **variables},
        cwd=SAMPLES,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"status {done.returncode}\n{done.stderr[-1500:]}"
    return done, time.monotonic() - began


def record(name, command, limit_s, arms=NCCL_ARMS, **variables):
    """Returns the job's process, and each (op, algorithm, protocol, channels) that NCCL used."""
    rotation = " ".join(f"arm={arm} {setting}" for arm, setting in arms.items())
    variables["STEPDIFF_ARMS"] = f"seed=1 block=2 {rotation}"
    done, seconds = launch(
        [PROGRAM, "record", "-o", RUNS / name, "--", *command], limit_s, variables
    )
    groups = report("summary", RUNS / name, "--skip", "2")["call_groups"]
    ways = {(g["op"], g["algorithm"], g["protocol"], g["channels"]) for g in groups}
    say(f"  {name}: {seconds:.1f} s;", *sorted("/".join(map(str, way)) for way in ways))
    for line in re.findall("stepdiff: .*", done.stderr):
        say("   ", line)
    return done, ways


def sweep(name, options, command, limit_s, **variables):
    """Returns the arms of the report by their names, and the seconds of the job's runs."""
    directory = RUNS / name
    arguments = [PROGRAM, "sweep", "-o", directory, *options, "--format", "json", "--", *command]
    done, whole = launch(arguments, limit_s, variables)
    arms = {arm["name"]: arm for arm in json.loads(done.stdout)["arms"]}
    runs = [json.loads(path.read_text()) for path in directory.glob("runs/*/*/run.json")]
    seconds = sum(run["seconds"] for run in runs)
    say(f"  {name}: {len(runs)} run(s) took {seconds:.1f} s, the command {whole:.1f} s")
    for arm in arms.values():
        percents = arm["change_pct"], arm["ci_low_pct"], arm["ci_high_pct"]
        change, low, high = ("?" if value is None else f"{value:+.3f}%" for value in percents)
        rounds = f", {arm['rounds']} rounds" if arm.get("rounds") else ""
        say(f"    {arm['name']}: {arm['verdict']}, {change} ({low} to {high}){rounds}")
    return arms, seconds


def in_run(arms):
    return ["--in-run", *(word for arm in arms.items() for word in ("--arm", *arm) if word)]


def check_switched(done, ways):
    assert "was refused" not in done.stderr
    assert {"LL", "SIMPLE"} <= {protocol for _, _, protocol, _ in ways}


def smoke_c():
    done, ways = record("smoke-c", [SWITCHING, "collectives", 200], 30, **RANK_THREADS)
    check_switched(done, ways)
    assert "were right" in done.stdout
    for wanted in "LL128", "TREE":
        assert any(wanted in way for way in ways), f"no call ran with {wanted}"
    # A summary does not part calls by their channels. In this step the last arm warms up.
    narrow = report("summary", RUNS / "smoke-c", "--steps", "15")["call_groups"]
    assert {group["channels"] for group in narrow} == {1}, narrow


def smoke_framework(framework):
    command = [*framework.command, "--steps", 60]
    done, ways = record(f"smoke-{framework.name}", command, 50)
    check_switched(done, ways)
    # Sums of two numbers do not depend on their order, so with two ranks no bit may change.
    bare, _ = launch(command, 50, {})
    assert len(losses(done.stdout)) == 60 and losses(done.stdout) == losses(bare.stdout)


def smoke_own_arms():
    record("smoke-own", [*TORCH_ARMS, "--steps", 40], 40, arms={"fused": ""})
    names = [k["name"].lower() for k in report("summary", RUNS / "smoke-own")["kernels"]]
    assert any("softmax" in name for name in names)
    assert any(word in name for name in names for word in ("flash", "fmha", "sdpa"))


def refusal():
    script = f'[ "$RANK" = 0 ] || unset NCCL_TUNER_PLUGIN; exec {Torch.command[0]} "$@"'
    worker = "sh", "-c", script, "sh", "torch_fsdp.py", "--steps", 30
    done, ways = record("refusal", [*Torch.command[:-1], "--no-python", *worker], 50)
    assert "did not vote" in done.stderr and len(losses(done.stdout)) == 30
    assert len(ways) == len({op for op, *_ in ways})


def torch_verdict():
    arms = {name: NCCL_ARMS[name] for name in ("narrow", "tree")}
    found, _ = sweep("torch-nccl", in_run(arms), [*Torch.command, "--steps", 140], 60)
    # This job makes no all-reduce, and only an all-reduce has a tree.
    assert found["tree"]["verdict"] == "not_engaged" and found["narrow"]["engaged"]


def asynchronous_verdict():
    command = [*TORCH_ARMS, "--tokens", 2048, "--width", 1024, "--no-wait"]
    found, _ = sweep("torch-no-wait", in_run({"fused": ""}), command, 45)
    assert found["fused"]["verdict"] == "better"


def switched():
    command = [SWITCHING, "collectives", 10_026]
    found, _ = sweep("switched", in_run(NCCL_ARMS), command, 60, **RANK_THREADS)
    [log] = (RUNS / "switched").glob("runs/*/*/output.log")
    assert "all results of 10026 steps were right" in log.read_text()
    assert all(arm["rounds"] >= 400 for arm in found.values())


def planted(work, steps):
    command = [SWITCHING, work, steps]
    options = [*in_run({"more": ""}), "--margin", "0.1"]
    found, seconds = sweep(f"planted-{work}", options, command, 70, **RANK_THREADS)
    assert found["more"]["verdict"] == "worse" and seconds < 60


def equal():
    claims = 0
    for seed in range(1, 21):
        command = [SWITCHING, ("compute", "launches")[seed % 2], 130]
        options = [*in_run({"same": ""}), "--seed", seed]
        arm = sweep(f"equal-{seed}", options, command, 20, **RANK_THREADS)[0]["same"]
        claims += arm["verdict"] in ("better", "worse") or not (
            arm["ci_low_pct"] <= 0 <= arm["ci_high_pct"]
        )
        say(f"  {claims} of {seed} runs claimed a change, or had an interval without 0")
    assert claims <= 3  # at a true rate of 5%, more has a chance of 1.6%


def t_quantile(freedom):
    """The 97.5% point of Student's t, by its expansion in 1/freedom: within 1% from 4 on."""
    z = NormalDist().inv_cdf(0.975)
    return z + (z**3 + z) / 4 / freedom + (5 * z**5 + 16 * z**3 + 3 * z) / 96 / freedom**2


def cost(name, arm, command, steps, tried, **variables):
    """The ordinary sweep has `tried` waves of short runs, from which the need is extrapolated."""
    long, short = steps
    inside, inside_s = sweep(f"{name}-in-run", in_run({arm: ""}), [*command, long], 60, **variables)
    options = ["--arm", arm, f"FIXED_ARM={arm}", "--waves", tried]
    between, between_s = sweep(f"{name}-ordinary", options, [*command, short], 170, **variables)
    wanted, reached = (
        math.log((100 + found[arm]["ci_high_pct"]) / (100 + found[arm]["ci_low_pct"]))
        for found in (inside, between)
    )
    one_wave = reached * tried**0.5 / t_quantile(tried - 1)
    waves = max(3, int((one_wave * t_quantile(math.inf) / wanted) ** 2))
    while one_wave * t_quantile(waves - 1) / waves**0.5 > wanted:
        waves += 1
    needed_s = waves * between_s / tried
    say(
        f"  {name}: one run of {inside_s:.1f} s gave +-{50 * wanted:.3f}%, and "
        f"{tried} waves, {between_s:.1f} s in all, gave +-{50 * reached:.3f}%. The same "
        f"interval needs about {waves} waves or {needed_s:.0f} s: "
        f"{needed_s / inside_s:.1f} times as much"
    )


def cost_c(work):
    cost(f"cost-{work}", "more", [SWITCHING, work], (600, 60), 8, **RANK_THREADS)


def cost_torch(tokens, width):
    command = [*TORCH_ARMS, "--tokens", tokens, "--width", width, "--steps"]
    cost(f"cost-torch-{tokens}", "fused", command, (600, 60), 5)


PARTS = {
    "smoke": [(smoke_c,), (smoke_framework, Torch), (smoke_framework, Jax), (smoke_own_arms,)],
    "refusal": [(refusal,)],
    "verdicts": [(torch_verdict,), (asynchronous_verdict,)],
    "switched": [(switched,)],
    "planted": [(planted, "compute", 500), (planted, "launches", 6000)],
    "equal": [(equal,)],
    "cost": [(cost_c, "launches"), (cost_c, "compute")],
    "cost-torch": [(cost_torch, 128, 128), (cost_torch, 2048, 1024)],
}


def main():
    parts = sys.argv[1:] or [part for part in PARTS if part != "cost-torch"]
    if not set(parts) <= set(PARTS):
        sys.exit(__doc__)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    failures = []
    for part in parts:
        for trial, *arguments in PARTS[part]:
            label = " ".join([trial.__name__, *(str(getattr(a, "name", a)) for a in arguments)])
            say(f"{part}: {label}")
            try:
                trial(*arguments)
            except Exception:
                say(traceback.format_exc(limit=-2))
                failures.append(label)
    say("failed:", ", ".join(failures) or "nothing")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
