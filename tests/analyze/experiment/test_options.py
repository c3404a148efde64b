"""Command lines, as every command parses them."""

import pytest
from made import write
from support import refusal, stepdiff

TABLE = "arm,step_time_ms\ncontrol,10\ncontrol,10.1\ncontrol,10.05\na,9\na,9.1\na,9.05\n"


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "runs.csv", TABLE)


@pytest.mark.parametrize("value", ["-h", "--help", "--alpha", "-"])
def test_a_value_that_looks_like_an_option_is_a_value(table, value):
    done = stepdiff("verdict", table, "--fail-on", "better", "--count", value, status=1)
    assert "BETTER" in done.stdout


@pytest.mark.parametrize("words", [["--alpha", "9", "-h"], ["--nonsense", "--help"], ["-fo", "-h"]])
def test_help_comes_before_any_error(words):
    assert "Usage:" in stepdiff("verdict", *words).stdout


@pytest.mark.parametrize(
    "spelling", ["-o r.json", "-or.json", "--output=r.json", "--output r.json"]
)
def test_options_may_stand_anywhere(table, spelling, monkeypatch):
    monkeypatch.setenv("POSIXLY_CORRECT", "1")
    table.rename(table.parent / "-t")
    stepdiff("verdict", *spelling.split(), "--", "-t", cwd=table.parent)
    stepdiff("verdict", "./-t", *spelling.split(), cwd=table.parent)
    assert '"better"' in (table.parent / "r.json").read_text()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--alph", "0.1"], "unknown option --alph; did you mean --alpha?"),
        (["--alpha"], "--alpha needs a value"),
        (["-o"], "--output needs a value"),
        (["--alpha", "--", "x"], "--alpha needs a value"),
        (["--lower-is-better=1"], "takes no value"),
        (["-xh"], "unknown option -xh"),
        (["--=1"], "unknown option"),
    ],
)
def test_a_faulty_option_is_named(table, words, cause):
    assert cause in refusal("verdict", table, *words)
