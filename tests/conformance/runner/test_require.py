import shlex

import pytest

HALF, NORMAL = "uniform.finite[float16,0..1]", "normal.finite[bfloat16,0,1]"


def selecting(*ids):
    return [word for id in ("seed.zero", *ids) for word in ("--select", id)]


@pytest.mark.parametrize(
    ("required", "id", "outcome"),
    [
        ("normal", NORMAL, "fail"),
        ("uniform", HALF, "fail"),
        ("uniform", NORMAL, "unsupported"),
        ("normal", "normal.bias[bfloat16,0,1]", "fail"),
        ("xavier_uniform_", "init.range[xavier]", "fail"),
        ("init", "init.range[xavier]", "fail"),
        ("uniform", "uniform.diagonal[bfloat16]", "unsupported"),
        ("uniform", "seed.layout[uniform,transposed]", "unsupported"),
        ("strided", "seed.layout[uniform,transposed]", "fail"),
        ("stream", "stream.philox", "fail"),
    ],
)
def test_what_is_required_fails_the_run_when_it_is_unsupported(run, required, id, outcome):
    finished = run("NoFloat16", *selecting(id), "--require", required)
    assert (finished.status, finished.outcomes[id]) == (outcome == "fail", outcome)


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
