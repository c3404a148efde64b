"""Writes the first inputs of each fuzz target, all from the project's own files."""

import struct
import sys
import tempfile
import zlib
from pathlib import Path

from made import write
from specimens import specimens
from support import DATA, SAMPLES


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


def main(corpus, scratch):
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
        main(Path(sys.argv[1]), Path(folder))
