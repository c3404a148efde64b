"""A git repository whose commits change the speed of a job."""

import os
import subprocess

from made import write

# The build turns `cost` into the program. Runs differ by up to 0.5%, in a way that repeats.
BUILD = """#!/bin/sh
echo $(cat cost) >>"$NOTES/builds"
grep -q broken cost && { echo "cost:1: error: it is broken"; exit 2; }
{ echo "cost=$(cat cost)"; cat job.in; } >job
"""
JOB = """
[ $cost != crash ] || exit 1
echo $STEPDIFF_WAVE $STEPDIFF_ARM >>"$NOTES/calls"
while [ -e "$NOTES/hold-$STEPDIFF_WAVE" ]; do sleep 0.02; done
luck=$(( $(echo $STEPDIFF_WAVE$cost | cksum | cut -d' ' -f1) % 5000 ))
for step in 1 2 3 4 5; do
    echo "{\\"step\\": $step, \\"step_time_us\\": $((cost * 1000 + luck + step))}"
done
"""


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *words], text=True).strip()


def make_history(top, patch, *costs):
    """Enters a folder of the repository, commits each cost there, and returns all hashes."""
    folder = top / "repository/bench"
    folder.mkdir(parents=True, exist_ok=True)
    patch.chdir(folder)
    patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    git("init", "-q", "..")
    write(folder / "build", BUILD.replace("$NOTES", str(top))).chmod(0o755)
    write(folder / "job.in", JOB.replace("$NOTES", str(top)))
    write(folder / "cost", "")
    git("add", ".")
    for number, cost in enumerate(costs):
        write(folder / "cost", f"{cost}\n")
        git("commit", "-qa", "--allow-empty", "-m", f"Change {number}")
    return git("rev-list", "--reverse", "HEAD").split()
