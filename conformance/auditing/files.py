"""Find the samples in a .npy, .npz, .safetensors, torch or raw file, without reading them all."""

import difflib
import json
import math
import pickle
import re
import tokenize
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np

from conformance.auditing.samples import InMemory, Samples
from conformance.oracle.formats import FORMATS

Item = TypeVar("Item")

SUFFIXES = {".npy": "npy", ".npz": "npz", ".safetensors": "safetensors"}
SUFFIXES |= dict.fromkeys([".pt", ".pth", ".ckpt"], "torch")
ZIP = b"PK\x03\x04"
SIGNATURES = {
    "npy": re.compile(rb"\x93NUMPY"),
    "npz": re.compile(ZIP + rb".{26}[^/\0]*\.npy", re.DOTALL),
    "torch": re.compile(ZIP + rb"|\x80\x02\x8a\x0a"),
    "safetensors": re.compile(rb'.{4}\0{4}\{["} \n]', re.DOTALL),
}
# Read as raw words, these would fail the audit for no fault of the sampler.
FOREIGN = {
    "is compressed: unpack it first": re.compile(rb"\x1f\x8b\x08[\0\x08]|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd"),
    "is a pickle, which is never loaded": re.compile(
        rb"\x80[\x04\x05]\x95.{4}\0{4}|\x80[\x02\x03]cnumpy", re.DOTALL
    ),
    "is an HDF5 or GGUF file: save the tensor as .npy or .safetensors": re.compile(rb"\x89HDF|GGUF"),
    "is a Git LFS pointer, not the file itself": re.compile(rb"version https://git-lfs"),
    "is text, not an array": re.compile(
        rb"(\xef\xbb\xbf)?([\t\r -~]*\n[\t\n\r -~]*|[\[ ]*-?\d\.\d[][\t ,;.\deE+-]*)\Z"
    ),
}
SAFETENSORS_TYPES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32", "F64": "float64"}
LONGEST_HEADER = 100_000_000


class Unreadable(ValueError):
    """The file cannot be audited. The message says why, to follow the file's name."""


@dataclass(frozen=True)
class OnDisk:
    file: IO[bytes]
    offset: int
    size: int
    dtype: np.dtype

    def read(self, start: int, stop: int) -> np.ndarray:
        self.file.seek(self.offset + start * self.dtype.itemsize)
        stored = np.frombuffer(self.file.read((stop - start) * self.dtype.itemsize), self.dtype)
        return InMemory(stored).read(0, stop - start)


@contextmanager
def open_samples(path: Path, tensor: str | None, dtype: str | None) -> Iterator[Samples]:
    """The samples of a file, in the order in which a .npy file stores them and otherwise row-major."""
    if path.exists() and not path.is_file():
        raise Unreadable("is a directory" if path.is_dir() else "is not a regular file")
    with ExitStack() as stack:
        file, length = stack.enter_context(path.open("rb")), path.stat().st_size
        kind = _kind(path, file.read(512))
        file.seek(0)
        if tensor is not None and kind in ("npy", "raw"):
            raise Unreadable(f"holds one array without a name, so there is no tensor {tensor!r}")
        if kind == "npz":
            try:
                archive = stack.enter_context(zipfile.ZipFile(file))
                member = _chosen({m.filename.removesuffix(".npy"): m for m in archive.infolist()}, tensor)
                yield _npy(stack.enter_context(archive.open(member)), member.file_size)
            except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, UnicodeError) as error:
                raise Unreadable(f"is cut off or damaged ({error})") from None
        elif kind == "npy":
            yield _npy(file, length)
        elif kind == "safetensors":
            yield _safetensors(file, length, tensor)
        else:
            yield _torch(path, tensor) if kind == "torch" else _raw(file, length, dtype)


def _kind(path: Path, head: bytes) -> str:
    if not head:
        raise Unreadable("is empty")
    if kind := next((kind for kind, signature in SIGNATURES.items() if signature.match(head)), None):
        return kind
    if cause := next((cause for cause, signature in FOREIGN.items() if signature.match(head)), None):
        raise Unreadable(cause)
    if kind := SUFFIXES.get(path.suffix.lower()):
        raise Unreadable(
            "is cut off in its header" if len(head) < 10 else f"does not start as {kind} files do"
        )
    return "raw"


def _raw(file: IO[bytes], length: int, dtype: str | None) -> Samples:
    if dtype is None:
        raise Unreadable(
            "is not a .npy, .npz, .safetensors or torch file. If it holds raw words, give --dtype"
        )
    width = FORMATS[dtype].dtype.itemsize
    if length % width:
        raise Unreadable(f"is cut off: {length:,} bytes are no whole number of {dtype} words")
    return OnDisk(file, 0, length // width, FORMATS[dtype].dtype)


def _npy(file: IO[bytes], length: int) -> Samples:
    try:
        with warnings.catch_warnings(action="ignore"):  # NumPy remarks on headers written by Python 2.
            old = np.lib.format.read_magic(file) == (1, 0)
            read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
            shape, _, dtype = read(file)
    except (ValueError, TypeError, SyntaxError, tokenize.TokenError) as error:
        cut = str(error).startswith("EOF")
        raise Unreadable("is cut off in its header" if cut else f"has a damaged header ({error})") from None
    if dtype.hasobject:
        raise Unreadable("holds pickled objects, which are never loaded")
    return _stored(file, file.tell(), shape, dtype, length)


def _safetensors(file: IO[bytes], length: int, tensor: str | None) -> Samples:
    size = int.from_bytes(file.read(8), "little")
    if size > min(length - 8, LONGEST_HEADER):
        raise Unreadable(f"is cut off or damaged: its header claims {size:,} bytes of {length:,}")
    try:
        entries = json.loads(file.read(size))
        entries.pop("__metadata__", None)
        entry = _chosen(entries, tensor)
        code, shape, (start, stop) = entry["dtype"], tuple(entry["shape"]), map(int, entry["data_offsets"])
        if code not in SAFETENSORS_TYPES:
            raise Unreadable(f"holds that tensor as {code}, which is none of {', '.join(SAFETENSORS_TYPES)}")
        dtype = FORMATS[SAFETENSORS_TYPES[code]].dtype
        samples = _stored(file, 8 + size + start, shape, dtype, length)
        if start < 0 or stop - start != samples.size * dtype.itemsize:
            raise ValueError(f"shape {shape} does not fill bytes {start} to {stop}")
    except Unreadable:
        raise
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise Unreadable(f"has a damaged header ({type(error).__name__}: {error})") from None
    return samples


def _stored(file: IO[bytes], offset: int, shape: tuple[int, ...], dtype: np.dtype, length: int) -> Samples:
    if not all(isinstance(side, int) and side >= 0 for side in shape) or not dtype.itemsize:
        raise Unreadable(f"has a damaged header (shape {shape} of {dtype})")
    size = math.prod(shape)
    if (needed := offset + size * dtype.itemsize) > length:
        raise Unreadable(f"is cut off: {size:,} values need {needed:,} bytes, and it has {length:,}")
    return OnDisk(file, offset, size, dtype)


def _torch(path: Path, tensor: str | None) -> Samples:
    try:
        import torch
    except ImportError:
        raise Unreadable(
            'is a torch file, which needs torch: run pip install ".[torch]" in a clone'
        ) from None
    try:
        with warnings.catch_warnings(action="ignore"):  # torch remarks on pickle protocols and old storages.
            loaded = torch.load(path, map_location="cpu", weights_only=True, mmap=zipfile.is_zipfile(path))
        tensors = {name: x for name, x in _leaves(loaded) if torch.is_tensor(x)}
    except pickle.UnpicklingError:
        raise Unreadable(
            "holds pickled code, which is never run, or is damaged. Save the tensors alone"
        ) from None
    except Exception as error:  # torch raises almost anything for a damaged file.
        raise Unreadable(f"is cut off, damaged or not torch's ({str(error).partition('. ')[0]})") from None
    return InMemory.of(_chosen(tensors, tensor))


def _leaves(tree: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    if isinstance(tree, Mapping | list | tuple):
        for key, branch in tree.items() if isinstance(tree, Mapping) else enumerate(tree):
            yield from _leaves(branch, (*path, str(key)))
    else:
        yield ".".join(path), tree


def _chosen(tensors: Mapping[str, Item], name: str | None) -> Item:
    if name is None and len(tensors) == 1:
        return next(iter(tensors.values()))
    if name in tensors:
        return tensors[str(name)]
    if not tensors:
        raise Unreadable("holds no tensor")
    near = difflib.get_close_matches(name, tensors, n=8, cutoff=0) if name else list(tensors)[:8]
    listed = ", ".join(map(repr, near)) + (", ..." if len(tensors) > len(near) else "")
    problem = f"holds {len(tensors):,} tensors" if name is None else f"has no tensor {name!r}"
    raise Unreadable(f"{problem}. Choose one with --tensor: {listed}")
