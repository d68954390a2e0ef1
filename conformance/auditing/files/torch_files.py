"""Files that `torch.save` wrote."""

from __future__ import annotations

import pickle
import re
import sys
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from conformance.auditing.files.numpy_files import as_archive
from conformance.auditing.files.stored import Contents, Unreadable
from conformance.auditing.samples import CHUNK, Samples, in_memory

if TYPE_CHECKING:
    import torch

MOST_REVISITS = 100_000
"""A pickle can share one list among many places, so that a few kilobytes hold 2^40 paths."""


def read_torch(path: Path) -> Contents:
    try:
        import torch
    except ImportError:
        raise Unreadable(
            path, 'is a torch file, which needs torch: run pip install ".[torch]" in a clone'
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # torch remarks on pickle protocols and old storages.
            loaded = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
    except pickle.UnpicklingError as error:
        raise Unreadable(path, _why_refused(str(error))) from None
    except Exception as error:  # torch raises almost anything for a damaged file.
        cause = re.split(r"\. |\n", str(error))[0]
        raise Unreadable(path, f"is cut off, damaged or not torch's ({cause})") from None
    contents, checksums = {}, _Checksums(path)
    try:
        for name, leaf in _Walk(path).leaves(loaded, ()):
            if torch.is_tensor(leaf):
                while name in contents:  # As {"a.b": x, "a": {"b": y}} would have it.
                    name += "'"
                contents[name] = partial(_samples, leaf, checksums)
    except RecursionError:
        raise Unreadable(
            path, "holds lists or dicts that contain themselves, or are nested too deep"
        ) from None
    return contents


def _why_refused(message: str) -> str:
    if found := re.search(r"GLOBAL ([\w.]+)", message):
        return f"holds pickled code, which is never run ({found[1]}). Save the tensors alone"
    if "Unsupported operand" in message:
        return (
            "is damaged, or in a pickle protocol that torch cannot load safely. Save it with torch's default"
        )
    return "holds pickled code, which is never run, or is damaged. Save the tensors alone"


def _samples(tensor: torch.Tensor, checksums: _Checksums) -> Samples:
    samples = in_memory(tensor)
    held = tensor.untyped_storage().nbytes() // tensor.element_size()
    if samples.size > max(held, CHUNK):
        raise ValueError(f"the tensor is a view that repeats {held:,} values to make {samples.size:,}")
    checksums.verify(tensor)
    return samples


class _Checksums:
    """torch.load verifies none, so a damaged file would be taken for a faulty sampler."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.by_size: dict[int, set[int]] = {}
        self.verified: set[int] = set()
        # A big-endian machine swaps the bytes as it loads them.
        if zipfile.is_zipfile(path) and sys.byteorder == "little":
            with as_archive(path), zipfile.ZipFile(path) as archive:
                for info in archive.infolist():
                    if "/data/" in info.filename:
                        self.by_size.setdefault(info.file_size, set()).add(info.CRC)

    def verify(self, tensor: torch.Tensor) -> None:
        """A storage does not know its member of the archive, so any of its size may vouch for it."""
        import torch

        storage = tensor.untyped_storage()
        expected = self.by_size.get(storage.nbytes(), {0})
        # torch.save writes 0 when it is told to compute none.
        if expected == {0} or storage.data_ptr() in self.verified:
            return
        if zlib.crc32(torch.empty(0, dtype=torch.uint8).set_(storage).numpy().data) not in expected:
            raise Unreadable(self.path, "is damaged: a tensor's bytes do not match their CRC-32")
        self.verified.add(storage.data_ptr())


class _Walk:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.visited: set[int] = set()
        self.revisits = 0

    def leaves(self, tree: object, keys: tuple[str, ...]) -> Iterator[tuple[str, object]]:
        if not isinstance(tree, Mapping | list | tuple):
            yield ".".join(keys), tree
            return
        self.revisits += len(tree) if id(tree) in self.visited else 0
        if self.revisits > MOST_REVISITS:
            raise Unreadable(
                self.path, "shares its lists or dicts among too many places. Save the tensors alone"
            )
        self.visited.add(id(tree))
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            if not isinstance(branch, int | float | str | None):
                yield from self.leaves(branch, (*keys, str(key)))
