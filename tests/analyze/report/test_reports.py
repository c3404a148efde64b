"""One result in five formats, with users' text kept as text."""

import csv
import html.parser
import io
import json
import os
import re
import resource
import signal
import subprocess

import pytest
from made import Trace, score_table, words_of, write
from support import PROGRAM, SAMPLES, refusal, report, stepdiff

HOSTILE = '=cmd|<script>alert(1)</script> *a* [b](c) "q" \\ \n\x1b[31m&'
RUNS = SAMPLES / "runs"
COMMANDS = {
    "summary": ["summary", RUNS / "zero/1"],
    "framework": ["summary", SAMPLES / "frameworks/torch-fsdp"],
    "diff": ["diff", RUNS / "control/1", RUNS / "zero/1"],
    "verdict": ["verdict", RUNS, "--expect=all_gather=copy-engine"],
}


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(params=["kernel", "arm"])
def hostile(request, tmp_path):
    if request.param == "kernel":
        return ["summary", Trace().kernel(HOSTILE, 0, 5).save(tmp_path / "t.json")]
    quoted = '"' + HOSTILE.replace('"', '""').replace("\n\x1b[31m", "") + '"'
    rows = [("control", 1.01), ("control", 1.02), (quoted, 1.03)]
    return ["verdict", score_table(tmp_path / "t.csv", rows, "arm,step_s")]


def test_text_stays_text(hostile):
    def output(form):
        return stepdiff(*hostile, "--format", form).stdout

    assert "\x1b" not in output("text") + output("md") + output("html")
    page = Page(output("html"))
    assert "script" not in page.tags and "<script>alert" in page.text
    outside_code = re.sub(r"`[^`\n]*`", "", output("md"))
    assert "script" in output("md") and "<script" not in outside_code
    cells = [cell for row in csv.reader(io.StringIO(output("csv"))) for cell in row]
    assert any("cmd|" in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)
    assert HOSTILE[:30] in json.dumps(json.loads(output("json")), ensure_ascii=False)


@pytest.mark.parametrize("name", COMMANDS)
def test_text_fits_100_columns_and_html_stands_alone(name):
    text = stepdiff(*COMMANDS[name], cwd=SAMPLES).stdout
    assert max(map(len, text.splitlines())) <= 100
    page = Page(stepdiff(*COMMANDS[name], "--format=html").stdout)
    assert "svg" in page.tags and "script" not in page.tags
    assert all(link.startswith(("#", "data:")) for link in page.links)


def test_names_that_are_no_utf8_stay_apart(tmp_path):
    scores = {"control": 1, "größe": 0.9, "grüße": 1.1}
    rows = [f"{arm},{score + n / 1000}\n" for arm, score in scores.items() for n in range(4)]
    table = write(tmp_path / "t.csv", ("arm,step_s\n" + "".join(rows)).encode("cp1252"))
    assert words_of(report("verdict", table)) == {r"gr\xf6\xdfe": "better", r"gr\xfc\xdfe": "worse"}


def test_formats_give_the_same_figures():
    arms = report(*COMMANDS["verdict"])["arms"]
    rows = list(csv.DictReader(io.StringIO(stepdiff(*COMMANDS["verdict"], "--format=csv").stdout)))
    assert [float(row["change_pct"]) for row in rows] == pytest.approx(
        [a["change_pct"] for a in arms]
    )
    for form in "text", "md", "html":
        output = stepdiff(*COMMANDS["verdict"], "--format", form).stdout
        assert all(f"{arm['change_pct']:+.2f}%" in output for arm in arms)


def test_no_locale_changes_a_report(tmp_path):
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True
    )
    german = {"LOCPATH": str(tmp_path), "LC_ALL": "de_DE.UTF-8"}
    variables = {**os.environ, **german, "STEPDIFF_THREADS": "1"}
    assert subprocess.check_output(["locale", "decimal_point"], env=variables) == b",\n"
    assert (
        stepdiff(*COMMANDS["verdict"], env=variables).stdout
        == stepdiff(*COMMANDS["verdict"]).stdout
    )


def limit_file_size():
    """Makes a write fail partway through a report."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    stepdiff(*COMMANDS["diff"], "-o", tmp_path / "diff.md")
    before = (tmp_path / "diff.md").read_text()
    assert "| all_gather" in before.replace("\\", "")
    line = refusal(*COMMANDS["summary"], "-o", tmp_path / "diff.md", preexec_fn=limit_file_size)
    assert "too large" in line
    assert [path.read_text() for path in tmp_path.iterdir()] == [before]


def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([PROGRAM, *COMMANDS["summary"]], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"No space" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (["verdit"], "'verdict'"),
        (["summary", "--stpes", "1"], "--steps"),
        (["summary", "x", "--format", "htlm"], "html"),
        (["verdict", "x", "--fail-on", "wrose"], "'worse'"),
        (["diff", "a", "b", "--expect", "all_gatehr=sm"], "all_gather"),
        (["summary", RUNS / "zero/1", "--metric", "step_tme_ms"], "step_time_ms"),
    ],
)
def test_a_slip_suggests_the_right_word(arguments, hint):
    assert hint in refusal(*arguments)


@pytest.mark.parametrize(
    ("column", "option", "words"),
    [
        ("step_s", [], "WORSE. Step time +10.00% (slower)"),
        ("tokens_per_s", [], "BETTER. tokens_per_s +10.00% (faster)"),
        ("accuracy", ["--higher-is-better"], "BETTER. accuracy +10.00%,"),
    ],
)
def test_only_a_time_or_a_rate_is_faster_or_slower(tmp_path, column, option, words):
    rows = [
        (arm, n * score) for arm, score in (("control", 1), ("new", 1.1)) for n in (99, 100, 101)
    ]
    table = score_table(tmp_path / "t.csv", rows, f"arm,{column}")
    text = stepdiff("verdict", table, "--metric", column, *option).stdout
    assert words in text and ("(" in words) == bool(re.search("faster|slower", text))


def test_arms_are_ranked_and_the_spread_rule_shows_no_interval():
    table = SAMPLES / "scenarios/waves.csv"
    for rule in "interval", "spread":
        text = stepdiff("verdict", table, "--rule", rule, "--format=md").stdout
        names = re.findall(r"^\| ([\w-]+) \|", text.partition("####")[0], re.M)
        assert names == ["arm", "control", "shard-small", "nvls", "ll128", "offload"]
        assert ("| 95% interval | p |" in text) == (rule == "interval")


def test_the_gate_is_the_first_thing_said(tmp_path):
    rows = [
        (arm, score + n / 1e4) for arm, score in (("control", 1), ("pr", 1.005)) for n in range(4)
    ]
    table = score_table(tmp_path / "t.csv", rows, "arm,step_s")
    assert stepdiff("verdict", table, "--gate").stdout.startswith("GATE PASSED.")
    failed = stepdiff("verdict", table, "--gate", "--margin=0.1", status=1).stdout
    assert failed.startswith("GATE FAILED.") and "pr: WORSE" in failed


def test_a_faster_median_does_not_hide_a_slower_mean(tmp_path):
    for name, lengths in ("base", [1000] * 9), ("new", [800] * 4 + [9000] + [800] * 4):
        trace = Trace()
        for step, length in enumerate(lengths):
            start = sum(lengths[:step])
            trace.step(step, start, length).kernel("gemm", start, length)
        trace.save(tmp_path / f"{name}.json")
    text = " ".join(stepdiff("diff", tmp_path / "base.json", tmp_path / "new.json").stdout.split())
    assert text.startswith("Step time -20.00% (faster) by the median, but +71.11% (slower) by")
    assert "does not explain" not in text
