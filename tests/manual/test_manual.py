"""The manual and the help agree with the program."""

import re

import pytest
from manual.examples import PAGES, agrees, refreshed, stale_examples
from support import TOP, stepdiff

COMMANDS = re.findall(
    r"^  ([a-z]+)  ", stepdiff("--help").stdout.partition("Options:")[0], re.MULTILINE
)
SOURCE = "".join(
    path.read_text() for top in ("analyze", "formats") for path in (TOP / top).rglob("*.[ch]")
)


def options_of(command):
    return re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", stepdiff(command, "--help").stdout, re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```console" in page.read_text()], ids=lambda page: page.name
)
def test_examples_show_real_output(page, tmp_path):
    for example, wanted in stale_examples(page, tmp_path):
        assert example.shown == wanted, f"$ {example.command}\n`make examples` rewrites it"


def test_an_example_may_skip_lines_but_not_change_them():
    output = ["head", "one", "two 2.0", "three", "tail"]
    assert agrees(["head", "...", "two 2.0", "..."], output)
    assert not agrees(["head", "...", "two 2.1", "..."], output)
    assert not agrees(["head", "one"], output)
    stale = ["...", "two 2.1", "...", "tale"]
    assert refreshed(stale, output) == ["...", "two 2.0", "...", "tail"]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_is_in_the_page_of_its_command(command):
    options = set(options_of(command))
    page = (TOP / "man" / f"stepdiff-{command}.1.md").read_text()
    assert options - set(re.findall(r"--[\w-]+", page)) <= {"--help"} < options
    assert f"stepdiff-{command}(1)" in (TOP / "man" / "stepdiff.1.md").read_text()


def test_the_warning_codes_are_those_of_the_manual():
    page = (TOP / "man" / "stepdiff-warnings.7.md").read_text()
    listed = set(re.findall(r"^(?:[-|] )?`([\w-]+)`(?:$|:| \||,| -)", page, re.M))
    header = (TOP / "formats" / "base" / "warning_codes.h").read_text()
    table = dict(re.findall(r'#define (SD_WARN_\w+) "(.*)"', header))
    assert set(table.values()) == listed
    assert set(re.findall(r"SD_WARN_\w+", SOURCE.replace(header, ""))) == set(table)
    assert re.findall(r'sd_warn\([^,;"]+,\s*"[^"]*"', SOURCE) == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_references_lead_somewhere(page):
    text = page.read_text()
    pages = re.findall(r"\b(stepdiff(?:-[a-z]+)*)\((\d)\)", text)
    targets = [TOP / "man" / f"{name}.{section}.md" for name, section in pages]
    targets += [page.parent / link for link in re.findall(r"\]\(([\w./-]+)(?:#[\w-]*)?\)", text)]
    assert [target for target in targets if not target.exists()] == []


@pytest.mark.parametrize("command", ["summary", "diff", "verdict", "sweep", "bisect", "trend"])
def test_long_help_begins_with_the_common_options_and_has_each_once(command):
    text = stepdiff(command, "--help").stdout
    assert re.findall(r"^([A-Z].*):$", text, re.M)[:2] == ["Usage", "Common options"]
    table = stepdiff(command, "--help=completion").stdout.splitlines()
    assert sorted(options_of(command)) == sorted("--" + row.split("\t")[0] for row in table)
