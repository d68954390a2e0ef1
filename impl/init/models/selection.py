"""`keep=` and `only=`."""

import fnmatch
from collections.abc import Iterable
from typing import TypeAlias

from impl.init.models import torch_private
from impl.init.models.tree import Node, Slot, every_node, joined, tree_of

Patterns: TypeAlias = str | Iterable[str]


def kept_names(root: Node, keep: Patterns, only: Patterns | None) -> set[str]:
    """The tensors that stay as they are. Any one name of a tied tensor stands for all."""
    kept = _listed("keep", keep)
    if not kept and only is None:
        return set()
    slots = [slot for node in every_node(root) for slot in node.own_slots() + node.unregistered()]
    names = _matching(root, slots, "keep", kept)
    if only is not None:
        names |= {slot.name for slot in slots} - _matching(root, slots, "only", _listed("only", only))
    return names


def _listed(argument: str, given: Patterns) -> list[str]:
    patterns = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for pattern in patterns:
        if not isinstance(pattern, str):
            raise TypeError(
                f"{argument} must hold names of tensors or modules; got a {type(pattern).__name__}"
            )
    return patterns


def _matching(root: Node, slots: list[Slot], argument: str, patterns: list[str]) -> set[str]:
    """The tensors that the patterns name: by their own name, by a module's, or as a shell would."""
    tensors = set()
    for pattern in patterns:
        found = {
            id(slot.tensor)
            for slot in slots
            if fnmatch.fnmatchcase(slot.name, pattern) or slot.name.startswith(f"{pattern}.")
        }
        if not found and not _may_be_elsewhere(root, pattern):
            examples = [slot.name for slot in slots[:3]]
            raise ValueError(
                f"{argument}={pattern!r} names no parameter or buffer; names are like {examples}"
            )
        tensors |= found
    return {slot.name for slot in slots if id(slot.tensor) in tensors}


def _may_be_elsewhere(root: Node, pattern: str) -> bool:
    """Whether it names something in a layer that a pipeline stage has replaced by a placeholder."""
    return any(
        child is None or not tree_of(child).slots()
        for node in root.parents_first()
        for key, child in torch_private.children_of(node.module).items()
        if f"{pattern}.".startswith(f"{joined(node.name, key)}.")
    )
