"""Near misses in an adapter's names. Each would otherwise turn checks into "unsupported" without a word."""

import difflib
import inspect
from collections.abc import Callable, Iterable, Iterator

from conformance.adapter import METHODS, VARIANTS, Adapter

# What other libraries call the same thing.
_OTHER_NAMES = {
    "truncated_normal": "trunc_normal",
    "permutation": "randperm",
    "xavier_uniform_": "glorot_uniform",
    "xavier_normal_": "glorot_normal",
    "kaiming_uniform_": "he_uniform",
    "kaiming_normal_": "he_normal",
    "low": "a lo lower min minval",
    "high": "b hi upper max maxval",
    "mean": "loc mu",
    "std": "scale sd sigma stddev stdev",
    "p": "prob probability rate",
    "alpha": "a concentration k",
    "beta": "rate",
    "seed": "generator key random_state rng",
    "axis": "dim",
    "replacement": "replace",
    "a": "negative_slope slope",
    "rounding": "mode rounding_mode",
    "sorted": "sort",
}
_ATTRIBUTES = ("conventions", "known_failures", "small_only")


def refuse_typos(adapter: Adapter) -> None:
    """Raise `ValueError`, with the right spellings, if a method or a keyword is a near miss."""
    typos = list(_mistyped_members(adapter))
    for name in METHODS.keys() - VARIANTS:
        if callable(method := getattr(adapter, name, None)):
            typos += _mistyped_keywords(name, method)
    if typos:
        raise ValueError(" ".join(sorted(typos)))


def _mistyped_members(adapter: Adapter) -> Iterator[str]:
    absent = [name for name in METHODS if not hasattr(adapter, name)]
    unset = [name for name in _ATTRIBUTES if getattr(adapter, name) is getattr(Adapter, name)]
    for name in set(dir(adapter)) - set(dir(Adapter)) - METHODS.keys():
        is_method = inspect.isroutine(inspect.getattr_static(adapter, name, None))
        if not name.startswith("_") and (meant := _meant(name, absent if is_method else unset)):
            yield f"The suite knows no {name}: did you mean {meant}? If not, call it _{name}."


def _mistyped_keywords(name: str, method: Callable[..., object]) -> Iterator[str]:
    parameters = list(inspect.signature(method).parameters.values())
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        return
    keywords = METHODS[name].keywords
    absent = [keyword for keyword in keywords if all(keyword != parameter.name for parameter in parameters)]
    for parameter in parameters[len(METHODS[name].arguments) :]:
        if parameter.name in keywords or parameter.kind is parameter.VAR_KEYWORD:
            continue
        meant, is_required = _meant(parameter.name, absent), parameter.default is parameter.empty
        if is_required or (meant and not takes_any):
            advice = (
                f"did you mean {meant}=?" if meant else f"its keywords are {', '.join(keywords) or 'none'}."
            )
            yield f"The suite never passes {parameter.name}= to {name}: {advice}"


def _meant(name: str, candidates: Iterable[str]) -> str | None:
    seen = _letters(name)
    for candidate in candidates:
        right = _letters(candidate)
        if seen in (right, *map(_letters, _OTHER_NAMES.get(candidate, "").split())):
            return candidate
        if len(right) > 2 and sorted(seen) == sorted(right):
            return candidate
        # One letter more, fewer or other. In a short name, that is more likely another word.
        common = sum(block.size for block in difflib.SequenceMatcher(None, seen, right).get_matching_blocks())
        if len(right) > 4 and common >= max(len(seen), len(right)) - 1:
            return candidate
    return None


def _letters(name: str) -> str:
    return name.replace("_", "").lower()
