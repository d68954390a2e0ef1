"""Tied tensors: those that are, and those that a transformers model declares but `to_empty` has undone."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch

from impl.arrays.kinds import is_dtensor
from impl.init.deterministic import assign_
from impl.init.models.tree import Node, Slot, joined


class _Displaced(NamedTuple):
    slot: Slot
    original: Any
    alias: Any


@contextlib.contextmanager
def as_aliases(root: Node, kept: set[str]) -> Iterator[dict[str, str]]:
    """For a while, give each name of a tied tensor its own object in the same memory.

    A write then shows which name it came by. Tensors that are only declared tied get equal values after.
    Yields the names of tensors whose first holder is a placeholder here, each with that holder's name.
    """
    slots, renamed = {slot.name: slot for slot in root.slots()}, {}
    undone: list[_Displaced] = []
    repeated: list[_Displaced] = []
    try:
        for source, (model, names) in _declared(root).items():
            group = [slot for name, slot in slots.items() if name in names and name not in kept]
            filled = next((slot.tensor for slot in group if not slot.tensor.is_meta), None)
            if filled is not None:
                if source not in slots:
                    _check_replaceable(source, group[0].name, model)
                    renamed[group[0].name] = source
                undone += [_displace(slot, filled) for slot in group if _is_twin(slot.tensor, filled)]
        first_holders: dict[int, Slot] = {}
        for slot in slots.values():
            if first_holders.setdefault(id(slot.tensor), slot) is not slot:
                repeated.append(_displace(slot, slot.tensor))
        yield renamed
        for _, original, alias in undone:
            _copy(alias, original)
    finally:
        for slot, original, alias in repeated + undone:
            if slot.tensor is alias:
                slot.table[slot.key] = original


def _displace(slot: Slot, tensor: Any) -> _Displaced:
    alias = tensor.detach()
    if isinstance(tensor, torch.nn.Parameter):
        alias = torch.nn.Parameter(alias, tensor.requires_grad)
    vars(alias).update(vars(tensor))
    displaced = _Displaced(slot, slot.tensor, alias)
    slot.table[slot.key] = alias
    return displaced


def _declared(root: Node) -> dict[str, tuple[Any, set[str]]]:
    """For each tensor that others are tied to: the model that says so, and all its names."""
    groups: dict[str, tuple[Any, set[str]]] = {}
    source_of: dict[str, str] = {}
    for node in root.parents_first():
        if node.module is node.transformers_model and getattr(
            node.module.config, "tie_word_embeddings", True
        ):
            for pair in (getattr(node.module, "all_tied_weights_keys", None) or {}).items():
                tied, source = (joined(node.name, name) for name in pair)
                source_of[tied] = source = source_of.get(source, source)
                groups.setdefault(source, (node.module, {source}))[1].add(tied)
    return groups


def _check_replaceable(source: str, name: str, model: Any) -> None:
    if getattr(model.config.get_text_config(), "pad_token_id", None) is not None:
        raise ValueError(
            f"{name} is tied to {source}, whose module may zero a padding row: "
            "leave that module on the meta device, and do not replace it by a placeholder"
        )


def _is_twin(tensor: Any, other: Any) -> bool:
    alike = tensor.is_floating_point() and (tensor.shape, tensor.dtype) == (other.shape, other.dtype)
    return alike and tensor is not other


def _copy(source: Any, destination: Any) -> None:
    if destination.is_meta:
        return
    sharding = [(x.device_mesh, x.placements) if is_dtensor(x) else None for x in (source, destination)]
    assign_(destination, source if sharding[0] in (None, sharding[1]) else source.detach().full_tensor())
