"""`.safetensors` files, and the index that names a checkpoint's shards."""

import json
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from conformance.auditing.files.stored import Contents, Unreadable
from conformance.auditing.samples import Samples, from_blocks, in_memory, no_format

_READABLE = {
    "BF16",
    "F16",
    "F32",
    "F64",
    "BOOL",
    *(f"{kind}{bits}" for kind in "IU" for bits in (8, 16, 32, 64)),
}


def read_safetensors(path: Path, resources: ExitStack) -> Contents:
    try:
        import safetensors
    except ImportError:
        raise Unreadable(path, 'needs safetensors: run pip install ".[conformance]" in a clone') from None
    try:
        file = resources.enter_context(safetensors.safe_open(path, "numpy"))
    except safetensors.SafetensorError as error:
        raise Unreadable(path, f"is cut off or damaged ({error!s:.200})") from None

    def tensor(name: str) -> Samples:
        lazy = file.get_slice(name)
        if lazy.get_dtype() not in _READABLE:
            raise no_format(lazy.get_dtype())
        shape = tuple(lazy.get_shape())
        return from_blocks(shape, lazy.__getitem__) if shape else in_memory(file.get_tensor(name))

    return {name: partial(tensor, name) for name in file.keys()}  # noqa: SIM118


def read_index(path: Path) -> dict[Path, list[str]]:
    """The names of the tensors in each shard."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Unreadable(path, f"is cut off or damaged JSON ({error})") from None
    places = content.get("weight_map")
    if not isinstance(places, dict) or not all(isinstance(shard, str) for shard in places.values()):
        raise Unreadable(path, "is JSON, but no checkpoint's index: it has no weight_map of names to files")
    shards: dict[Path, list[str]] = {}
    for name, shard in places.items():
        shards.setdefault(path.parent / shard, []).append(name)
    return dict(sorted(shards.items()))
