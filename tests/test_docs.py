"""Every example in the manual runs, and every link in it leads somewhere."""

import re

import pytest

from tests.support.processes import ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path):
    script = tmp_path / "examples.py"
    script.write_text("\n".join(examples(page)))
    run(script, cwd=tmp_path, PYTHONPATH=str(ROOT))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    slugs = {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r' id="([^"]+)"', page.read_text()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        assert not anchor or anchor in anchors(linked), f"{path}#{anchor}"


def test_the_readme_holds_the_scoreboards_summary():
    assert (ROOT / "reports/summary.md").read_text().strip() in (ROOT / "README.md").read_text()


def test_only_stochastic_rounding_moves_the_weight():
    lines = run("examples/stochastic_rounding.py", PYTHONPATH=str(ROOT)).splitlines()
    means = {name: float(value) for name, value in map(str.split, lines)}
    assert means == {"exact": 2, "nearest": 1, "stochastic": pytest.approx(2, abs=0.02)}
