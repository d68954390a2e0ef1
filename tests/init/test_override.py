import inspect
import math
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn
from torch.nn.init import orthogonal_, trunc_normal_

import impl
from impl import init
from tests.init.support import assert_same_bits, assert_same_model, blank
from tests.support.processes import run_code

BF16 = {"dtype": torch.bfloat16}
UNIT = lambda **seeding: impl.uniform((4, 6), **BF16, **seeding)  # noqa: E731
STANDARD = lambda **seeding: impl.normal((4, 6), **BF16, **seeding)  # noqa: E731
SHIFTED = lambda **seeding: impl.normal((4, 6), mean=2, std=3, **BF16, **seeding)  # noqa: E731

CALLS = {
    "uniform_": (lambda: blank(4, 6).uniform_(), UNIT),
    "uniform_ bounds": (lambda: blank(4, 6).uniform_(-2), lambda **s: init.uniform_(blank(4, 6), -2, **s)),
    "data": (lambda: nn.Parameter(blank(4, 6)).data.uniform_(), UNIT),
    "slice": (lambda: blank(9, 12)[1:5, ::2].uniform_(), UNIT),
    "rand": (lambda: torch.rand(4, 6, **BF16), UNIT),
    "rand generator": (lambda: torch.rand(4, 6, generator=None, **BF16), UNIT),
    "rand out": (lambda: torch.rand(4, 6, out=blank(0)), UNIT),
    "rand_like": (lambda: torch.rand_like(torch.empty(6, 4).T, **BF16), UNIT),
    "normal_": (lambda: blank(4, 6).normal_(2, 3), SHIFTED),
    "randn": (lambda: torch.randn(4, 6, requires_grad=True, **BF16), STANDARD),
    "randn out": (lambda: torch.randn(4, 6, out=blank(4, 6)), STANDARD),
    "randn_like": (lambda: torch.randn_like(blank(4, 6)), STANDARD),
    "normal": (lambda: torch.normal(2, 3, (4, 6), **BF16), SHIFTED),
    "normal out": (lambda: torch.normal(2, 3, (4, 6), out=blank(4, 6)), SHIFTED),
    "kaiming": (
        lambda: nn.init.kaiming_uniform_(blank(4, 6)),
        lambda **s: init.kaiming_uniform_(blank(4, 6), **s),
    ),
    "trunc_normal_": (
        lambda: trunc_normal_(blank(4, 6), 1, 2, b=3),
        lambda **s: init.trunc_normal_(blank(4, 6), 1, 2, b=3, **s),
    ),
    "orthogonal_": (
        lambda: orthogonal_(blank(4, 6), gain=2),
        lambda **s: init.orthogonal_(blank(4, 6), 2, **s),
    ),
    "impl's own": (lambda: init.normal_(blank(4, 6)), STANDARD),
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode])
@pytest.mark.parametrize("name", CALLS)
def test_fills_take_successive_calls_and_leave_torchs_generator_alone(name, mode):
    torchs, ours = CALLS[name]
    state, generator = torch.get_rng_state(), impl.Generator(7)
    with mode(), init.override(seed=7):
        got = [torchs(), torchs()]
    for tensor in got:
        assert_same_bits(tensor, ours(generator=generator))
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.parametrize("name", CALLS)
def test_without_a_seed_the_default_seeding_applies(name):
    torchs, ours = CALLS[name]
    torch.manual_seed(3)
    with init.override():
        got = torchs()
    torch.manual_seed(3)
    assert_same_bits(got, ours())


def test_a_meta_fill_takes_its_call():
    with init.override(seed=1):
        torch.rand(3, device="meta")
        trunc_normal_(torch.empty(3, device="meta"))
        got = torch.rand(4, 6, **BF16)
    generator = impl.Generator(1)
    assert_same_bits(got, [UNIT(generator=generator) for _ in range(3)][-1])


def test_complex_fills_have_torchs_variance():
    with init.override(seed=1):
        got = torch.randn(5, dtype=torch.complex64)
    assert_same_bits(
        torch.view_as_real(got), impl.normal((5, 2), std=math.sqrt(0.5), dtype="float32", seed=1)
    )


def other_draws():
    torch.manual_seed(0)
    own = {"generator": torch.Generator().manual_seed(1)}
    return [
        torch.rand(9, **own),
        torch.empty(9).normal_(**own),
        trunc_normal_(torch.empty(9), **own),
        orthogonal_(torch.empty(3, 3), **own),
        nn.functional.dropout(torch.ones(99)),
        torch.randperm(9),
        torch.normal(torch.zeros(9), 1.0),
    ]


def test_other_draws_stay_torchs():
    with init.override(seed=1):
        got = other_draws()
    assert all(map(torch.equal, got, other_draws()))


def some_fills():
    torch.manual_seed(0)
    return [torch.rand(9), trunc_normal_(torch.empty(9)), orthogonal_(torch.empty(3, 3))]


def test_other_threads_are_untouched():
    got = []
    with init.override(seed=1):
        thread = threading.Thread(target=lambda: got.extend(some_fills()))
        thread.start()
        thread.join()
    assert [torch.equal(*pair) for pair in zip(got, some_fills(), strict=True)] == [True] * 3


def test_blocks_on_several_threads_keep_their_own_streams():
    inside = threading.Barrier(4)

    def fill(seed):
        with init.override(seed=seed):
            inside.wait(60)
            return trunc_normal_(blank(4, 6))

    with ThreadPoolExecutor(4) as pool:
        for seed, got in enumerate(pool.map(fill, range(4))):
            assert_same_bits(got, init.trunc_normal_(blank(4, 6), seed=seed))


def test_loader_workers_forked_inside_do_not_repeat_each_other():
    code = """
        import impl, torch
        draw = lambda _: torch.rand(9).tolist()
        workers = {"num_workers": 2, "multiprocessing_context": "fork"}
        loader = torch.utils.data.DataLoader(range(2), collate_fn=draw, **workers)
        with impl.init.override(seed=1):
            first, second = loader
        print(first != second)
    """
    assert run_code(code).strip() == "True"


def test_an_exception_leaves_torch_as_it_was():
    before, source = some_fills(), inspect.getsource(orthogonal_)
    with pytest.raises(ValueError, match="std"), init.override(seed=1), init.override(seed=2):
        torch.empty(3).normal_(0, -1)
    assert all(map(torch.equal, some_fills(), before))
    assert inspect.getsource(orthogonal_) == source


def test_nested_blocks_keep_their_own_streams():
    with init.override(seed=1):
        with init.override(seed=2):
            inner = torch.rand(4, 6, **BF16)
        outer = orthogonal_(blank(4, 6))
    assert_same_bits(inner, UNIT(seed=2))
    assert_same_bits(outer, init.orthogonal_(blank(4, 6), seed=1))


def test_as_a_decorator_each_call_starts_afresh():
    build = init.override(seed=1)(nn.Linear)
    assert_same_model(build(3, 3), build(3, 3))


def test_autograd_keeps_its_guards():
    weight = nn.Parameter(torch.ones(3))
    loss = weight.square().sum()
    with init.override(seed=1):
        with pytest.raises(RuntimeError, match="requires grad"):
            weight.normal_()
        nn.init.normal_(weight)
        assert torch.randn(3, requires_grad=True).requires_grad
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_training_and_compiled_code_work_inside():
    with init.override(seed=1):
        model = nn.Linear(3, 1)
        optimizer, before = torch.optim.AdamW(model.parameters()), model.weight.clone()
        torch.compile(model, backend="eager")(torch.randn(4, 3)).sum().backward()
        optimizer.step()
    assert not torch.equal(model.weight, before)


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5])
def test_a_bad_seed_is_refused_at_once(seed):
    with pytest.raises((TypeError, ValueError), match="seed"):
        init.override(seed=seed)


def test_dynamo_is_not_imported():
    code = (
        "import impl, sys, torch\n"
        "with impl.init.override(seed=1): model = torch.nn.Embedding(3, 3, padding_idx=0)\n"
        "impl.init.initialize(model, seed=1)\n"
        "print('torch._dynamo' in sys.modules)"
    )
    assert run_code(code).strip() == "False"


def test_a_private_name_that_is_gone_fails_clearly():
    code = """
        import impl, torch
        del torch.nn.init._no_grad_trunc_normal_
        try:
            impl.init.override()
        except ImportError as error:
            print(error)
    """
    assert re.search(r"needs torch\.nn\.init\._no_grad_trunc_normal_, which torch .* lacks", run_code(code))
