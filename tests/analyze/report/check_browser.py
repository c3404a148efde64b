"""The HTML reports as Chromium lays them out. `make check-browser` runs it."""

import html
import json
import re
import subprocess

import pytest
from made import Trace, generate_run, write
from support import SAMPLES, stepdiff

# A report forbids scripts, so it is measured from a page that holds it in a frame.
PROBE = """<iframe src="report.html" style="width: %dpx; height: 800px; border: 0"></iframe>
<pre></pre><script>
onload = () => {
  const page = frames[0].document, style = frames[0].getComputedStyle(page.body);
  const all = selector => [...page.querySelectorAll(selector)];
  const box = element => element.getBoundingClientRect();
  const width = page.documentElement.clientWidth;
  const onFirstScreen = element => box(element).bottom <= 800 && box(element).right <= width;
  const firstScreen = selector => all(selector).filter(onFirstScreen).map(e => e.innerText);
  const labels = svg => [...svg.querySelectorAll("text")].filter(text => box(text).width > 0);
  const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom - 2 &&
                         b.top < a.bottom - 2;
  const result = {
    answers: firstScreen(".leading"),
    warnings: firstScreen(".warnings > p, .warnings summary"),
    rows: firstScreen(".plotted tr:has(.interval)"),
  };
  all("details").forEach(details => details.open = true);
  const texts = all("svg").flatMap(labels);
  document.querySelector("pre").textContent = JSON.stringify({
    ...result,
    dots: all(".run").filter(dot => box(dot).width > 0).length,
    lanes: all(".span").filter(lane => box(lane).width > 0).length,
    spilt: texts.filter(t => box(t).left < 0 || box(t).right > width).map(t => t.textContent),
    collide: all("svg").flatMap(svg => labels(svg).filter((a, i, list) =>
      list.slice(0, i).some(b => meet(box(a), box(b))))).map(text => text.textContent),
    smallest: Math.min(...texts.map(text => box(text).height)),
    scrolls: page.documentElement.scrollWidth > width,
    ink: style.color.match(/[0-9]+/g).slice(0, 3).reduce((sum, part) => sum + Number(part), 0),
    images: page.images.length,
    text: page.body.innerText,
  });
};
</script>"""
VERDICT = "verdict", SAMPLES / "runs", "--expect=all_gather=copy-engine"


def draw(folder, arguments, width=1280, dark=False):
    stepdiff(*arguments, "-o", folder / "report.html")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    options += [f"--user-data-dir={folder}/profile", "--host-resolver-rules=MAP * ~NOTFOUND"]
    options.append(f"--blink-settings=preferredColorScheme={0 if dark else 1}")
    command = ["chromium", *options, "--dump-dom", write(folder / "probe.html", PROBE % width)]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom, re.S)[1]))


def assert_is_legible(page):
    assert (page["spilt"], page["collide"], page["scrolls"]) == ([], [], False)
    assert page["smallest"] >= 12


@pytest.mark.parametrize(("width", "dark"), [(1280, False), (375, True)])
def test_a_verdict_draws_every_run_and_fits(tmp_path, width, dark):
    page = draw(tmp_path, VERDICT, width, dark)
    assert_is_legible(page)
    assert page["dots"] == 18 and page["lanes"] >= 16
    assert (page["ink"] > 384) == dark
    titles = "A typical step", "adds up", "Step time over the run", "each rank", "Peak HBM"
    places = [page["text"].index(title) for title in ("NOT ENGAGED", *titles)]
    assert places == sorted(places)


def test_twelve_arms_of_a_rack_fit_the_first_screen(tmp_path):
    """The runs are constructed. Some are cut, repeated or failed, so that there are warnings."""
    runs = tmp_path / "runs"
    for arm in range(13):
        folder = runs / (f"latency-hiding-{arm}" if arm else "control")
        kernel_ns = 20_000 + (arm * 5 % 13 - 6) * 100 * bool(arm)
        for run in range(2):
            settings = {"ranks": 72, "kernels": 300, "jitter_ns": 20_000, "seed": 2 * arm + run}
            generate_run(folder / str(run), kernel_ns=kernel_ns + 7 * run, **settings)
        cut = min((folder / "1").iterdir())
        cut.write_bytes(cut.read_bytes()[:-50])
        write(folder / "failed/out.log", "RuntimeError: CUDA out of memory\n")
    page = draw(tmp_path, ["verdict", runs])
    assert_is_legible(page)
    assert "of 12 arms" in page["answers"][0] and len(page["warnings"]) >= 4
    changes = [float(row.split("\t")[4].partition("%")[0]) for row in page["rows"]]
    assert len(changes) == 12 and changes == sorted(changes)
    assert (tmp_path / "report.html").stat().st_size < 2_000_000


@pytest.mark.parametrize(
    ("arguments", "title"),
    [
        (["verdict", SAMPLES / "scenarios/transport"], "Latency by size"),
        (["summary", SAMPLES / "frameworks/torch-fsdp"], "A typical step"),
    ],
)
def test_other_reports_fit_a_phone(tmp_path, arguments, title):
    page = draw(tmp_path, arguments, width=375)
    assert_is_legible(page)
    assert title in page["text"]


def test_markup_in_a_name_is_shown_as_text(tmp_path):
    name = "<img src=x onerror=alert(1)>"
    page = draw(
        tmp_path, ["summary", Trace().kernel(f"k {name}", 0, 5).save(tmp_path / f"{name}.json")]
    )
    assert name in page["text"] and page["images"] == 0
