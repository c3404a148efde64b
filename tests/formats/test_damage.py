"""No cut or damaged file crashes or hangs the program, and input past a limit is refused."""

import gzip
import random
import zlib

import pytest
from made import write
from specimens import specimens
from support import DATA, refusal, report, stepdiff

BINARY = "recording", "real recording", "digest", "xplane", "nsys", "gzipped", "kineto", "export"
CHECKSUMMED = "recording", "real recording", "digest", "gzipped"
OTHERS = (
    "xla_json",
    "tfevents",
    "wandb",
    "golden",
    "manifest",
    "marks",
    "nccl_tests",
    "decode_bench",
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return {name: data for name, (_, data) in specimens(tmp_path_factory.mktemp("all")).items()}


def read(path):
    done = stepdiff("summary", path, status=None, timeout=30, errors="replace")
    assert done.returncode in (0, 2), done.stderr
    assert done.returncode == 0 or (done.stdout, done.stderr.count("\n")) == ("", 1)
    return done


@pytest.mark.parametrize("name", BINARY + OTHERS)
def test_cut_and_damaged_files(tmp_path, files, name):
    luck, data = random.Random(name), files[name]
    whole = read(write(tmp_path / "file", data))
    for _ in range(12):
        cut = read(write(tmp_path / "cut", data[: luck.randrange(1, len(data) - 2)]))
        assert cut.stderr or name not in BINARY, "a cut trace passed for whole"
        damaged = bytearray(data)
        for _ in range(3):
            damaged[luck.randrange(len(data))] = luck.randrange(256)
        done = read(write(tmp_path / "file", bytes(damaged)))
        if name in CHECKSUMMED and done.stdout != whole.stdout:
            assert done.stderr != whole.stderr, "damage changed the figures without a warning"


@pytest.mark.parametrize("path", sorted(DATA.glob("fuzzed/*")), ids=lambda path: path.name)
def test_what_fuzzing_found(path):
    read(path)


def inflating(opening, filler):
    """A small gzip of 256 MiB."""
    return gzip.compress(opening) + gzip.compress(filler * ((1 << 24) // len(filler))) * 16


@pytest.mark.parametrize(
    ("opening", "filler"),
    [
        (b'{"traceEvents": [{"ph": "X", "cat": "kernel", "name": "', b"a"),
        (b'{"traceEvents": [{"ph": "X", "cat": "kernel", "args": ', b"["),
        (b"step,duration_s\n1,", b"1"),
    ],
    ids=["name", "nesting", "line"],
)
def test_endless_input_is_refused(tmp_path, opening, filler):
    assert "iB" in refusal("summary", write(tmp_path / "bomb.gz", inflating(opening, filler)))


def test_a_chunk_past_its_limit_is_refused(tmp_path, files):
    packed = zlib.compress(bytes(1 << 25))
    sizes = len(packed).to_bytes(4, "little") + (1 << 25).to_bytes(4, "little")
    chunk = sizes + zlib.crc32(sizes + packed).to_bytes(4, "little") + packed
    assert "chunk" in refusal("summary", write(tmp_path / "big", files["recording"][:12] + chunk))


def test_a_cut_recording_gives_what_is_whole(tmp_path, files):
    summary = report("summary", write(tmp_path / "cut", files["real recording"][:-20]))
    assert summary["warnings"][0]["code"] == "recording-cut"


def test_a_later_version_asks_for_an_upgrade(tmp_path, files):
    later = files["recording"][:8] + b"\x63" + files["recording"][9:]
    assert "version 99" in refusal("summary", write(tmp_path / "later", later))
