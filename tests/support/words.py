"""Feeding chosen words through a sampler's map, in place of Philox's."""

import dataclasses

import numpy as np
import torch

from impl import maps
from impl.arrays.view import describe
from impl.core import dtypes
from impl.ops.target import target_of


def _from_input(element, module, name, *options):
    function = getattr(getattr(maps, module), name)
    word, *inputs = element.inputs
    return function(dataclasses.replace(element, random_word=word, inputs=tuple(inputs)), *options)


def fed(program):
    """The same program, with each element's word read from a first input."""
    function = program.map.function
    named = (function.__module__.rpartition(".")[2], function.__name__, *program.map.options)
    map = program.map._replace(
        function=_from_input, options=named, inputs=("u32", *program.map.inputs), random=False
    )
    return dataclasses.replace(program, map=map)


def run(program, words, out, *inputs):
    return target_of(out, dtypes.REALS).fill(program, inputs=[describe(x) for x in (words, *inputs)])


def every_word(device, piece):
    """All 2**32 words in ascending pieces, as int32. The tensor is reused."""
    words = torch.arange(piece, dtype=torch.int32, device=device)
    counter = words.numpy() if device == "cpu" else words  # torch's idle threads would spin beside ours.
    for _ in range(2**32 // piece):
        yield words
        counter += piece


def count_patterns(program, device="cpu"):
    """How many of the 2**32 words give each pattern of up to 16 bits."""
    piece = 2**18 if device == "cpu" else 2**28
    dtype = torch.uint8 if program.map.outputs == ("u8",) else torch.int16
    program, patterns = fed(program), torch.empty(piece, dtype=dtype, device=device)
    counts, on_host = np.zeros(2**16, np.int64), patterns.cpu().numpy()
    target = target_of(patterns, dtypes.REALS)
    for words in every_word(device, piece):
        target.fill(program, inputs=[describe(words)])
        # Neighbouring words nearly always give the same value, so runs are far quicker to count.
        if device == "cpu":
            starts = np.flatnonzero(on_host[1:] != on_host[:-1]) + 1
        else:
            starts = (patterns[1:] != patterns[:-1]).nonzero()[:, 0].cpu().numpy() + 1
        edges = np.concatenate([[0], starts, [piece]])
        firsts = on_host[edges[:-1]] if device == "cpu" else patterns[edges[:-1]].cpu().numpy()
        np.add.at(counts, firsts.astype(np.uint16), edges[1:] - edges[:-1])
    return counts
