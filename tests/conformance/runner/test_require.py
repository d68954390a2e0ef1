import shlex

import pytest

HALF, NORMAL = "uniform.finite[float16,0..1]", "normal.finite[bfloat16,0,1]"
XAVIER, LAYOUT = "init.range[xavier]", "seed.layout[uniform,transposed]"


def selecting(*ids):
    return [word for id in ("seed.zero", *ids) for word in ("--select", id)]


@pytest.mark.parametrize(
    ("required", "failing", "excused"),
    [
        (["uniform"], [HALF], [NORMAL, XAVIER, LAYOUT, "uniform.diagonal[bfloat16]"]),
        (
            ["normal", "xavier_uniform_", "strided", "stream"],
            [NORMAL, XAVIER, LAYOUT, "stream.philox"],
            [HALF],
        ),
        (["init"], ["init.bounds[xavier]"], [NORMAL]),
    ],
    ids=["an operator", "several", "a group, past the level"],
)
def test_what_is_required_fails_the_run_when_it_is_unsupported(run, required, failing, excused):
    finished = run("NoFloat16", *selecting(*failing, *excused), *(f"--require={name}" for name in required))
    assert finished.status == 1
    assert [finished.outcomes[id] for id in failing + excused] == ["fail"] * len(failing) + [
        "unsupported"
    ] * len(excused)


def test_a_missing_operator_is_one_fault_whose_command_repeats_it(run, command):
    finished = run("NoFloat16", *selecting("normal", "seed.repeat[normal*"), "--require", "normal")
    assert finished.output.count("normal is required, but unsupported: no normal.") == 1
    failure = next(result for result in finished.runs[0].results if result.failed)
    assert command(*shlex.split(failure.command)[3:]).status == 1


def test_a_known_failure_excuses_part_of_a_required_operator(run, tmp_path):
    (tmp_path / "known.txt").write_text("uniform.*[float16*\n")
    options = ["--require", "uniform", "--known-failures", tmp_path / "known.txt"]
    finished = run("NoFloat16", *selecting(HALF), *options)
    assert (finished.status, finished.outcomes[HALF]) == (0, "known failure")
