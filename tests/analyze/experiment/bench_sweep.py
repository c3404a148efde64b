"""Times what a sweep of 1,000 runs adds to each, over running its job from a loop."""

import resource
import subprocess
import sys
import tempfile
import time

from support import BUILD, stepdiff

RUNS = 1000
LIMIT_MS = 50
STEPS = """for n in 1 2 3 4 5 6; do
    echo "{\\"step\\": $n, \\"step_time_us\\": $((900000 + $$ % 999))}"
done"""
JOB = ["sh", "-c", STEPS]


def clocks():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic(), used.ru_utime + used.ru_stime


def ms_per_run(action):
    before = clocks()
    action()
    return [(now - then) * 1000 / RUNS for now, then in zip(clocks(), before)]


def sweep(*options):
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        words = ["sweep", "-o", folder, "--arm", "a", "--waves", RUNS // 2, *options, "--", *JOB]
        return ms_per_run(lambda: stepdiff(*words, timeout=None))


bare = ms_per_run(lambda: [subprocess.run(JOB, stdout=subprocess.DEVNULL) for _ in range(RUNS)])
slowest = 0
for options in ([], ["--no-trace", "--via", "sh -c {}"]):
    wall, cpu = (whole - job for whole, job in zip(sweep(*options), bare))
    print(f"{' '.join(options) or 'local':26} {wall:5.1f} ms a run, {cpu:5.1f} ms of CPU")
    slowest = max(slowest, wall)
sys.exit(slowest > LIMIT_MS)
