"""The samplers, allocating and in place. NumPy draws float32, since it has no 16-bit draw."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

import impl
from benchmarks.inputs import NARROW_ROW
from benchmarks.operators.record import Operator

P, ALPHA, HIGH = 0.3, 2.5, 50_257


def numpy_truncated_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    values = rng.standard_normal(shape, np.float32)
    outside = np.flatnonzero(abs(values) > 2)
    while outside.size:
        values.ravel()[outside] = again = rng.standard_normal(outside.size, np.float32)
        outside = outside[abs(again) > 2]
    return values


def _half(shape: tuple[int, ...]) -> tuple[int, int]:
    return (shape[0] + 1) // 2, (shape[1] + 1) // 2


def _window(x: Any, shape: tuple[int, ...], below: Any) -> Any:
    height, width = _half(shape)
    top, left = below(shape[0] - height + 1), below(shape[1] - width + 1)
    return x[top : top + height, left : left + width]


def _jax_window(jax: Any, rng: Any, x: Any) -> Any:
    corner = jax.random.randint(rng, (2,), 0, np.subtract(x.shape, _half(x.shape)) + 1)
    return jax.lax.dynamic_slice(x, corner, _half(x.shape))


def _normalised(weights: Any, dtype: Any) -> Any:
    wide = weights.astype(dtype)
    return wide / wide.sum()


def _draws(shape: tuple[int, int]) -> int:
    return min(8, shape[1])


_UNIFORM = Operator(
    lambda shape, dtype, device: impl.uniform(shape, dtype=dtype, device=device),
    lambda shape, dtype, device: torch.rand(shape, dtype=dtype, device=device),
    lambda rng, shape: rng.random(shape, np.float32),
    lambda jax, rng, shape, dtype: jax.random.uniform(rng, shape, dtype),
)
_SEEDED_UNIFORM = replace(
    _UNIFORM,
    torch=lambda rng, shape, dtype, device: torch.rand(shape, generator=rng, dtype=dtype, device=device),
)

SAMPLERS = {
    "uniform": _UNIFORM,
    "uniform seed=": replace(
        _SEEDED_UNIFORM,
        impl=lambda shape, dtype, device: impl.uniform(shape, dtype=dtype, device=device, seed=1),
        largest=10**5,
    ),
    "uniform generator=": replace(
        _SEEDED_UNIFORM,
        impl=lambda rng, shape, dtype, device: impl.uniform(shape, dtype=dtype, device=device, generator=rng),
        largest=10**5,
    ),
    # The peers draw only as many rows as are selected.
    "uniform_rows": replace(
        _UNIFORM,
        impl=lambda row_numbers, shape, dtype, device: (
            impl.uniform_rows(row_numbers, (10 * shape[0], shape[1]), dtype=dtype, device=device).value
        ),
    ),
    "uniform_rows of 10": Operator(
        lambda narrow_row_numbers, count, dtype, device: (
            impl.uniform_rows(narrow_row_numbers, (count, NARROW_ROW), dtype=dtype, device=device).value
        ),
        lambda narrow_row_numbers, dtype, device: torch.rand(
            len(narrow_row_numbers), NARROW_ROW, dtype=dtype, device=device
        ),
        lambda rng, narrow_row_numbers: rng.random((len(narrow_row_numbers), NARROW_ROW), np.float32),
        largest=10**7,
    ),
    "normal": Operator(
        lambda shape, dtype, device: impl.normal(shape, dtype=dtype, device=device),
        lambda shape, dtype, device: torch.randn(shape, dtype=dtype, device=device),
        lambda rng, shape: rng.standard_normal(shape, np.float32),
        lambda jax, rng, shape, dtype: jax.random.normal(rng, shape, dtype),
    ),
    "truncated_normal": Operator(
        lambda shape, dtype, device: impl.truncated_normal(shape, dtype=dtype, device=device),
        lambda shape, dtype, device: torch.nn.init.trunc_normal_(
            torch.empty(shape, dtype=dtype, device=device)
        ),
        numpy_truncated_normal,
        lambda jax, rng, shape, dtype: jax.random.truncated_normal(rng, -2, 2, shape, dtype),
    ),
    "bernoulli": Operator(
        lambda shape, device: impl.bernoulli(shape, p=P, device=device),
        lambda shape, device: torch.empty(shape, dtype=torch.bool, device=device).bernoulli_(P),
        lambda rng, shape: rng.random(shape, np.float32) < P,
        lambda jax, rng, shape: jax.random.bernoulli(rng, P, shape),
    ),
    "randint": Operator(
        lambda shape, device: impl.randint(shape, high=HIGH, device=device),
        lambda shape, device: torch.randint(HIGH, shape, device=device),
        lambda rng, shape: rng.integers(HIGH, size=shape),
        lambda jax, rng, shape: jax.random.randint(rng, shape, 0, HIGH),
    ),
    "permutation": Operator(
        lambda count, device: impl.permutation(count, device=device),
        lambda count, device: torch.randperm(count, device=device),
        lambda rng, count: rng.permutation(count),
        lambda jax, rng, count: jax.random.permutation(rng, count),
    ),
    "shuffle": Operator(
        lambda flat: impl.shuffle(flat),
        lambda flat: flat[torch.randperm(len(flat), device=flat.device)],
        lambda rng, flat: rng.permutation(flat),
        lambda jax, rng, flat: jax.random.permutation(rng, flat),
    ),
    "random_crop": Operator(
        lambda x, shape: impl.random_crop(x, _half(shape)),
        lambda x, shape: _window(x, shape, lambda high: torch.randint(high, ()).item()).clone(),
        lambda rng, x, shape: _window(x, shape, rng.integers).copy(),
        _jax_window,
    ),
    "multinomial": Operator(
        lambda class_weights, count: impl.multinomial(class_weights, count),
        lambda class_weights, count: torch.multinomial(class_weights, count, replacement=True),
        lambda rng, class_weights, count: rng.choice(
            len(class_weights), count, p=_normalised(class_weights, np.float64)
        ),
        lambda jax, rng, class_weights, count: jax.random.choice(
            rng, len(class_weights), (count,), p=_normalised(class_weights, np.float32)
        ),
    ),
    "multinomial batch without replacement": Operator(
        lambda batch_weights, shape: impl.multinomial(batch_weights, _draws(shape), replacement=False),
        lambda batch_weights, shape: torch.multinomial(batch_weights, _draws(shape)),
    ),
    "gamma": Operator(
        lambda shape, dtype, device: impl.gamma(shape, alpha=ALPHA, dtype=dtype, device=device),
        lambda shape, dtype: (
            torch.distributions.Gamma(ALPHA, 1.0, validate_args=False).sample(shape).to(dtype)
        ),
        lambda rng, shape: rng.standard_gamma(ALPHA, shape, np.float32),
        lambda jax, rng, shape, dtype: jax.random.gamma(rng, ALPHA, shape).astype(dtype),
    ),
}


def _in_place(name: str, ours: Any, theirs: Any) -> dict[str, Operator]:
    operator = replace(SAMPLERS[name], impl=ours, torch=theirs)
    overridden = replace(operator, impl=theirs, within=lambda: impl.init.override())
    return {f"{name} out=": operator, f"{name} in override": overridden}


IN_PLACE = {
    **_in_place("uniform", lambda out: impl.uniform(out=out), lambda out: out.uniform_()),
    **_in_place("normal", lambda out: impl.normal(out=out), lambda out: out.normal_()),
    **_in_place(
        "truncated_normal",
        lambda out: impl.truncated_normal(out=out),
        lambda out: torch.nn.init.trunc_normal_(out),
    ),
    "bernoulli out=": replace(
        SAMPLERS["bernoulli"],
        impl=lambda out: impl.bernoulli(out=out, p=P),
        torch=lambda out: out.bernoulli_(P),
        jax=lambda jax, rng, shape, dtype: jax.random.bernoulli(rng, P, shape).astype(dtype),
    ),
}
