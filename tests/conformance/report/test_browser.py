"""The page as a reader meets it, in Chromium."""

import json
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from conformance import results
from conformance.report import plot
from tests.support.processes import ROOT

FIXTURES = Path(__file__).parents[1] / "fixtures"
SCOREBOARD = ROOT / "reports/scoreboard.html"
MARKUP = "</td></svg><img src=x onerror=alert(1)>\"'&|"
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 900}
TIMES = "\N{MULTIPLICATION SIGN}"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport=DESKTOP)
    yield page
    page.close()


@pytest.fixture
def show(command, page, tmp_path):
    """Render the files in `tmp_path`, and open the page."""

    def show():
        assert command("report", tmp_path, "--html", tmp_path / "page.html").status == 0
        page.goto((tmp_path / "page.html").as_uri())

    return show


def unfold(page):
    page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")


def is_on_top(locator):
    """In view, and not covered by the matrix's fixed row or column."""
    return locator.evaluate(
        """element => {
            const box = element.getBoundingClientRect();
            return element.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
        }"""
    )


def test_each_outcome_is_shown_and_names_stay_text(show, page, tmp_path):
    for fixture in FIXTURES / "conformance-1.json", FIXTURES / "speed-1.json":
        text = fixture.read_text()
        for name in "mine:Kernel", "a CPU", "1.2", "100.5", "no unique", "x.max()", "numpy", "uniform.law":
            text = text.replace(name, name + json.dumps(MARKUP)[1:-1])
        (tmp_path / fixture.name).write_text(text)
    show()
    assert page.locator("img, script, link, [src], [onerror]").count() == 0
    assert page.locator(".matrix thead th").all_inner_texts() == ["check", "mine:Kernel" + MARKUP]
    cells = page.locator(".matrix td[title]").all_inner_texts()
    assert sorted(cells) == sorted(["1 of 2 fail", "1 of 1 fail", "1 pass", "·", "\N{EN DASH}"])

    must, quality = page.locator(".fault").all()
    assert must.inner_text().splitlines() == [
        "must uniform returns values outside its range",
        "uniform.range[bfloat16,100..101]: A quarter of the values are 101.",
    ]
    assert "(known)" in quality.inner_text()
    must.locator("summary").click()
    assert must.locator("pre").inner_text() == f"print(x.max(){MARKUP})"
    assert must.locator("svg").bounding_box()["width"] == plot.WIDTH
    assert must.locator("use").evaluate_all("uses => uses.map(use => use.getBBox().width > 0)") == [True] * 3
    assert "No fault found in: normal." in page.inner_text("body")


def test_every_link_of_the_scoreboard_leads_somewhere_and_every_failure_is_there(page):
    page.goto(SCOREBOARD.as_uri())
    ids = page.locator("[id]").evaluate_all("all => all.map(element => element.id)")
    links = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href').slice(1))")
    summary = SCOREBOARD.with_name("summary.md").read_text()
    links += [link.partition(")")[0] for link in summary.split("scoreboard.html#")[1:]]
    assert (len(set(ids)), set(links) - set(ids)) == (len(ids), set())

    runs = [run for path in SCOREBOARD.parent.glob("conformance-*.json") for run in results.read(path).runs]
    assert page.locator(".case").count() == sum(result.failed for run in runs for result in run.results)
    for run in runs:
        assert f"{run.date}, commit {run.commit}" in page.inner_text(f"#{run.backend}")


def test_a_link_opens_a_fault_and_one_click_selects_its_whole_script(page):
    page.goto(SCOREBOARD.as_uri() + "#jax.1")
    script = page.locator("[id='jax.1'] pre")
    expect(script).to_be_in_viewport()
    script.click()
    assert page.evaluate("getSelection().toString()").strip() == script.text_content()
    assert "import jax" in script.text_content()


@pytest.mark.parametrize("screen", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_both_ways_back_return_to_the_cell_that_was_left(page, screen):
    page.set_viewport_size(screen)
    page.goto(SCOREBOARD.as_uri())
    link = page.locator(".matrix td a").last
    cases = page.locator(link.get_attribute("href"))
    link.evaluate("link => link.scrollIntoView({block: 'center', inline: 'end'})")
    for go_back in page.go_back, cases.locator(".back").click:
        link.click()
        expect(cases.locator("h3")).to_be_in_viewport()
        expect(link).not_to_be_in_viewport()
        go_back()
        expect(link).to_be_in_viewport()
        assert is_on_top(link)


def test_a_phone_never_scrolls_sideways_and_the_matrix_keeps_its_names(page):
    page.set_viewport_size(PHONE)
    page.goto(SCOREBOARD.as_uri())
    cell = page.locator(".matrix tbody tr:last-child td").last
    cell.evaluate("cell => cell.scrollIntoView({block: 'end', inline: 'end'})")
    names = page.locator(".matrix thead th").last, page.locator(".matrix tbody th").last
    assert [is_on_top(part) for part in (cell, *names)] == [True] * 3

    unfold(page)
    page.evaluate("document.querySelectorAll('.cases').forEach(cases => cases.style.display = 'block')")
    too_wide = page.locator("html, summary, p, pre, li, .speeds td").evaluate_all(
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText.slice(0, 80))"
    )
    assert too_wide == []


def write_runs(folder, hardware="a CPU", **outcomes):
    """A file for each backend, with one check."""
    for backend, (level, outcome) in outcomes.items():
        result = results.Result("uniform.law[a]", level, outcome, "no card here")
        run = results.Run(backend.replace("_", "-"), "quick", "must", hardware, {}, {}, [], [result])
        results.write(folder / f"conformance-{backend}.json", results.ResultFile([run]))


@pytest.mark.parametrize(
    ("level", "outcome", "verdict"),
    [
        ("must", "pass", "impl-cpu passes"),
        ("must", "fail", "impl-cpu fails"),
        ("quality", "fail", "impl-cpu passes"),
        ("must", "known failure", "impl-cpu passes"),
        ("must", "not run", "nothing could be judged"),
    ],
)
def test_a_report_opens_with_its_machines_verdict(show, page, tmp_path, level, outcome, verdict):
    write_runs(tmp_path, impl_cpu=(level, outcome), impl_cuda=("must", "not run"), torch=("must", "fail"))
    show()
    assert page.locator("h2").first.inner_text() == f"On this machine, {verdict}"
    assert "impl-cuda did not run: no card here" in page.inner_text("#verdict")
    assert "The failures of torch are expected" in page.inner_text("#verdict")


def test_results_from_several_machines_have_no_verdict(show, page, tmp_path):
    write_runs(tmp_path, impl_cpu=("must", "pass"))
    write_runs(tmp_path, "a card; another CPU", impl_cuda=("must", "pass"))
    show()
    assert "On this machine" not in page.inner_text("body")


def test_speed_is_grouped_by_operator_and_says_who_is_faster(show, page, tmp_path):
    def row(case, elements, peer_seconds, **more):
        return dict(case=case, elements=elements, seconds=1, peer="torch", peer_seconds=peer_seconds, **more)

    rows = [row("unique", 10**7, 1.001), row("cast, float16", 10, 0.25)]
    rows.append(row("cast out=", 10**7, 2000, headline=True, other_peers={"jax": 0.5}))
    about = {"format": 1, "hardware": "a CPU", "versions": {}, "commit": "abc1234", "date": "2027-01-02"}
    (tmp_path / "speed-cpu.json").write_text(json.dumps(about | {"rows": rows}))
    shutil.copy(FIXTURES / "conformance-1.json", tmp_path)
    show()
    shown = page.inner_text("#speed").replace(TIMES, "x")
    for words in "2027-01-02, commit abc1234", "2 of 3", "impl is 2,000x as fast as torch", "jax is 2x as":
        assert words in shown
    assert "level with" not in shown

    unfold(page)
    cast, unique = (text.replace(TIMES, "x") for text in page.locator(".operator").all_inner_texts())
    for words in "fastest in 0 of 2 cases", "float16, 10 elements", "torch is 4x as fast as impl":
        assert words in cast
    assert "bfloat16, 10,000,000 elements" in unique
    assert "level with torch" in unique
