"""Choosing peers, sorting and marking rows, and the command."""

import json

import pytest

from benchmarks import limits, output, tables, timing
from benchmarks.__main__ import main
from benchmarks.case import Case, Entry, Line
from benchmarks.limits import Limit
from benchmarks.rows import Row
from conformance.report import speed


def row(name, ratio, line=Line(1, 2), headline=False, share=None, **factors):  # noqa: B008
    return Row(Entry(Case(name, 10**5, **factors), line, headline), {"impl": 1.0, "torch": ratio}, share)


def test_rows_are_sorted_worst_first_and_marked():
    rows = [
        row("a", 2),
        row("b", 0.99),
        row("c", 1),
        row("d", 0.1, None),
        row("e", 5, Line(6, 9), headline=True),
    ]
    figures = [Limit("memory: f", 0.5, 1, "MB"), Limit("memory: g", 1.5, 1, "MB")]
    *sections, summary = output.text(rows, figures).split("\n\n")
    sweep, ceilings, headline = (
        [" ".join(line.split()) for line in text.splitlines()[2:]] for text in sections
    )
    assert sweep == [
        "d 10^5 1 s torch 100 ms 0.1x",
        "b 10^5 1 s torch 990 ms 0.99x 1 2 UNDER",
        "c 10^5 1 s torch 1 s 1x 1 2 meets must",
        "a 10^5 1 s torch 2 s 2x 1 2 meets aim",
    ]
    assert ceilings == ["memory: g 1.50 MB 1 OVER", "memory: f 0.50 MB 1"]
    assert headline == ["e 10^5 1 s torch 5 s 5x 6 9 UNDER"]
    assert summary == "2 of 5 rows are UNDER their line; 1 of 2 figures are OVER their ceiling."


def test_the_peer_is_the_fastest_that_the_line_names():
    case, times = Case("unique", 10), {"impl": 1, "torch": 30, "numpy": 4, "jax": 3}
    assert Row(Entry(case), times).peer == "jax"
    named = Row(Entry(case, Line(1, 2, ("torch", "numpy"))), times)
    assert (named.peer, named.ratio) == ("numpy", 4)
    assert "torch 30x, jax 3x" in output.text([named], [])


def test_only_a_cuda_kernel_is_excused_by_bandwidth():
    verdicts = [
        row("a", 0.5, share=share, device=device).verdict
        for device in ("cuda", "cpu")
        for share in (0.8, 0.79)
    ]
    assert verdicts == ["at bandwidth", "UNDER", "UNDER", "UNDER"]


def test_growth_is_time_an_element():
    rows = [
        Row(Entry(Case("uniform", 10**7)), {"impl": 1, "torch": 4}),
        Row(Entry(Case("uniform", 10**8)), {"impl": 30, "torch": 40}),
    ]
    (growth,) = limits.growth(rows)
    assert (growth.value, growth.is_over, growth.note) == (3, True, "torch 1.00")


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_no_case_is_listed_twice(device):
    cases = [entry.case for entry in tables.entries(device)]
    assert len(set(cases)) == len(cases)


def test_a_hopeless_peer_is_left_out_unless_the_line_names_it(monkeypatch):
    cost = {"impl": 1e-9, "torch": 100e-9, "numpy": 10e-9, "jax": 20e-9}

    def stopwatch(case, library):
        watch = timing.Stopwatch(None, "cpu")
        watch.take_turn = lambda: setattr(watch, "best", cost[library] * case.elements)
        return watch

    monkeypatch.setattr(timing, "_stopwatch", stopwatch)
    assert set(timing.Race().run(Case("unique", 10**6), 3)) == set(cost)
    assert set(timing.Race().run(Case("unique", 10**8), 3)) == {"impl", "numpy", "jax"}
    assert set(timing.Race().run(Case("unique", 10**8), 3, needed=("torch",))) == set(cost)


def test_the_command_writes_what_the_scoreboard_reads(tmp_path, monkeypatch, capsys):
    small = [
        Entry(Case(name, 2**10), Line(1, 2), headline=True) for name in ("uniform out=", "cast", "unique")
    ]
    monkeypatch.setattr(tables, "entries", lambda device: small)
    path = tmp_path / "new" / "speed-test.json"
    main(["--only", "^(uniform|cast)|memory: uniform @ 10.7", "--json", str(path)])
    assert {row.case for row in speed.read(path).rows} == {"uniform out=", "cast"}
    content = json.loads(path.read_text())
    assert all(row["headline"] and row["bandwidth_share"] > 0 for row in content["rows"])
    assert [limit["case"] for limit in content["limits"]] == ["extra memory: uniform @ 10^7"]
    assert content["versions"].keys() >= {"python", "torch", "numpy", "numba"}
    assert "Headline" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "no such row"], "'no such row' matches no row"),
        (["--only", "("], "'(' is not a regular expression"),
        (["--json", "."], "--json . cannot be written"),
    ],
)
def test_misuse_is_refused_before_anything_is_timed(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err
