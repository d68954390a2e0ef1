"""The beginning and the end of a `deferred` block."""

import functools
import inspect
import weakref
from collections.abc import Callable
from importlib.machinery import SourceFileLoader

import torch
from torch import Tensor, nn

from impl.core.types import Array
from impl.init.models import patch
from impl.init.models.block import Finish, Undo
from impl.init.models.dispatch_mode import Rerouting
from impl.init.models.recording import graph, impl_calls, threads, watch
from impl.init.models.recording.disguise import Disguise
from impl.init.models.recording.entries import (
    ATTRIBUTE,
    PARAMETERS,
    ModuleRecord,
    Origin,
    Recording,
    entry_of,
    holdings_of,
    record_of,
)
from impl.init.models.recording.recorder import Recorder, running
from impl.init.models.recording.streams import Root
from impl.init.models.recording.torch_calls import RecordingMode
from impl.init.models.torch_private import children_of
from impl.init.models.tree import every_node, tree_of
from impl.rng.generator import Generator


def begin(undo: Undo) -> Finish | None:
    if running.recorder is not None:
        return None  # A block inside a block is part of it.
    recorder = Recorder()
    disguise = Disguise(recorder)
    undo.add(setattr, running, "recorder", None)
    undo.add(setattr, recorder, "is_open", False)
    running.recorder = recorder
    _PATCHES.apply(undo)
    PARAMETERS.apply(undo)
    impl_calls.patches().apply(undo)
    RecordingMode(recorder).begin(undo)
    _Undrawn(recorder.by_name).begin(undo)
    disguise.begin(undo)
    return functools.partial(_finish, recorder, disguise)


class _Undrawn(Rerouting):
    """Above the recorder, it turns torch's fills into `impl`'s, whose streams are yet to be named."""

    def __init__(self, by_name: Generator) -> None:
        super().__init__()
        self._by_name = by_name

    def generator_for(self, array: Array | None) -> Generator:
        return self._by_name

    def follows(self, dtensor: Tensor) -> bool:
        return False


def _note_module(module: nn.Module) -> None:
    if running.recorder is not None:
        running.recorder.modules.pop(id(module), None)
        running.recorder.modules[id(module)] = module
    else:
        threads.note_module(module)


def _note_reseeding(reseed: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    if running.recorder is not None:
        running.recorder.was_reseeded = True
    return reseed(*args, **kwargs)


def _note_import(execute: Callable[..., object], /, *args: object, **kwargs: object) -> object:
    load = functools.partial(execute, *args, **kwargs)
    return load() if running.recorder is None else running.recorder.run_import(load)


_PATCHES = patch.Patches(
    *(
        patch.before_method(nn.Module, name, _note_module)
        for name in ("__setattr__", "__setstate__", "add_module", "register_buffer", "register_parameter")
    ),
    *(
        patch.of_function(inspect.unwrap(f), _note_reseeding)
        for f in (torch.manual_seed, torch.set_rng_state)
    ),
    patch.of_function(SourceFileLoader.exec_module, _note_import),
    *threads.PATCHES,
)


def _finish(recorder: Recorder, disguise: Disguise, error: BaseException | None) -> None:
    # A library may have caught the refusal, and then failed in words of its own.
    if recorder.refusal is not None and recorder.refusal is not error and isinstance(error, Exception | None):
        raise recorder.refusal
    if error is not None:
        return
    recording = Recording()
    modules = [module for module in recorder.modules.values() if "_modules" in vars(module)]
    inner = {
        id(m)
        for module in modules
        for child in children_of(module).values()
        if child is not None
        for m in child.modules()
    }
    for key in inner & recorder.foreign_modules.keys():
        threads.refuse(recorder, f"the building of a {type(recorder.foreign_modules[key]).__name__}")
    for module in modules:
        if id(module) not in inner:
            _add_root(module, recording)
    references = [*disguise.returned.values(), *map(weakref.ref, recorder.parameters)]
    recorder.parameters.clear()
    for reference in references:
        if (tensor := reference()) is not None and not entry_of(tensor) and graph.storage_of(tensor):
            watch.watch_tensor(tensor, Origin(graph.value_of(tensor), None, recording))
            recording.strays.append(reference)
    recorder.modules.clear()
    disguise.returned.clear()


def _add_root(module: nn.Module, recording: Recording) -> None:
    """A tensor that several roots hold belongs to the one that was worked on last."""
    nodes, root = every_node(tree_of(module)), Root({})
    holdings = holdings_of(nodes)
    handed: dict[str, set[str]] = {node.name: set() for node in nodes}
    for holding in holdings:
        tensor = holding.slot.tensor
        if (entry := entry_of(tensor)) and not tensor.is_meta and entry.is_changed(tensor):
            watch.release_tensor(tensor)  # An earlier block made it, and it has been loaded since.
        if (entry := entry_of(tensor)) and entry.origin.recording is not recording:
            root.values[holding.slot.name] = entry.origin.value
        elif graph.storage_of(tensor):
            value = root.values[holding.slot.name] = graph.value_of(tensor)
            watch.watch_tensor(tensor, Origin(value, root, recording))
        elif not tensor.is_meta:
            handed[holding.node.name].add(holding.key)
    if root.values:
        recording.roots.append(root)
        for node in nodes:
            earlier = record_of(node.module) or ModuleRecord(None, frozenset())
            was_wiped = earlier.was_emptied and bool(earlier.handed)
            own_root = root if node is nodes[0] else earlier.root
            vars(node.module)[ATTRIBUTE] = ModuleRecord(own_root, frozenset(handed[node.name]), was_wiped)
            watch.watch_module(node.module)
