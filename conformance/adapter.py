"""What a backend gives the suite: an `Adapter` with a method for each operator that it has.

Arrays go in and come out as NumPy arrays (bfloat16 is `ml_dtypes.bfloat16`), `shape` is a tuple, and `dtype`
is a name such as "bfloat16". A check is unsupported when its method is absent, does not take one of its
keywords, or raises `Unsupported`. `METHODS` has the signatures, and docs/adapters.md says what each means.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Literal

Level = Literal["must", "quality", "stream"]
FanLayout = Literal["torch", "paddle", "jax", "mlx"]
LEVELS: tuple[Level, ...] = ("must", "quality", "stream")


@dataclass(frozen=True)
class Method:
    """How the suite calls one method of an adapter."""

    arguments: tuple[str, ...]
    always: Mapping[str, object]
    """Keywords that are filled in where a check leaves them out, so that no default is under test."""
    sometimes: tuple[str, ...]
    """Keywords that only the checks about them pass."""

    @property
    def keywords(self) -> tuple[str, ...]:
        return (*self.always, *self.sometimes)


def _method(arguments: str, sometimes: str = "", /, **always: object) -> Method:
    return Method(tuple(arguments.split()), always, tuple(sometimes.split()))


_RANDOM = {"dtype": "bfloat16", "seed": None}
_UNIQUE = "return_inverse return_counts axis"

METHODS: Mapping[str, Method] = {
    "uniform": _method("shape", "offset diag_num diag_step diag_val", low=0.0, high=1.0, **_RANDOM),
    "normal": _method("shape", "offset", mean=0.0, std=1.0, **_RANDOM),
    "truncated_normal": _method("shape", "offset", mean=0.0, std=1.0, low=-2.0, high=2.0, **_RANDOM),
    "bernoulli": _method("shape", "offset", p=0.5, **_RANDOM),
    "gamma": _method("shape", alpha=1.0, beta=1.0, **_RANDOM),
    "randint": _method("shape", low=0, high=2, seed=None),
    "permutation": _method("n", seed=None),
    "shuffle": _method("x", "axis", seed=None),
    "random_crop": _method("x size", seed=None),
    "multinomial": _method("weights num_samples", "replacement", seed=None),
    "uniform_rows": _method("rows shape", low=0.0, high=1.0, **_RANDOM),
    "xavier_uniform_": _method("shape", "gain", **_RANDOM),
    "xavier_normal_": _method("shape", "gain", **_RANDOM),
    "kaiming_uniform_": _method("shape", "a mode nonlinearity", **_RANDOM),
    "kaiming_normal_": _method("shape", "a mode nonlinearity", **_RANDOM),
    "lecun_uniform_": _method("shape", **_RANDOM),
    "lecun_normal_": _method("shape", **_RANDOM),
    "orthogonal_": _method("shape", "gain", **_RANDOM),
    "bilinear_": _method("shape", dtype="bfloat16"),
    "fans": _method("shape"),
    "cast": _method("x dtype", "rounding seed"),
    "to_bits": _method("x"),
    "from_bits": _method("bits dtype"),
    "to_numpy": _method("x"),
    "to_torch": _method("x"),
    "to_string": _method("x"),
    "unique": _method("x", f"return_index {_UNIQUE} equal_nan sorted index_dtype"),
    "unique_consecutive": _method("x", _UNIQUE),
    "unique_all": _method("x"),
    "unique_counts": _method("x"),
    "unique_inverse": _method("x"),
    "unique_values": _method("x"),
    "philox": _method("counter key"),
    "strided": _method("operator shape layout"),
    "threaded": _method("operator shape threads"),
    "sharded": _method("operator shape shards"),
    "successive": _method("operator shape count"),
}
VARIANTS = ("strided", "threaded", "sharded", "successive")
"""Methods that repeat the sampler named by their first argument, with that sampler's keywords."""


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
    fan_layout: FanLayout = "torch"
    """Which axes of a weight hold its outputs and inputs. An adapter's own `fans` has the last word."""
    truncates_normal_initializers: bool = False
    """`xavier_normal_` and its kin cut the normal at two sigmas, and widen it to keep the variance."""
    seed_zero_is_random: bool = False
    """Seed 0 means "no seed"."""
    flushes_subnormals: bool = False
    """Subnormal inputs and results may be taken for zero."""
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
