"""Fixtures for all tests. Each cmocka program, test_*.c, is collected as one test."""

import os
import subprocess

import pytest
from support import BUILD, CORPUS, TOP

# In CI any other reason for a skip is a failure, so that no test falls silent unnoticed.
ALLOWED_SKIPS = (
    "no corpus of public traces and logs",
    "this tree is not a git checkout",
    "sanitizers need more address space",
    "that build's job is given the plugin",
    "this system allows no user namespace",
    "the exports name this build's collector",
)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    result = (yield).get_result()
    if result.skipped and os.environ.get("CI"):
        reason = result.longrepr[-1]
        if not any(allowed in reason for allowed in ALLOWED_SKIPS):
            result.outcome, result.longrepr = "failed", f"CI does not allow this. {reason}"


@pytest.fixture(scope="session")
def shared():
    if not (CORPUS / "corpus").is_dir():
        pytest.skip("no corpus of public traces and logs (set STEPDIFF_TEST_DATA)")
    return CORPUS


class UnitProgram(pytest.Item):
    def runtest(self):
        program = BUILD / self.path.relative_to(TOP).with_suffix("")
        done = subprocess.run(
            [program], cwd=TOP, capture_output=True, text=True, errors="replace", timeout=300
        )
        if done.returncode != 0:
            pytest.fail(done.stdout + done.stderr, pytrace=False)

    def reportinfo(self):
        return self.path, 0, self.name


class UnitSource(pytest.File):
    def collect(self):
        yield UnitProgram.from_parent(self, name=self.path.stem)


def pytest_collect_file(parent, file_path):
    if file_path.match("test_*.c"):
        return UnitSource.from_parent(parent, path=file_path)
    return None


@pytest.fixture
def run(tmp_path):
    """A directory to record into."""
    return tmp_path / "run"
