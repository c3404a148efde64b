"""The aarch64 bundle under qemu gives the answers that this build gives."""

import json
import subprocess

import pytest
from made import write
from specimens import specimens
from support import BUILD, SAMPLES, report

[BUNDLE] = BUILD.glob("bundle/stepdiff-*-aarch64")
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
SYSROOT = BUILD / "aarch64" / "sysroot"
# A bundle leaves zlib and iconv's modules to the system.
QEMU += ["-E", f"LD_LIBRARY_PATH={SYSROOT}/lib/aarch64-linux-gnu"]
QEMU += ["-E", f"GCONV_PATH={SYSROOT}/usr/lib/aarch64-linux-gnu/gconv"]


def emulated(*arguments):
    command = [*QEMU, BUNDLE / "bin" / "stepdiff", *arguments, "--format=json"]
    return json.loads(subprocess.check_output(command))


def rounded(document):
    return json.loads(json.dumps(document), parse_float=lambda text: f"{float(text):.6g}")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return specimens(tmp_path_factory.mktemp("all"))


@pytest.mark.parametrize(
    "name",
    ["kineto", "gzipped", "xla_json", "xplane", "nsys", "export", "digest", "megatron", "UTF-16"],
)
def test_summaries_agree(tmp_path, files, name):
    path = write(tmp_path / "file", files[name][1])
    assert rounded(emulated("summary", path)) == rounded(report("summary", path))


def test_the_verdict_agrees():
    arguments = "verdict", SAMPLES / "runs", "--expect=all_gather=copy-engine"
    assert rounded(emulated(*arguments)) == rounded(report(*arguments))
