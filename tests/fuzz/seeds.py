"""Writes the first inputs of each fuzz target, all from the project's own files."""

import struct
import sys
import tempfile
import zlib
from pathlib import Path

from made import generate_run, write
from specimens import specimens
from standin_job import LIBRARY, command, environment
from support import DATA, SAMPLES, stepdiff


def pieces(parts):
    return b"".join(struct.pack("<H", len(part)) + part for part in parts if len(part) < 1 << 16)


def chunks_of(data):
    at = 12
    while at < len(data):
        size = int.from_bytes(data[at : at + 4], "little")
        yield zlib.decompress(data[at + 12 : at + 12 + size])
        at += 12 + size


def events_of(data):
    while data:
        size = int.from_bytes(data[:8], "little")
        yield data[12 : 12 + size]
        data = data[16 + size :]


def fragments_of(data):
    data = data[7:]
    while len(data) > 7:
        size = int.from_bytes(data[4:6], "little")
        yield data[6 : 7 + size]
        data = data[7 + size :]


def add_arms(corpus, scratch):
    """Runs in which arms take turns. The collector's own also has scopes and samples of NVML."""
    rows = (SAMPLES / "protocols.csv").read_text().splitlines(keepends=True)
    write(corpus / "rounds/seed", "".join(rows[:60]))
    rotation = "seed=7 block=4 warmup=6 arm=ll NCCL_PROTO=^LL NCCL_ALGO=allreduce:tree;ring arm=own"
    write(corpus / "rotation/seed", rotation + " arm=few NCCL_MAX_NCHANNELS=4")
    if not LIBRARY.exists():
        return
    arms = ["--block=1", "--arm", "tree", "NCCL_ALGO=Tree", "--", *command(steps=30, step_ms=30)]
    env = environment(STANDIN_NCCL="23007")
    stepdiff("sweep", "--in-run", "-o", scratch / "sweep", *arms, env=env)
    [recording] = scratch.glob("sweep/runs/*/1/*.stepdiff")
    stepdiff("digest", recording.parent, "-o", scratch / "arms")
    [digest] = scratch.glob("arms/*.stepdiff.digest")
    for target, path in ("recording", recording), ("choices", recording), ("digest", digest):
        write(corpus / target / "arms", pieces(chunks_of(path.read_bytes())))
    write(corpus / "settings/arms", (scratch / "sweep/sweep.json").read_bytes())


def add_operators(corpus, scratch):
    """Real recordings with --ops, whose first chunks hold the names of operators and modules."""
    for path in DATA.glob("planted/*-ops.stepdiff"):
        chunks = list(chunks_of(path.read_bytes()))
        write(corpus / "recording" / path.stem, pieces(chunks[:15]))


def add_unmarked(corpus, scratch):
    run = generate_run(scratch / "unmarked", ranks=1, steps=5, kernels=6, layers=2, unmarked=1)
    [recording] = run.iterdir()
    write(corpus / "recording/unmarked", pieces(chunks_of(recording.read_bytes())))
    stepdiff("export", run, "-o", corpus / "chrome/unmarked.json")


def add_specimens(corpus, scratch):
    unframe = {"recording": chunks_of, "digest": chunks_of, "tfevents": events_of}
    unframe["wandb"] = fragments_of
    for number, (target, data) in enumerate(specimens(scratch).values()):
        write(
            corpus / target / f"seed{number}",
            pieces(unframe[target](data)) if target in unframe else data,
        )
        if target in unframe and len(data) < 4096:
            write(corpus / "logs" / f"framed{number}", data)
    settings = [*SAMPLES.glob("*.plan"), *SAMPLES.glob("*/*.env"), *DATA.rglob("sweep.json")]
    files = {"settings": settings, "scores": SAMPLES.glob("*/*.csv"), "logs": DATA.glob("logs/*")}
    for target, paths in files.items():
        for path in paths:
            write(corpus / target / path.name, path.read_bytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for add in add_specimens, add_arms, add_operators, add_unmarked:
            add(Path(sys.argv[1]), Path(folder))
