"""Tied tensors: those that are, and those that a transformers model declares but `to_empty` has undone."""

from typing import Any

import torch
from torch import Tensor

from impl.arrays.kinds import is_dtensor
from impl.arrays.sharding import is_sharded_alike
from impl.init.deterministic import assign_
from impl.init.models.block import Undo
from impl.init.models.errors import InitializationError
from impl.init.models.tree import Node, Slot, joined


class Ties:
    """For a while, each name of a tied tensor has its own object in the same memory.

    A write then shows which name it came by.
    """

    def __init__(self, nodes: list[Node], slots: list[Slot], kept: set[str]) -> None:
        self.renamed: dict[str, str] = {}
        """The tensors whose first holder is a placeholder here, each with that holder's name."""
        self._slots = slots
        self._undone: list[tuple[Slot, Tensor, Tensor]] = []
        """Slots that are only declared tied: with their own tensor, and the one that is filled for them."""
        for source, (model, names) in _declared(nodes).items():
            group = [slot for slot in self._slots if slot.name in names and slot.name not in kept]
            filled = next((slot.tensor for slot in group if not slot.tensor.is_meta), None)
            if filled is not None:
                if not any(slot.name == source for slot in self._slots):
                    _check_replaceable(source, group[0].name, model)
                    self.renamed[group[0].name] = source
                self._undone += [(s, s.tensor, filled) for s in group if _is_twin(s.tensor, filled)]

    def separate(self, undo: Undo) -> None:
        for slot, _, filled in self._undone:
            _displace(slot, filled, undo)
        first_holders: dict[int, Slot] = {}
        for slot in self._slots:
            if first_holders.setdefault(id(slot.tensor), slot) is not slot:
                _displace(slot, slot.tensor, undo)

    def restore_declared(self) -> None:
        """Tie them again. Those that are sharded apart, or lie on other devices, get equal values."""
        for slot, own, filled in self._undone:
            if own.is_meta or slot.tensor is not own:
                continue
            if is_dtensor(filled):
                assign_(own, filled if is_sharded_alike(filled, own) else filled.full_tensor())
            elif is_dtensor(own) or own.device != filled.device:
                assign_(own, filled)
            else:
                slot.table[slot.key] = filled


def _displace(slot: Slot, tensor: Tensor, undo: Undo) -> None:
    alias = tensor.detach()
    if isinstance(tensor, torch.nn.Parameter):
        alias = torch.nn.Parameter(alias, tensor.requires_grad)
    vars(alias).update(vars(tensor))
    undo.add(_put_back, slot, alias, slot.tensor)
    slot.table[slot.key] = alias


def _put_back(slot: Slot, alias: Tensor, original: Tensor) -> None:
    if slot.tensor is alias:
        slot.table[slot.key] = original


def _declared(nodes: list[Node]) -> dict[str, tuple[Any, set[str]]]:
    """For each tensor that others are tied to: the model that says so, and all its names."""
    groups: dict[str, tuple[Any, set[str]]] = {}
    source_of: dict[str, str] = {}
    for node in nodes:
        model = node.transformers_model
        if node.module is model and getattr(model.config, "tie_word_embeddings", True):
            for pair in (getattr(model, "all_tied_weights_keys", None) or {}).items():
                tied, source = (joined(node.name, name) for name in pair)
                source_of[tied] = source = source_of.get(source, source)
                groups.setdefault(source, (model, {source}))[1].add(tied)
    return groups


def _check_replaceable(source: str, name: str, model: Any) -> None:
    if getattr(model.config.get_text_config(), "pad_token_id", None) is not None:
        raise InitializationError(
            f"{name} is tied to {source}, whose module may zero a padding row: "
            "leave that module on the meta device, or build the model inside impl.init.deferred()"
        )


def _is_twin(tensor: Tensor, other: Tensor) -> bool:
    alike = tensor.is_floating_point() and (tensor.shape, tensor.dtype) == (other.shape, other.dtype)
    return alike and tensor is not other
