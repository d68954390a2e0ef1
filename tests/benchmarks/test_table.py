"""Choosing peers, sorting and marking rows, and the command."""

import json
import subprocess

import pytest

from benchmarks import commits, limits, output, tables, timing
from benchmarks.__main__ import main
from benchmarks.baseline import Baseline
from benchmarks.case import BASELINE, Case, Entry, Line
from benchmarks.limits import Limit
from benchmarks.rows import Row
from conformance.report import speed
from conformance.results import current_commit, current_date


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


@pytest.mark.parametrize(
    ("case", "ratio", "baseline_ratio", "verdict"),
    [
        (Case("unique", 2**24), 870, 1000, "meets must"),
        (Case("unique", 2**24), 869, 1000, "UNDER"),
        (Case("unique", 2**24), 149, None, "UNDER"),
        (Case("gamma", 10**5), 2, 3, "meets must"),
        (Case("gamma", 10**5), 1.9, 3, "UNDER"),
        (Case("gamma", 10**5), 1.9, 2.9, ""),
        (Case("gamma", 10**5), 1.9, None, "meets must"),
        (Case("cast stochastic", 10**7), 1.9, None, "UNDER"),
        (Case("unique", 10**7, dtype="float32"), 1.9, 3, ""),
        (Case("normal", 10**3), 0.39, 0.2, "UNDER"),
        (Case("randint", 10**3), 0.1, None, ""),
        (Case("cast", 10**7), 0.8, 5, "meets must"),
        (Case("init.zeros_", 10**8), 0.79, None, "UNDER"),
        (Case("random_crop", 10**5), 0.1, 5, ""),
    ],
)
def test_the_lines(case, ratio, baseline_ratio, verdict):
    (entry,) = [entry for entry in tables.entries("cpu") if entry.case == case]
    times = {"impl": 1 / ratio, "torch": 1, "mkl": 1e-9}
    times |= {BASELINE: 1 / baseline_ratio} if baseline_ratio else {}
    assert Row(entry, times).verdict == verdict


def test_a_baseline_is_another_commits_impl(tmp_path, monkeypatch):
    (tmp_path / "impl").mkdir()
    source = "import time\ndef uniform(out):\n    time.sleep(0.03)\n"
    (tmp_path / "impl/__init__.py").write_text(source)
    for command in "init", "add impl", "-c user.name=a -c user.email=a commit --no-gpg-sign -m slow":
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.setattr(commits, "ROOT", tmp_path)
    monkeypatch.setattr(commits, "COPIES", tmp_path / "copies")

    with Baseline(commits.extract(commits.resolve("HEAD"))) as baseline:
        times = timing.Race({BASELINE: baseline.stopwatch}).run(Case("uniform out=", 10, layout="sliced"), 1)
        assert times.keys() == {"impl", "torch", "numpy", BASELINE}
        assert 0.03 <= times[BASELINE] < float("inf")
        assert baseline.stopwatch(Case("normal out=", 10)) is None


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

    monkeypatch.setattr(timing, "stopwatch", stopwatch)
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
    assert (speed.read(path).commit, speed.read(path).date) == (current_commit(), current_date())
    assert content["versions"].keys() >= {"python", "torch", "numpy", "numba"}
    assert "Headline" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "no such row"], "'no such row' matches no row"),
        (["--only", "("], "'(' is not a regular expression"),
        (["--baseline", "no-such-commit"], "'no-such-commit' is not a commit"),
        (["--mkl", "docs"], "docs has no lib/libmkl_rt.so"),
        (["--json", "."], "--json . cannot be written"),
    ],
)
def test_misuse_is_refused_before_anything_is_timed(arguments, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert message in capsys.readouterr().err
