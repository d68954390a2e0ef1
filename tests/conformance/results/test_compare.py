from pathlib import Path

import pytest

from conformance import results
from conformance.results import Result, ResultFile, Run

RELEASED = Path(__file__).parents[1] / "fixtures" / "conformance-1.json"


def run_of(outcomes, backend="mine", version="1"):
    cases = [Result(id, "must", outcome, f"{id} says {outcome}.") for id, outcome in outcomes.items()]
    return Run(backend, "quick", "must", "a CPU", {"kernel": version}, {}, [], cases)


@pytest.fixture
def compare(command, tmp_path):
    def compare(old, new, *options):
        for name, runs in ("old.json", old), ("new.json", new):
            results.write(tmp_path / name, ResultFile(runs))
        return command("compare", tmp_path / "old.json", tmp_path / "new.json", *options)

    return compare


@pytest.mark.parametrize("outcome", ["fail", "known failure", "unsupported", "not run", "absent"])
def test_a_pass_that_became_anything_else_is_a_regression_and_the_reverse_is_none(compare, outcome):
    passing, other = [run_of({"a.b": "pass"})], [run_of({} if outcome == "absent" else {"a.b": outcome})]
    worse, better = compare(passing, other), compare(other, passing)
    assert (worse.status, better.status) == (1, 0)
    assert f"REGRESSION pass -> {outcome}: 1 case\n    a.b (must)" in worse.output
    assert f"  {outcome} -> pass: 1 case\n    a.b (must)\n" in better.output


def test_changes_are_listed_by_check_with_what_else_differs(compare):
    old = run_of({"a.b[1]": "pass", "a.b[2]": "pass", "a.c": "unsupported", "a.d": "fail"})
    new = run_of({"a.b[1]": "fail", "a.b[2]": "fail", "a.c": "fail", "a.d": "fail"}, "renamed", "2")
    assert compare([old], [new]).output == (
        "mine -> renamed\n"
        "  kernel: 1 -> 2\n"
        "  REGRESSION pass -> fail: 2 cases\n"
        "    a.b[1] and 1 more (must): a.b[1] says fail.\n"
        "  unsupported -> fail: 1 case\n"
        "    a.c (must): a.c says fail.\n"
        "\n"
        "2 cases passed before and do not now.\n"
    )
    assert "a.b[2] (must): a.b[2] says fail." in compare([old], [new], "--cases").output


def test_backends_are_paired_by_name_and_one_that_is_gone_has_lost_its_passes(compare):
    good, bad = run_of({"a.b": "pass"}, "good"), run_of({"a.b": "fail"}, "bad")
    assert compare([good, bad], [bad, good]).status == 0
    assert compare([good, bad], [bad]).status == 1
    assert compare([bad], [good, bad]).status == 0


def test_files_that_cannot_be_compared_are_no_success(compare, command, tmp_path):
    first, second, third = (run_of({"a.b": "pass"}, name) for name in "abc")
    for finished, message in [
        (compare([first, second], [third]), "no backend in common"),
        (compare([], []), "no backend in common"),
        (compare([first, first], [first]), "two runs of one backend"),
        (command("compare", RELEASED, tmp_path / "absent.json"), "absent.json"),
        (command("compare", __file__, RELEASED), "is not JSON"),
    ]:
        assert (finished.status, message in finished.output) == (2, True), finished.output


def test_a_file_of_the_release_can_be_compared(command):
    finished = command("compare", RELEASED, RELEASED)
    assert (finished.status, "No outcome changed." in finished.output) == (0, True)
