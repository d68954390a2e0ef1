import shlex
import sys
from xml.etree import ElementTree

import pytest

from conformance.adapters import IMPL_BACKENDS
from conformance.checks.catalogue import all_checks
from conformance.harness.backend import CHUNK, Backend
from conformance.harness.check import matches
from tests.conformance.runner.backends import Empty

MUST = "uniform.range[bfloat16,100..101]"
QUALITY = "uniform.bounds[bfloat16,0.1..0.3]"
BOTH = ["--select", MUST, "--select", QUALITY]


def test_a_failure_ends_with_the_command_that_repeats_it(run, command):
    finished = run("OutOfRange", "--select", MUST)
    (result,) = finished.runs[0].results
    assert (finished.status, result.outcome) == (1, "fail")
    assert f"{result.message}\n  Rule: values stay in the documented range.\n" in finished.output
    assert f"  Repeat: {result.command}\n" in finished.output
    assert "drawing (4194304,)" in finished.output

    again = command(*shlex.split(result.command.removeprefix("python -m conformance")))
    assert again.status == 1
    assert result.message in again.output


@pytest.mark.parametrize(
    ("backend", "options", "status", "outcomes"),
    [
        ("DrawThenCast", [], 0, {MUST: "pass", QUALITY: "fail"}),
        ("DrawThenCast", ["--level", "quality"], 1, {MUST: "pass", QUALITY: "fail"}),
        ("Strict", [], 1, {MUST: "pass", QUALITY: "fail"}),
        ("Strict", ["--level", "must"], 0, {MUST: "pass"}),
        ("Strict", ["-m", "quality"], 1, {QUALITY: "fail"}),
        ("Empty", [], 5, {MUST: "unsupported", QUALITY: "unsupported"}),
    ],
)
def test_the_exit_status_follows_the_level_and_needs_a_pass(run, backend, options, status, outcomes):
    finished = run(backend, *BOTH, *options)
    assert (finished.status, finished.outcomes) == (status, outcomes)
    assert ("--level quality" in finished.output) == (outcomes.get(QUALITY) == "fail")


def test_the_terminal_has_a_line_for_each_operator_and_each_fault_once(command):
    cases = ["--select", "uniform.range[*16,100..101]", "--select", "uniform.bounds[*16,100..101]"]
    arguments = ["run", "--backend", "tests.conformance.runner.backends:OutOfRange", *cases]
    output = command(*arguments, "--select", "normal.finite[bfloat16,0,1]").output
    assert output.splitlines()[1:3] == ["  normal   1 unsupported", "  uniform  4 fail"]
    assert "uniform.range (must) fails in 2 cases" in output
    assert "With it fail: uniform.bounds (2)" in output
    assert output.count("values are outside") == output.count("Repeat:") == 1

    verbose = command(*arguments, "-vv").output
    assert "uniform.range[float16,100..101][" in verbose
    assert verbose.count("Rule (must): values stay in the documented range.\nRepeat: ") >= 2


def test_an_operator_selects_its_checks_and_unsupported_keywords_are_no_failure(run):
    finished = run(
        "DrawThenCast",
        "--operator",
        "uniform",
        "--select",
        "*.diagonal",
        "--select",
        "*.form",
        "--select",
        "unique",
    )
    assert finished.outcomes == {
        **{f"uniform.form[{shape}]": "pass" for shape in ("scalar", "empty", "cube")},
        **{f"uniform.diagonal[{dtype}]": "unsupported" for dtype in ("bfloat16", "float16")},
    }
    assert finished.runs[0].versions["kernel"] == "1.2"


def test_junit_names_each_outcome(run, tmp_path):
    run("OutOfRange", *BOTH, "--select", "seed.repeat[uniform]", "--junitxml", tmp_path / "junit.xml")
    seen = {}
    for case in ElementTree.parse(tmp_path / "junit.xml").iter("testcase"):
        properties = {p.get("name"): p.get("value") for p in case.iter("property")}
        seen[properties["id"]] = properties["outcome"], [c.tag for c in case if c.tag != "properties"]
    assert seen == {
        "seed.repeat[uniform]": ("pass", []),
        MUST: ("fail", ["failure"]),
        QUALITY: ("fail", ["skipped"]),
    }


def test_by_default_a_backend_that_cannot_run_here_is_not_run(command, monkeypatch):
    names = ["tests.conformance.runner.backends:DrawThenCast", "tests.conformance.runner.backends:NoDevice"]
    monkeypatch.setattr("conformance.runner.plugin.IMPL_BACKENDS", names)
    finished = command("run", "--select", "seed.repeat[uniform]")
    assert finished.status == 0
    assert "1 passed, 1 not run" in finished.output
    assert "NoDevice was not run: no such card" in finished.output
    assert IMPL_BACKENDS == ["impl-cpu", "impl-torch", "impl-cuda", "impl-cuda-interpreter", "impl-host-copy"]


@pytest.mark.parametrize(
    ("backend", "options", "message"),
    [
        ("pytorch", [], "'pytorch' is not package.module:Adapter or one of impl-cpu"),
        ("no_such_module:Adapter", [], "No module named 'no_such_module'"),
        ("Missing", [], "has no attribute 'Missing'"),
        ("NotAnAdapter", [], "is not a subclass of conformance.Adapter"),
        ("NoDevice", [], "no such card"),
        ("DiesOnLoading", [], "crashed: exit status 3"),
        ("BadLevel", [], "level must be one of"),
        ("Empty", ["--select", "uniform.rnage"], "did you mean uniform.range?"),
        ("Empty", ["--operator", "uniq"], "did you mean unique?"),
        ("Empty", ["--require", "xavier_uniform"], "did you mean xavier_uniform_?"),
        ("Empty", ["--level", "all"], "invalid choice"),
        ("Empty", ["--call-timeout", "nan"], "not a positive, finite number"),
        ("Empty", ["--json", "."], "is a directory"),
        ("Empty", ["--known-failures", "absent.txt"], "absent.txt"),
        ("Empty", ["--backend-python", "no-such-python"], "no-such-python"),
    ],
)
def test_misuse_has_a_status_of_its_own_and_names_the_cause(run, backend, options, message):
    finished = run(backend, *options)
    assert finished.status in (2, 4)
    assert message in finished.output
    assert not finished.runs


def test_a_missing_extra_names_the_command_that_installs_it(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm", None)
    finished = command("run")
    assert finished.status == 4
    assert 'pip install ".[conformance]"' in finished.output


def test_large_draws_come_in_bounded_chunks_with_a_progress_bar(capsys):
    assert list(Backend(Empty()).chunks(CHUNK)) == [CHUNK]
    assert not capsys.readouterr().err
    assert list(Backend(Empty()).chunks(2 * CHUNK + 1)) == [CHUNK, CHUNK, 1]
    assert "draws" in capsys.readouterr().err


def test_every_id_is_distinct_selects_itself_alone_and_is_listed(command):
    ids = [check.id for check in all_checks()]
    assert [line.split()[0] for line in command("list", "--cases").output.splitlines()] == ids
    assert not [id for id in ids if set(id) & set("#*@ ")]
    assert all(sum(matches(other, id) for other in ids) == 1 for id in ids[::10])


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("uniform", True),
        ("uniform.range", True),
        ("*[bfloat16*", True),
        ("uni", False),
        ("*[float16*", False),
    ],
)
def test_patterns_match_whole_parts_and_brackets_are_literal(pattern, expected):
    assert matches(MUST, pattern) == expected
    assert not matches("uniform_rows.dense", "uniform")


def test_a_near_miss_is_said_once_and_without_a_traceback(run):
    finished = run("Mistyped")
    assert (finished.status, finished.output.count("did you mean"), "Traceback" in finished.output) == (
        4,
        1,
        False,
    )
