import pytest

from conformance import Adapter, Conventions
from conformance.adapters import adapter_class
from conformance.harness.typos import refuse_typos
from tests.conformance.backends.reference import Reference


def adapter(**members):
    return type("Mine", (Adapter,), members)()


def anything(self, *args, **keywords): ...


@pytest.mark.parametrize(
    ("members", "advice"),
    [
        ({"xavier_uniform": anything}, "did you mean xavier_uniform_?"),
        ({"uniform_": anything}, "did you mean uniform?"),
        ({"bernouli": anything}, "did you mean bernoulli?"),
        ({"nromal": staticmethod(anything)}, "did you mean normal?"),
        ({"trunc_normal_": anything}, "did you mean truncated_normal?"),
        ({"convention": Conventions()}, "did you mean conventions?"),
        (
            {"normal": lambda self, shape, *, mean, sigma, dtype, seed: 0},
            "sigma= to normal: did you mean std=?",
        ),
        ({"normal": lambda self, shape, mean=0, sigma=1, dtype=None, seed=None: 0}, "did you mean std=?"),
        ({"normal": lambda self, shape, *, width, **keywords: 0}, "its keywords are mean, std, dtype, seed"),
        ({"unique": lambda self, x, return_count=False: 0}, "did you mean return_counts=?"),
        ({"shuffle": lambda self, x, seed, dim=0: 0}, "did you mean axis=?"),
    ],
)
def test_a_near_miss_is_refused_with_the_right_spelling(members, advice):
    with pytest.raises(ValueError, match="The suite") as raised:
        refuse_typos(adapter(**members))
    assert advice in str(raised.value)


def test_helpers_and_parameters_of_an_adapters_own_are_no_typos():
    helpers = dict.fromkeys(
        ["_xavier_uniform", "normalize", "uniform_kernel", "last", "kaiming_normal"], anything
    )
    own = {"uniform": lambda self, size, low, high, dtype, seed, device="cpu": 0, "strides": (1, 2)}
    for fine in adapter(kaiming_normal_=anything, **helpers, **own), Reference(), adapter_class("impl-cpu")():
        assert refuse_typos(fine) is None


class Mistyped(Adapter):
    xavier_uniform = anything


def test_a_run_on_a_mistyped_adapter_is_a_misuse(run):
    finished = run(f"{__name__}:Mistyped")
    assert (finished.status, "did you mean xavier_uniform_?" in finished.output) == (4, True)
