import re
from pathlib import Path

from conformance.checks.catalogue import all_checks


def test_the_manual_lists_every_check_at_its_level():
    page = (Path(__file__).parents[3] / "docs" / "checks.md").read_text()
    section = page.partition("## The checks\n")[2].partition("\n## ")[0]
    listed = set()
    for area, cells in re.findall(r"^\| `(\w+)` \|(.*)\|$", section, re.MULTILINE):
        levels = ["stream"] if area == "stream" else ["must", "quality"]
        for level, cell in zip(levels, cells.split("|"), strict=True):
            listed |= {(f"{area}.{name}", level) for name in re.findall(r"`(\w+)`", cell)}
    assert listed == {(check.family, check.level) for check in all_checks()}
