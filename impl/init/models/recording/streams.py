"""Which stream each draw takes."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from impl.init.models.recording.graph import Shared, Step, Value
from impl.init.models.recording.live import plan_of
from impl.init.models.tree import joined
from impl.rng.generator import Generator


@dataclass(eq=False)
class Root(Shared):
    """An outermost module as it was at the end of its block, before a pipeline stage dropped any of it."""

    values: dict[str, Value]


class Streams:
    """A draw belongs to the first tensor that depends on it. A name's draws are its calls 0, 1 and so on."""

    def __init__(self, generator: Generator, roots: Iterable[tuple[str, Root]]) -> None:
        """`roots` come with their names in the model."""
        self._generator, self._roots = generator, iter(roots)
        self._calls: dict[Step, tuple[str, int]] = {}
        self._counts: Counter[str] = Counter()

    def generator_for(self, step: Step) -> Generator:
        while step not in self._calls and (named_root := next(self._roots, None)):
            self._name_draws(*named_root)
        name, call = self._calls.get(step, (f"#{step.draw}", 0))  # No module holds what depends on it.
        generator = self._generator.child(name)
        generator.set_state(generator.get_state() | {"calls": call})
        return generator

    def _name_draws(self, prefix: str, root: Root) -> None:
        for key, value in root.values.items():
            name = joined(prefix, key)
            for step in plan_of(value).draws():
                if step not in self._calls:
                    self._calls[step] = name, self._counts[name]
                    self._counts[name] += 1
