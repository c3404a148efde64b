"""Constructed recordings of a rack: 64 ranks, 20 steps and 20,000 kernels a step."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from bench.timing import PROGRAMS, show_beside_baseline
from made import generate_run
from support import PROGRAM

RACK = {"ranks": 64, "steps": 20, "kernels": 20_000, "layers": 100}
NOISE = {"jitter_ns": 20_000, "noise_ns": 2000}


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir()) / 1e6


def main(folder):
    run = folder / "run"
    digests = {program: folder / f"digests-{number}" for number, program in enumerate(PROGRAMS)}
    for seed in range(20):
        shutil.rmtree(run, ignore_errors=True)
        generate_run(run, seed=seed, gather_ns=50_000 + seed % 2 * 5000, **RACK, **NOISE)
        for program, own in digests.items():
            digest = own / ("control", "arm")[seed % 2] / str(seed)
            subprocess.run([program, "digest", run, "-o", digest], check=True, capture_output=True)
    show_beside_baseline(
        "summary of 25.6 million kernels",
        ["summary", run],
        lambda _: f"{megabytes(run):.1f} MB of recordings",
        peers=[("cksum", ["cksum", *run.iterdir()])],
        rounds=3,
    )
    show_beside_baseline(
        "verdict over the digests of 20 such runs",
        lambda program: ["verdict", digests[program]],
        lambda _: f"{megabytes(digests[PROGRAM] / 'control/0'):.2f} MB each",
        rounds=9,
    )
    long = generate_run(folder / "long", ranks=32, steps=2000, kernels=100, names=100, **NOISE)
    show_beside_baseline("32 ranks of 2,000 steps and 100 names", ["summary", long], rounds=3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
