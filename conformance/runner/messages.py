"""Objects through a pipe. An array's memory goes beside the pickle, so that a long draw is copied once."""

import io
import pickle
from typing import IO, Any

import numpy as np

Packed = list[memoryview]


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        # NumPy would copy a dtype that is not its own into the pickle.
        if type(value) is np.ndarray and value.dtype.name == "bfloat16":
            return np.ndarray.view, (value.view(np.uint16), value.dtype)
        return NotImplemented


def pack(value: object) -> Packed:
    buffers: list[pickle.PickleBuffer] = []
    _Pickler(head := io.BytesIO(), protocol=5, buffer_callback=buffers.append).dump(value)
    return [head.getbuffer(), *(buffer.raw() for buffer in buffers)]


def unpack(parts: Packed) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])


def send(parts: Packed, stream: IO[bytes]) -> None:
    stream.write(np.array([len(parts), *map(len, parts)], np.int64).tobytes())
    stream.writelines(parts)
    stream.flush()


def receive(stream: IO[bytes]) -> Packed:
    """Raises `EOFError` if the other end has gone."""
    count = _read(stream, 8).cast("q")[0]
    return [_read(stream, size) for size in _read(stream, 8 * count).cast("q")]


def _read(stream: Any, size: int) -> memoryview:
    memory = np.empty(size, np.uint8).data
    if stream.readinto(memory) < size:
        raise EOFError
    return memory
