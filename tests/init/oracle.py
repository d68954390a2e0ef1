"""What a constructor gives, on real tensors, if each draw takes the stream that the manual says.

It shares nothing with `deferred`. The constructor runs twice. The first run carries forward, element by
element, which draws each value depends on. The second gives each draw its stream.
"""

import contextlib
import functools
import sys
from unittest import mock

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

import impl

UNIFORM, NORMAL = ("uniform_", "rand", "rand_like"), ("normal_", "randn", "randn_like")


def named_tensors(model):
    """Parameters and buffers module by module, and then plain attributes."""
    found, attributes = {}, {}
    for prefix, module in model.named_modules():
        dot = f"{prefix}." if prefix else ""
        found |= {dot + key: x for key, x in (module._parameters | module._buffers).items() if x is not None}
        for key, held in vars(module).items():
            items = enumerate(held) if isinstance(held, list | tuple) else [(None, held)]
            for at, x in items:
                if isinstance(x, torch.Tensor):
                    attributes[dot + key + ("" if at is None else f".{at}")] = x
    return found | attributes


def constructed(build, seed):
    """The model, and the names of its tensors that are random."""
    with Run({}) as first:
        model = build()
    streams, random_names = {}, set()
    for name, tensor in named_tensors(model).items():
        draws = first.draws_behind([tensor])
        random_names |= {name} if draws else set()
        for call, draw in enumerate(sorted(draws - streams.keys())):
            streams[draw] = impl.Generator(seed).child(name)
            streams[draw].set_state(streams[draw].get_state() | {"calls": call})
    with Run(streams):
        return build(), random_names


def tensors_in(*values):
    tensors = [x for x in tree_leaves(values) if isinstance(x, torch.Tensor)]
    return [x for x in tensors if x.layout is torch.strided and not x.is_meta]


class Run(TorchDispatchMode):
    def __init__(self, streams):
        super().__init__()
        self.streams, self.draws = streams, 0
        self.sets, self.labels = [frozenset()], WeakIdKeyDictionary()
        self.patches = contextlib.ExitStack()

    def __enter__(self):
        torchs_orthogonal, torchs_trunc_normal = (
            torch.nn.init.orthogonal_,
            torch.nn.init._no_grad_trunc_normal_,
        )

        def orthogonal_(tensor, gain=1, generator=None):
            if generator is not None:
                return torchs_orthogonal(tensor, gain, generator)
            return self.fill(impl.init.orthogonal_, tensor, gain)

        def trunc_normal_(tensor, *numbers, generator=None):
            if generator is not None:
                return torchs_trunc_normal(tensor, *numbers, generator)
            return self.fill(impl.init.trunc_normal_, tensor, *numbers)

        self.patches.enter_context(mock.patch("torch.nn.init._no_grad_trunc_normal_", trunc_normal_))
        self.patches.enter_context(mock.patch("torch.nn.init.orthogonal_", orthogonal_))
        if module := sys.modules.get("transformers.initialization"):
            self.patches.enter_context(mock.patch.dict(module.TORCH_INIT_FUNCTIONS, orthogonal_=orthogonal_))
        return super().__enter__()

    def __exit__(self, *error):
        self.patches.close()
        return super().__exit__(*error)

    def next_draw(self):
        self.draws += 1
        return {self.draws}, self.streams.get(self.draws, impl.Generator(self.draws))

    def fill(self, initializer, tensor, *numbers):
        draws, stream = self.next_draw()
        with _disable_current_modes():
            initializer(tensor, *numbers, generator=stream)
        self.labels_of(tensor)[...] = self.label(draws)
        return tensor

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, operator.overloadpacket.__name__
        formals = operator._schema.arguments
        named = dict(zip((formal.name for formal in formals), args, strict=False)) | kwargs
        is_random = torch.Tag.nondeterministic_seeded in operator.tags
        is_ours = is_random and named.get("generator") is None
        if is_ours and (name in UNIFORM + NORMAL or (name == "normal" and "size" in named)):
            tensor = args[0] if name.endswith("_") else operator(*args, **kwargs)
            if name in UNIFORM:
                return self.fill(impl.init.uniform_, tensor, named.get("from", 0), named.get("to", 1))
            return self.fill(impl.init.normal_, tensor, named.get("mean", 0), named.get("std", 1))

        draws, run = set(), functools.partial(operator, *args, **kwargs)
        if is_ours:
            draws, stream = self.next_draw()
            key = stream.child(stream.get_state()["calls"]).get_state()["key"]
            generator = torch.Generator().manual_seed(key)
            run = functools.partial(operator.overloadpacket, **named | {"generator": generator})
        result = run()
        if operator.is_view or torch.Tag.inplace_view in operator.tags or name == "_unsafe_view":
            return result
        written = [formal.name for formal in formals if formal.is_write]
        unread = [*written, "self"] if name.endswith("_like") or name.startswith("new_") else written
        draws |= self.draws_behind(tensors_in([x for key, x in named.items() if key not in unread]))
        targets = tensors_in([named.get(key) for key in written])
        if targets and not (is_random or name in ("fill_", "zero_", "copy_") or "out" in written):
            for target in targets:
                labels = self.labels_of(target)
                if torch.Tag.pointwise not in operator.tags:
                    labels[...] = self.label(draws | self.draws_behind([target]))
                elif draws:
                    labels[...] = np.array([self.label(draws | own) for own in list(self.sets)])[labels]
        else:
            for tensor in targets or tensors_in(result):
                if draws or tensor.untyped_storage() in self.labels:
                    self.labels_of(tensor)[...] = self.label(draws)
        return result

    def label(self, draws):
        if draws not in self.sets:
            self.sets.append(frozenset(draws))
        return self.sets.index(draws)

    def labels_of(self, tensor):
        """For each element, a number that stands for a set of draws."""
        storage, size = tensor.untyped_storage(), tensor.itemsize
        if storage not in self.labels:
            self.labels[storage] = np.zeros(storage.nbytes() + 1, np.uint16)
        strides = [2 * size * stride for stride in tensor.stride()]
        start = self.labels[storage][size * tensor.storage_offset() :]
        return np.lib.stride_tricks.as_strided(start, tensor.shape, strides)

    def draws_behind(self, tensors):
        labelled = [x for x in tensors if x.untyped_storage() in self.labels]
        used = [np.flatnonzero(np.bincount(self.labels_of(x).ravel())) for x in labelled]
        return {draw for labels in used for label in labels for draw in self.sets[label]}
