import contextlib
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance import results
from conformance.report import pages
from conformance.report.board import Board

FIXTURE = Path(__file__).parents[1] / "fixtures" / "conformance-1.json"
TEXT = FIXTURE.read_text()


def test_format_1_reads_and_is_written_back_the_same(tmp_path):
    content = results.read(FIXTURE)
    failure = content.runs[0].results[1]
    assert (failure.outcome, failure.plot.exact, failure.reproducer.output) == (
        "fail",
        [0.25, 0.75, 0],
        "101.0",
    )
    results.write(tmp_path / "again.json", content)
    assert json.loads((tmp_path / "again.json").read_text()) == json.loads(TEXT)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(encoding, tmp_path):
    (tmp_path / "saved.json").write_bytes(TEXT.replace("\n", "\r\n\r\n").encode(encoding))
    assert results.read(tmp_path / "saved.json") == results.read(FIXTURE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        (TEXT[:500], "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "has format None"),
        (TEXT.replace('"format": 1', '"format": 2'), "has format 2; this version reads format 1"),
        (TEXT.replace('"tier": "quick", ', ""), ".runs[0].tier is missing"),
        (TEXT.replace('"fail"', '"passed"'), ".runs[0].results[1].outcome should be 'pass', 'fail'"),
        (TEXT.replace("0.75", "NaN"), ".plot.exact[1] should be a finite number, got nan"),
        (TEXT.replace("0.75, ", ""), ".results[1].plot is wrong: a plot needs one seen and one exact"),
        (TEXT.replace("0.75", "75"), "between 0 and 1"),
    ],
    ids=range(10),
)
def test_a_bad_file_names_the_cause_and_leaves_the_page_alone(text, message, command, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    (tmp_path / "page.html").write_text("the last page")
    finished = command("report", tmp_path / "bad.json", "--html", tmp_path / "page.html")
    assert finished.status == 4
    assert "bad.json" in finished.output
    assert message in finished.output
    assert (tmp_path / "page.html").read_text() == "the last page"


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.integers(0, 10**6),
    st.sampled_from([None, True, -1, 0, 5e-324, 1e308, "", "x", [], [[]], {}, {"a": 1}]),
)
def test_any_one_change_is_rendered_or_refused(tmp_path_factory, place, value):
    content = json.loads(TEXT)
    every = list(places(content))
    node, key = every[place % len(every)]
    node[key] = value
    path = tmp_path_factory.getbasetemp() / "changed.json"
    path.write_text(json.dumps(content))
    file = None
    with contextlib.suppress(ValueError):
        file = results.read(path)
    assert file is None or pages.html(Board([file]), []).endswith("</html>\n")
