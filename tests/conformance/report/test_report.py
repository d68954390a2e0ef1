import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from conformance import results
from conformance.report import plot
from conformance.stats.plot import Plot

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPORTS = Path(__file__).parents[3] / "reports"
MARKUP = "</td></svg><img src=x onerror=alert(1)>\"'&|"

# Opens the page in a frame, follows its first failed cell, and writes down what a reader would see.
VIEWER = """
<iframe src="{page}" width="1300" height="900" onload="look(this.contentDocument)"></iframe>
<pre id="seen"></pre>
<script>
function look(page) {{
  const all = selector => [...page.querySelectorAll(selector)];
  const link = page.querySelector(".matrix .fail a"), evidence = page.querySelector(link.hash);
  const shownBefore = evidence.checkVisibility();
  link.click();
  setTimeout(() => seen.textContent = JSON.stringify({{
    shown: [shownBefore, evidence.checkVisibility()],
    evidence: evidence.innerText,
    plots: [...evidence.querySelectorAll("svg")].map(svg => svg.getBoundingClientRect().width),
    columns: all(".matrix thead th").slice(2).map(cell => cell.innerText),
    cells: all(".matrix td[title]").map(cell => cell.innerText),
    drawn: [...evidence.querySelectorAll("use")].map(use => use.getBBox().width > 0),
    text: page.body.innerText,
    articles: all("article").length,
    foreign: all("img, script, link, [src], [onerror]").length,
    deadLinks: all("a").filter(a => !page.getElementById(a.hash.slice(1))).length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  }}), 200);
}}
</script>
"""


@pytest.fixture
def browse(tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")

    def browse(page):
        viewer = tmp_path / "viewer.html"
        viewer.write_text(VIEWER.format(page=page.as_uri()))
        flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
        flags += " --disable-component-update --disable-sync --allow-file-access-from-files"
        flags += " --virtual-time-budget=5000 --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
        command = [chromium, *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", viewer.as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
        return json.loads(html.unescape(re.search('<pre id="seen">(.*?)</pre>', dom, re.DOTALL)[1]))

    return browse


def test_a_browser_shows_each_outcome_and_names_stay_text(command, browse, tmp_path):
    for fixture in FIXTURES.glob("*.json"):
        text = fixture.read_text()
        for name in [
            "mine:Kernel",
            "a CPU",
            "1.2",
            "100.5",
            "no unique",
            "print(x.max())",
            "numpy",
            "uniform.law",
        ]:
            text = text.replace(name, name + json.dumps(MARKUP)[1:-1])
        (tmp_path / fixture.name).write_text(text)
    page, summary = tmp_path / "page.html", tmp_path / "summary.md"
    assert command("report", tmp_path, "--html", page, "--markdown", summary).status == 0

    seen = browse(page)
    assert (seen["foreign"], seen["deadLinks"], seen["shown"]) == (0, 0, [False, True])
    assert seen["columns"] == ["mine:Kernel" + MARKUP]
    assert sorted(seen["cells"]) == sorted(["✗ 1 of 2", "✗ 1 of 1", "✓ 1", "·", "\N{EN DASH}"])
    assert "A quarter of the values are 101." in seen["evidence"]
    assert "print(x.max())" + MARKUP in seen["evidence"]
    assert seen["plots"] == [plot.WIDTH]
    assert seen["drawn"] == [True] * 3
    assert "No fault found in: normal." in seen["text"]
    assert f"0.5\N{MULTIPLICATION SIGN} numpy{MARKUP} is faster" in seen["text"]

    name, *counts = summary.read_text().splitlines()[2].strip("| ").split(" | ")
    assert (html.unescape(name), "<" in name) == ("mine:Kernel" + MARKUP, False)
    assert counts == ["2 of 3", "0 of 1", "-", "1", "1"]


def test_the_scoreboard_shows_every_failure_of_the_committed_results(command, browse, tmp_path):
    runs = [run for path in REPORTS.glob("conformance-*.json") for run in results.read(path).runs]
    failures = {(run.backend, result.id): result for run in runs for result in run.results if result.failed}
    assert [name for name, result in failures.items() if not result.reproducer] == []
    unconfirmed = {name for name, result in failures.items() if not result.reproducer.confirmed}
    # Paddle returns unwritten memory here, which differs from run to run.
    assert unconfirmed <= {("paddle", "unique.nan[float32]")}

    page = tmp_path / "page.html"
    command("report", REPORTS, "--html", page)
    is_current = page.read_bytes() == (REPORTS / "scoreboard.html").read_bytes()
    assert is_current, "run `make scoreboard-page`"

    seen = browse(page)
    assert {"impl-cpu", "numpy", "torch", "jax", "tensorflow", "paddle"} <= set(seen["columns"])
    assert (seen["articles"], seen["deadLinks"], seen["overflows"]) == (len(failures), 0, False)


def test_a_plot_draws_heights_in_proportion():
    drawing = ElementTree.fromstring(
        plot.figure(Plot(["a", "<b>", "c"], [0.2, 0, 0.8], [0.4, 0.4, 0.2]), "<&>")
    )
    paths = {path.get("stroke"): path.get("d") for path in drawing.iterfind("{*}path")}
    span = plot.BOTTOM - plot.TOP

    def heights(path):
        return [round(0.8 * (plot.BOTTOM - int(y)) / span, 1) for y in re.findall(r"V(\d+)", path)]

    assert heights(paths[plot.SEEN]) == [0.2, 0.8]
    assert heights(paths[plot.EXACT]) == [0.4, 0.2]
    assert re.findall(r"H(\d+)", paths[plot.EXACT]) == ["358", str(plot.RIGHT)]
    assert {"<b>", "<&>"} <= set(drawing.itertext())


def test_plots_share_only_the_layers_that_are_alike():
    gallery = plot.Gallery()
    first, again, other = (
        re.findall(r"#(p\d+)", gallery.show(Plot(["a", "b"], seen, [0.5, 0.5])))
        for seen in ([0.8, 0.2], [0.8, 0.2], [0.8, 0.3])
    )
    assert first == again
    assert [a == b for a, b in zip(first, other, strict=True)] == [True, False, True]
    assert sorted(re.findall(r'id="(p\d+)"', gallery.definitions())) == sorted({*first, *other})


def test_headline_speeds_come_first_and_the_sweep_is_folded_worst_first(command, tmp_path):
    def row(case, elements, peer_seconds, **more):
        return dict(case=case, elements=elements, seconds=1, peer="torch", peer_seconds=peer_seconds, **more)

    rows = [row("won", 10**7, 3), row("lost", 10, 0.25)]
    rows.append(row("main", 10**7, 2000, headline=True, other_peers={"jax": 0.5}))
    file, page = tmp_path / "speed-cpu.json", tmp_path / "page.html"
    file.write_text(json.dumps({"format": 1, "hardware": "a CPU", "versions": {}, "rows": rows}))
    assert command("report", FIXTURES / "conformance-1.json", file, "--html", page).status == 0

    section = page.read_text().partition('id="speed"')[2].partition("</section>")[0]
    shown, _, folded = section.replace("\N{MULTIPLICATION SIGN}", "x").partition('<details class="family">')
    assert re.findall(r"<tr><td>(\w+)", shown) == ["main"]
    assert re.findall(r"<tr><td>(\w+)", folded) == ["lost", "won"]
    for words in "2,000x", "jax 0.5x (faster)", "2 of 3", "1 of 2 from 10 million up", "takes 4x as long":
        assert words in shown


def test_a_report_needs_results_and_never_overwrites_them(command, tmp_path):
    assert "no results in" in command("report", tmp_path, "--html", tmp_path / "page.html").output
    file = Path(shutil.copy(FIXTURES / "conformance-1.json", tmp_path))
    assert "will not be overwritten" in command("report", file, "--html", file).output
    assert results.read(file).runs
