"""Each way of getting stepdiff, away from the checkout and moved. `make check-install` runs it."""

import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import BUILD, SAMPLES, TOP, stepdiff

VERSION = stepdiff("--version").stdout.split()[1]
RELEASE = f"stepdiff-{VERSION}"
HAS_COLLECTOR = (BUILD / "lib" / "libstepdiff-collect.so").exists()
# As a user's shell would be: without the settings of the make that runs these tests.
KEPT = "PATH", "CUDA_HOME", "CCACHE_DIR", "CCACHE_DEPEND", "CCACHE_SLOPPINESS"
ENVIRONMENT = {name: os.environ[name] for name in KEPT if name in os.environ}
# The quickest flags to build with. CI gives those for which its compiler cache has the objects.
FLAGS = os.environ.get("RELEASE_FLAGS", "CFLAGS=-O0").split()


def run(*command, cwd="/"):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr * (command[0] == "make")


def make(tree, *arguments):
    return run("make", *FLAGS, *arguments, cwd=tree)


def files_below(folder):
    return [path for path in folder.rglob("*") if not path.is_dir()]


def check_c_job(prefix):
    """Builds a job against the installed header and library. Outside a sweep it is the control."""
    source, job = prefix.with_name("job.c"), prefix.with_name("job")
    source.write_text(
        "#include <stdio.h>\n#include <stepdiff.h>\nint main() { puts(stepdiff_arm()); }"
    )
    folders = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"
    run("cc", source, *folders, "-lstepdiff-collect", "-o", job)
    assert run(job) == "control\n"
    source.unlink()
    job.unlink()


def check_moved(prefix, has_collector=HAS_COLLECTOR):
    """Uses an installed tree under another name, through a link from elsewhere."""
    moved = prefix.rename(prefix.with_name("moved elsewhere"))
    program = moved.with_name("link")
    program.symlink_to(moved / "bin" / "stepdiff")

    expect = "--expect=all_gather=copy-engine"
    verdict = json.loads(run(program, "verdict", SAMPLES / "runs", expect, "--format=json"))
    arms = {arm["name"]: arm for arm in verdict["arms"]}
    assert arms["fallback"]["verdict"] == "not_engaged"
    assert arms["zero"]["engaged"] is True

    if has_collector:
        job = ["sh", "-c", 'echo "$CUDA_INJECTION64_PATH"; echo "$PYTHONPATH"']
        library, hook = run(
            program, "record", "-o", moved.with_name("run"), "--", *job
        ).splitlines()
        assert Path(library).is_file() and moved in Path(library).parents
        assert (Path(hook) / "sitecustomize.py").is_file() and moved in Path(hook).parents
        check_c_job(moved)

    pages = {path.name.removesuffix(".gz") for path in files_below(moved / "share" / "man")}
    assert pages == {path.stem for path in (TOP / "man").glob("*.[1-8].md")}
    assert (moved / "share" / "bash-completion" / "completions" / "stepdiff").is_file()
    assert len(list(moved.glob("share/zsh/*/_stepdiff"))) == 1
    program.unlink()
    shutil.rmtree(moved.with_name("run"), ignore_errors=True)
    moved.rename(prefix)


def test_the_archive_installs_and_uninstalls(tmp_path):
    run("tar", "-xf", BUILD / f"{RELEASE}.tar.gz", cwd=tmp_path)
    source, stage = tmp_path / RELEASE, tmp_path / "a stage"
    make(source, "install", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    hidden = source.rename(tmp_path / "hidden")
    check_moved(stage / "opt" / "tools")

    neighbour = stage / "opt" / "tools" / "lib" / "libother.so"
    neighbour.parent.mkdir(exist_ok=True)
    neighbour.touch()
    make(hidden, "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert files_below(stage) == [neighbour]


def test_a_clone_installs_even_without_cuda(tmp_path):
    if not (TOP / ".git").exists():
        pytest.skip("this tree is not a git checkout")
    run("git", "clone", "-q", "--depth=1", TOP.as_uri(), tmp_path / "clone")
    said = make(tmp_path / "clone", "install", f"PREFIX={tmp_path}/local", "HAVE_CUDA=")
    assert "collector" in said
    assert run("git", "status", "--porcelain", cwd=tmp_path / "clone") == ""
    shutil.rmtree(tmp_path / "clone")
    assert not (tmp_path / "local" / "lib" / "libstepdiff-collect.so").exists()
    check_moved(tmp_path / "local", has_collector=False)


def test_the_package_installs_and_is_removed(tmp_path):
    [package] = BUILD.glob(f"stepdiff_{VERSION}_*.deb")
    assert "libgsl" in run("dpkg-deb", "--field", package, "Depends")
    (tmp_path / "var" / "lib" / "dpkg").mkdir(parents=True)
    forced = "--force-depends,not-root,script-chrootless,bad-path"
    dpkg = ["dpkg", f"--root={tmp_path}", "--log=/dev/null", forced]
    run(*dpkg, "--path-include=*", "--install", package)
    check_moved(tmp_path / "usr")
    run(*dpkg, "--purge", "stepdiff")
    assert not (tmp_path / "usr").exists()


def test_the_bundle_needs_only_glibc_and_zlib(tmp_path):
    name = f"{RELEASE}-{platform.machine()}"
    run("tar", "-xf", BUILD / "bundle" / f"{name}.tar.gz", cwd=tmp_path)
    bundle = tmp_path / name
    for binary in [bundle / "bin" / "stepdiff", *bundle.glob("lib/*.so")]:
        loaded = re.findall(r"(\S+)\.so\S* => (.*)", run("ldd", binary))
        outside = {library for library, path in loaded if not path.startswith(str(bundle))}
        assert outside <= {"libc", "libm", "libz", "libdl", "libpthread", "librt"}
    check_moved(bundle)
    assert "tests/gpu" in run("make", "--dry-run", "check-gpu", "bench-gpu", cwd=bundle)
