"""The report command, its Markdown, and the committed scoreboard."""

import html
import json
import shutil
from pathlib import Path

import pytest

from conformance import results
from conformance.report import speed
from conformance.report.board import Board
from conformance.report.symptoms import symptom
from tests.support.processes import ROOT

FIXTURES = Path(__file__).parents[1] / "fixtures"
REPORTS = ROOT / "reports"


def test_the_committed_pages_are_those_of_the_committed_results(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("report", REPORTS, "--html", "reports/scoreboard.html", "--markdown", "reports/summary.md")
    for name in "scoreboard.html", "summary.md":
        is_current = (tmp_path / "reports" / name).read_bytes() == (REPORTS / name).read_bytes()
        assert is_current, "run `make scoreboard-page`"


def test_each_committed_fault_has_words_a_reproducer_a_commit_and_a_date():
    board = Board(map(results.read, REPORTS.glob("conformance-*.json")))
    assert len(board.columns) >= 11
    for column in board.columns:
        assert column.run.date
        assert not column.run.commit.endswith("dirty")
        for fault in column.faults:
            name = column.run.backend, fault.example.id
            # An input that is too large to write out leaves only the suite's command.
            assert fault.example.reproducer or fault.example.command, name
            if fault.example.reproducer and not fault.example.reproducer.confirmed:
                assert name == ("paddle", "unique.nan[float32]")  # It returns unwritten memory.
            assert "whose rule is" not in symptom(fault, board.rules)


def test_the_summary_has_the_must_faults_in_words_and_names_stay_text(command, tmp_path, monkeypatch):
    name = "<b>|[a](b)*_`x|`"
    monkeypatch.chdir(tmp_path)
    Path("r.json").write_text((FIXTURES / "conformance-1.json").read_text().replace("mine:Kernel", name))
    assert command("report", "r.json", "--html", "a page.html", "--markdown", "summary.md").status == 0

    _, _, row, _, origin = Path("summary.md").read_text().splitlines()
    backend, *cells = row.strip("| ").split(" | ")
    shown = backend.removeprefix("[").removesuffix("](a%20page.html#-b-a-b-x-)")
    assert (html.unescape(shown), set(shown) & set(name) - set("abx")) == (name, set())
    assert cells == ["[`uniform` returns values outside its range](a%20page.html#-b-a-b-x-.1)", "1", "2 of 4"]
    assert origin == "Date and commit of the results: date not recorded, commit not recorded."


@pytest.mark.parametrize(
    ("case", "operator", "dtype", "name"),
    [
        ("uniform out=, transposed", "uniform", "bfloat16", "uniform out=, transposed"),
        ("unique with counts, float16", "unique", "float16", "unique with counts"),
        ("cast to float32", "cast", "bfloat16", "cast to float32"),
        ("mul_ then stochastic cast", "cast", "bfloat16", "mul_ then stochastic cast"),
        ("randint, array", "randint", "int64", "randint, array"),
        ("bernoulli out=", "bernoulli", "bfloat16", "bernoulli out="),
    ],
)
def test_a_speed_row_knows_its_operator_and_dtype(case, operator, dtype, name):
    row = speed.Row(case, 1, 1, "torch", 1)
    assert (row.operator, row.dtype, row.name) == (operator, dtype, name)


def test_a_speed_file_of_the_release_opens():
    assert "commit" not in json.loads((FIXTURES / "speed-1.json").read_text())
    read = speed.read(FIXTURES / "speed-1.json")
    assert ([row.ratio for row in read.rows], read.commit, read.date) == ([8, 0.5], None, None)


def test_a_report_needs_results_and_never_overwrites_them(command, tmp_path):
    assert "no results in" in command("report", tmp_path, "--html", tmp_path / "page.html").output
    file = Path(shutil.copy(FIXTURES / "conformance-1.json", tmp_path))
    assert "will not be overwritten" in command("report", file, "--html", file).output
    assert results.read(file).runs


@pytest.mark.parametrize(
    ("families", "words"),
    [
        (["zeros", "patterns"], ["`unique` tells 0 from -0"]),
        (["patterns"], ["`unique` is wrong on the set of all bit patterns"]),
        (["zeros", "new"], ["`unique` tells 0 from -0", "`unique.new` fails, whose rule is: all is well"]),
    ],
)
def test_a_broad_check_adds_no_fault_to_a_narrower_one(families, words):
    failures = [results.Result(f"unique.{name}[a]", "must", "fail", f"{name}: nan") for name in families]
    run = results.Run("mine:Kernel", "quick", "must", "a CPU", {}, {}, [], failures)
    (column,) = Board([results.ResultFile([run])]).columns
    assert [symptom(fault, {"unique.new": "all is well"}) for fault in column.faults] == words
    assert [result for fault in column.faults for result in fault.results] == failures
