"""What a backend gives the suite: an `Adapter` with a method for each operator that it has.

Methods take `impl`'s names and keywords. Arrays go in and come out as NumPy arrays (bfloat16 is
`ml_dtypes.bfloat16`), `shape` is a tuple, and `dtype` is a name such as "bfloat16". A check is unsupported
when its method is absent, does not take one of its keywords, or raises `Unsupported`. The keywords before
`|` are always passed; those after it only by the checks that are about them. `seed=None` means unseeded.

Samplers::

    uniform(shape, *, low, high, dtype, seed | offset, diag_num, diag_step, diag_val)
    normal(shape, *, mean, std, dtype, seed | offset)
    truncated_normal(shape, *, mean, std, low, high, dtype, seed | offset)
    bernoulli(shape, *, p, dtype, seed | offset)     zeros and ones: the mask for a tensor of that dtype
    gamma(shape, *, alpha, beta, dtype, seed)
    randint(shape, *, low, high, seed)
    permutation(n, *, seed)
    shuffle(x, *, seed | axis)
    random_crop(x, size, *, seed)
    multinomial(weights, num_samples, *, seed | replacement)
    uniform_rows(rows, shape, *, low, high, dtype, seed)     the rows' values

Initializers make a new array of `shape`, with fans read as `Conventions.fan_layout` says::

    xavier_uniform_, xavier_normal_, orthogonal_(shape, *, dtype, seed | gain)
    kaiming_uniform_, kaiming_normal_(shape, *, dtype, seed | a, mode, nonlinearity)     gain sqrt(2)
    lecun_uniform_, lecun_normal_(shape, *, dtype, seed)
    bilinear_(shape, *, dtype)
    fans(shape)                                      (fan in, fan out)

Values::

    cast(x, dtype, | rounding, seed)
    to_bits(x), from_bits(bits, dtype)               through the backend's own bit cast
    to_numpy(x)                                      into the backend, and out as its users read values
    to_torch(x)                                      into the backend, on to torch, and back
    to_string(x)                                     a list with the printed form of each element
    unique(x, | return_index, return_inverse, return_counts, axis, equal_nan, sorted, index_dtype)
    unique_consecutive(x, | return_inverse, return_counts, axis)
    unique_all, unique_counts, unique_inverse, unique_values(x)

Variants repeat the sampler named `operator`, with its keywords::

    strided(operator, shape, layout, **keywords)     into a "transposed" or "sliced" target
    threaded(operator, shape, threads, **keywords)   on that many threads
    sharded(operator, shape, shards, **keywords)     split along axis 0 among ranks, then gathered
    successive(operator, shape, count, **keywords)   `count` calls after seeding once, stacked

A backend that claims the stream may also expose its block function::

    philox(counter, key)                             uint32 arrays: four words and two in, four out
"""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

Level = Literal["must", "quality", "stream"]
LEVELS: tuple[Level, ...] = ("must", "quality", "stream")

_RANDOM = {"dtype": "bfloat16", "seed": None}
_RANGE = {"low": 0.0, "high": 1.0, **_RANDOM}
_BELL = {"mean": 0.0, "std": 1.0, **_RANDOM}

# Filled in where a check leaves them out, so that no adapter's own default is ever under test.
ALWAYS_PASSED: Mapping[str, Mapping[str, Any]] = {
    "uniform": _RANGE,
    "uniform_rows": _RANGE,
    "normal": _BELL,
    "truncated_normal": _BELL,
    "bernoulli": {"p": 0.5, **_RANDOM},
    "gamma": {"beta": 1.0, **_RANDOM},
    "randint": {"low": 0, "seed": None},
    "bilinear_": {"dtype": "bfloat16"},
    "orthogonal_": _RANDOM,
    **{f"{name}_{law}_": _RANDOM for name in ("xavier", "kaiming", "lecun") for law in ("uniform", "normal")},
    **{name: {"seed": None} for name in ("permutation", "shuffle", "random_crop", "multinomial")},
}
VARIANTS = ("strided", "threaded", "sharded", "successive")


class Unsupported(Exception):
    """The backend does not offer this operator, or not with these arguments."""


class Unavailable(Exception):
    """Raised by an adapter's constructor when this machine cannot run the backend."""


@dataclass(frozen=True)
class Conventions:
    """What a backend documents. A documented behaviour is not a fault."""

    closed_upper_bound: bool = False
    """`uniform` may return `high`."""
    merges_nan: bool = True
    """`unique` makes one value of all NaNs when `equal_nan` is not given."""
    order: Literal["sorted", "first"] = "sorted"
    """The order of `unique`'s values when `sorted` is not given: ascending, or by first appearance."""
    fan_layout: Literal["torch", "paddle", "jax"] = "torch"
    truncates_normal_initializers: bool = False
    """`xavier_normal_` and its kin cut the normal at two sigmas, and widen it to keep the variance."""
    seed_zero_is_random: bool = False
    """Seed 0 means "no seed"."""
    stream: bool = False
    """The backend claims `impl`'s stream, bit for bit, and with it `impl`'s rounding law."""


class Adapter:
    """Subclass this and add methods. It is built with no arguments, in a process of its own."""

    conventions: Conventions = Conventions()
    level: Level = "must"
    """The strictest level whose failures fail the run, unless `--level` names another."""
    known_failures: str | PathLike[str] | None = None
    """The backend's known-failures file, relative to the module that names it."""
    small_only: bool = False
    """Run only the checks marked small: for interpreters and simulators."""

    def versions(self) -> dict[str, str]:
        """The versions of the libraries under test, for the result file."""
        return {}

    def accelerator(self) -> str | None:
        """The name of the device under test, if it is not the CPU."""
        return None
