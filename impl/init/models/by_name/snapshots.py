"""Putting back what a module's initializer changes behind the dispatch mode's back."""

import random

import numpy as np
import torch
from torch import Tensor

from impl.arrays.kinds import is_dtensor
from impl.init.models import torch_private
from impl.init.models.block import Undo
from impl.init.models.memory import held_by
from impl.init.models.tree import Node, Slot
from impl.rng.generator import Generator

_GENERATORS = {Generator, torch.Generator, random.Random, np.random.Generator, np.random.RandomState}


def preserve_slots(slots: list[Slot], undo: Undo) -> None:
    """Against assignments to them, and to their `.data`."""
    undo.add(
        _put_back,
        [(slot, slot.tensor, None if is_dtensor(slot.tensor) else slot.tensor.data) for slot in slots],
    )


def _put_back(saved: list[tuple[Slot, Tensor, Tensor | None]]) -> None:
    for slot, tensor, data in saved:
        slot.table[slot.key] = tensor
        if data is not None:
            tensor.data = data


def preserve_modules(nodes: list[Node], undo: Undo) -> None:
    """Their attributes and tables, and the generators that they may draw from."""
    attributes = [vars(node.module) for node in nodes]
    tables = [table for node in nodes for table in torch_private.tensor_tables(node.module)]
    undo.add(_refill, [(table, dict(table)) for table in attributes + tables])
    undo.add(np.random.set_state, np.random.get_state(legacy=False))
    undo.add(random.setstate, random.getstate())
    for held in [held for table in attributes for held in table.values() if type(held) in _GENERATORS]:
        if isinstance(held, random.Random):
            undo.add(held.setstate, held.getstate())
        elif isinstance(held, np.random.Generator):
            undo.add(setattr, held.bit_generator, "state", held.bit_generator.state)
        else:
            undo.add(held.set_state, held.get_state())


def _refill(saved: list[tuple[dict[str, object], dict[str, object]]]) -> None:
    for table, items in saved:
        table.update(items)
        if len(table) > len(items):
            for key in table.keys() - items.keys():
                del table[key]


def preserve_values(slots: list[Slot], undo: Undo) -> None:
    for local in (held_by(slot.tensor).detach() for slot in slots if not slot.tensor.is_meta):
        if local.layout is torch.strided and 0 not in local.stride():
            undo.add(local.copy_, local.to("cpu", copy=True))


def clear_loaded_flags(nodes: list[Node], slots: list[Slot], undo: Undo) -> None:
    """transformers' initializers pass over whatever carries its flag."""
    holders = [vars(node.module) for node in nodes] + [vars(slot.tensor) for slot in slots]
    undo.add(_set_flags, [(holder, holder.get(torch_private.LOADED_FLAG)) for holder in holders])
    _set_flags([(holder, None) for holder in holders])


def _set_flags(flags: list[tuple[dict[str, object], object]]) -> None:
    for holder, flag in flags:
        if flag is None:
            holder.pop(torch_private.LOADED_FLAG, None)
        else:
            holder[torch_private.LOADED_FLAG] = flag
