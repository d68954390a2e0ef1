"""`make_tests`, from a project that has its own strict pytest configuration."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import conformance
from tests.conformance.runner.backends import DrawThenCast
from tests.support.processes import ROOT

RANGE, BOUNDS = "uniform.range[bfloat16,100..101]", "uniform.bounds[bfloat16,0.1..0.3]"
TEST_FILE = f"""
import conformance
from tests.conformance.runner import backends

SELECT = ["uniform.form[cube]", "{RANGE}", "{BOUNDS}", "normal.finite[bfloat16,0,1]"]

TestFaulty = conformance.make_tests(backends.OutOfRange, select=SELECT)
TestExcused = conformance.make_tests(backends.OutOfRange, select=SELECT, known_failures="known.txt")
TestCrashes = conformance.make_tests(backends.Aborts, select="unique.basic[*16,values]")
TestIdle = conformance.make_tests("tests.conformance.runner.backends:Empty", select="uniform.form[cube]")
TestRequired = conformance.make_tests(backends.Empty, select="uniform.form[cube]", require=["uniform"])
TestAbsent = conformance.make_tests(backends.NoDevice, select="uniform.form[cube]")

def test_of_the_project():
    pass
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "unit").mkdir()
    (folder / "unit/test_kernels.py").write_text(TEST_FILE)
    (folder / "unit/known.txt").write_text(f"{RANGE}  # rounds up\nuniform.form[cube]\n")
    (folder / "pytest.ini").write_text(
        "[pytest]\naddopts = --strict-markers\nfilterwarnings =\n  error\n  default:stale known failure\n"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--junitxml=junit.xml"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    outcomes = {}
    for case in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        name = case.get("name").removeprefix("test_check[").removesuffix("]")
        outcome = next((child.get("type", child.tag).removeprefix("pytest.") for child in case), "pass")
        outcomes.setdefault(case.get("classname").rpartition(".")[2], {})[name] = outcome
    return outcomes, done.stdout


def test_each_check_is_a_test_beside_the_projects_own(project):
    outcomes, output = project
    assert outcomes["TestFaulty"] == {
        "uniform.form[cube]": "pass",
        RANGE: "failure",
        BOUNDS: "xfail",
        "normal.finite[bfloat16,0,1]": "skip",
        "test_some_check_passes": "pass",
    }
    assert outcomes["test_kernels"] == {"test_of_the_project": "pass"}
    assert (
        "Repeat: python -m conformance run --backend tests.conformance.runner.backends:OutOfRange" in output
    )


def test_known_failures_lie_beside_the_test_file_and_stale_ones_warn(project):
    outcomes, output = project
    assert outcomes["TestExcused"] == outcomes["TestFaulty"] | {RANGE: "xfail"}
    assert "known.txt:2: uniform.form[cube] no longer fails" in output


def test_a_crash_fails_one_test(project):
    outcomes, output = project
    assert list(outcomes["TestCrashes"].values()) == ["failure", "pass", "pass"]
    assert "last words" in output


def test_a_backend_that_does_nothing_or_cannot_load_is_no_success(project):
    outcomes, output = project
    assert list(outcomes["TestIdle"].values()) == ["skip", "failure"]
    assert list(outcomes["TestRequired"].values()) == ["failure", "failure"]
    assert set(outcomes["TestAbsent"].values()) == {"error"}
    assert "no such card" in output


@pytest.mark.parametrize(
    ("backend", "keywords", "message"),
    [
        (DrawThenCast(), {}, "must be a subclass of conformance.Adapter"),
        (type("outer.Inner", (DrawThenCast,), {}), {}, "must be at the top of its module"),
        ("pytorch", {}, "is not package.module:Adapter"),
        (DrawThenCast, {"require": ["unifrom"]}, "did you mean uniform"),
        (DrawThenCast, {"level": "all"}, "level must be one of"),
        (DrawThenCast, {"tier": "slow"}, "tier must be one of"),
        (DrawThenCast, {"select": "normal", "operator": "unique"}, "leave no check"),
    ],
)
def test_a_misuse_is_named_when_the_test_file_is_collected(backend, keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        conformance.make_tests(backend, **keywords)
