from conformance.results import Reproducer, Result, Run, distinct_faults


def faults(*results):
    return distinct_faults(Run("mine", "quick", "must", "a CPU", {}, {}, [], list(results)))


def groups(*results):
    return [([r.id for r in f.cases], [r.id for r in f.consequences]) for f in faults(*results)]


def failure(id, level="must", outcome="fail", **fields):
    return Result(id, level, outcome, **{"message": f"{id} is wrong.", **fields})


def test_the_cases_of_a_check_are_one_fault_and_must_comes_first():
    assert groups(
        failure("cast.once[a]", "quality"),
        failure("uniform.range[a]"),
        Result("uniform.range[b]", "must", "pass"),
        failure("uniform.range[c]"),
    ) == [(["uniform.range[a]", "uniform.range[c]"], []), (["cast.once[a]"], [])]


def test_a_check_that_fails_on_the_same_draw_is_a_consequence_and_on_another_draw_a_fault():
    assert groups(
        failure("uniform.law[a]", "quality", calls="uniform(a)"),
        failure("uniform.law[b]", "quality", calls="uniform(b)"),
        failure("uniform.range[a]", calls="uniform(a)"),
    ) == [(["uniform.range[a]"], ["uniform.law[a]"]), (["uniform.law[b]"], [])]


def test_a_shared_label_or_call_alone_joins_nothing():
    assert (
        len(
            faults(
                failure("unique.nan[bfloat16]", calls="unique([nan])"),
                failure("unique.zeros[bfloat16]", calls="unique([0])"),
                failure("uniform.range[bfloat16,0..1]", calls="uniform()"),
                failure("uniform.independence[bfloat16]", calls="uniform()"),
            )
        )
        == 4
    )


def test_one_exception_is_one_fault_apart_from_wrong_values():
    raised = {"message": "The backend raised RuntimeError: no kernel"}
    assert groups(
        failure("init.orthogonal[a]", **raised),
        failure("init.orthogonal[b]"),
        failure("init.haar[c]", "quality", **raised),
    ) == [(["init.orthogonal[a]"], ["init.haar[c]"]), (["init.orthogonal[b]"], [])]


def test_one_fault_of_an_operator_is_one_at_every_size_and_seed():
    sentence = "In shape {} with {}, the value at {} is {}."
    assert groups(
        failure("size.small[a]", message=sentence.format((3,), "seed 1", [0], "nan"), calls="uniform((3,))"),
        failure(
            "seed.bits[a]", message=sentence.format((9, 9), "no seed", [8, 8], "nan"), calls="uniform((9, 9))"
        ),
        failure("size.long[b]", message=sentence.format((7,), "seed 1", [0], "nan"), calls="normal((7,))"),
        failure("size.wide[a]", message=sentence.format((7,), "seed 1", [0], "inf"), calls="uniform((7,))"),
    ) == [(["size.small[a]"], ["seed.bits[a]"]), (["size.long[b]"], []), (["size.wide[a]"], [])]


def test_a_known_failure_hides_no_new_one():
    known, new = faults(
        failure("uniform.range[a]", outcome="known failure", calls="uniform(a)"),
        failure("uniform.shape[a]", calls="uniform(a)"),
    )
    assert (known.known, new.known) == (True, False)


def test_the_example_has_a_confirmed_reproducer_if_any_case_does():
    shown = failure("uniform.range[b]", reproducer=Reproducer("print(1)", "1", "0", confirmed=True))
    assert faults(failure("uniform.range[a]"), shown)[0].example == shown
