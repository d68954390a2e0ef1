"""The ties that a transformers model declares, which `to_empty` and pipeline stages undo."""

import contextlib
from collections.abc import Iterator
from typing import Any

from impl.init.fixed import assign_
from impl.init.models.tree import Node, Slot, joined
from impl.interop import is_dtensor


@contextlib.contextmanager
def restored(root: Node, kept: set[str]) -> Iterator[dict[str, str]]:
    """Tie them for a while, then give each of the separate tensors the same values.

    Yields the names of tensors whose first holder is a placeholder here, each with that holder's name.
    """
    slots, renamed = {slot.name: slot for slot in root.slots()}, {}
    displaced: list[tuple[Slot, Any, Slot]] = []
    try:
        for source, (model, names) in _declared(root).items():
            group = [slot for name, slot in slots.items() if name in names and name not in kept]
            filled = next((slot for slot in group if not slot.tensor.is_meta), None)
            if filled is None:
                continue
            if source not in slots:
                _check_replaceable(source, filled.name, model)
                renamed[group[0].name] = source
            for slot in group:
                if slot.tensor is not filled.tensor and _are_alike(slot.tensor, filled.tensor):
                    displaced.append((slot, slot.tensor, filled))
                    slot.table[slot.key] = filled.tensor
        yield renamed
        for _, tensor, filled in displaced:
            _copy(filled.tensor, tensor)
    finally:
        for slot, tensor, _ in displaced:
            slot.table[slot.key] = tensor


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


def _are_alike(first: Any, second: Any) -> bool:
    return first.is_floating_point() and (first.shape, first.dtype) == (second.shape, second.dtype)


def _copy(source: Any, destination: Any) -> None:
    if destination.is_meta:
        return
    sharding = [(x.device_mesh, x.placements) if is_dtensor(x) else None for x in (source, destination)]
    assign_(destination, source if sharding[0] in (None, sharding[1]) else source.detach().full_tensor())
