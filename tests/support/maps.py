"""A map with two inputs and three outputs, one of which is an input, and the same arithmetic in NumPy."""

import numpy as np

import impl
from impl.arrays.view import describe
from impl.backends.selection import backend_for
from impl.core.formats import FLOAT32
from impl.core.layout import StreamIndexing
from impl.maps import program
from impl.maps.lanes import sqrt
from impl.maps.samplers import WORDS
from impl.ops.random.laws import draw_array

STREAM, INDEXING = (7, 9), StreamIndexing(first=8)


def contiguous(tensor):
    return tensor.clone()


def transposed(tensor):
    return tensor.T.contiguous().T


def sliced(tensor):
    return tensor.repeat_interleave(2, 1)[:, ::2]


def padded(tensor):
    return tensor.repeat(1, 2)[:, : tensor.shape[1]]


LAYOUTS = {
    "contiguous": [contiguous] * 4,
    "transposed": [transposed] * 4,
    "padded": [padded] * 4,
    "mixed": [sliced, transposed, padded, contiguous],
}


def _mixture(element):
    x, y = (lane.view("f32") for lane in element.inputs)
    quotient = (x + element.parameter("shift", "f32")) / y
    noise = element.inputs[0] if element.random_word is None else element.word
    return quotient.view("u32"), (element.parameter("gain", "f32") / sqrt(y)).view("u32"), noise


def mixture(random):
    parameters = {"gain": FLOAT32.encode(3), "shift": FLOAT32.encode(0.25)}
    return program(
        _mixture, outputs=("u32", "u32", "u16"), inputs=("u32",) * 2, parameters=parameters, random=random
    )


def run_in_place(x, y, layouts, random, put):
    arrays = x, y, np.zeros_like(x), np.zeros(x.shape, np.int16)
    x, y, root, noise = (describe(layout(put(array))) for layout, array in zip(layouts, arrays, strict=True))
    backend_for(x).fill(mixture(random), STREAM, INDEXING, [x, root, noise], [x, y])
    return [impl.to_numpy(view.array) for view in (x, root, noise)]


def expected_results(x, y, random):
    noise = draw_array(WORDS, STREAM, x.shape, "uint32", INDEXING) if random else x.view(np.uint32)
    return (x + 0.25) / y, 3 / np.sqrt(y), noise.astype(np.int16)
