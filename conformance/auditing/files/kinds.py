"""Tell a file's kind from its first bytes, and open it."""

import re
import zipfile
from contextlib import ExitStack
from pathlib import Path

from conformance.auditing.files.numpy_files import as_archive, is_array, read_npy, read_npz
from conformance.auditing.files.raw import read_raw
from conformance.auditing.files.safetensors_files import read_safetensors
from conformance.auditing.files.stored import Contents, Reading, Unreadable
from conformance.auditing.files.text import read_text
from conformance.auditing.files.torch_files import read_torch
from conformance.auditing.samples import Samples

SUFFIXES = {".npy": "npy", ".npz": "npz", ".safetensors": "safetensors"}
SUFFIXES |= dict.fromkeys([".pt", ".pth", ".ckpt"], "torch")
_TORCH_MAGIC = 0x1950A86A20F9469CFC6C
_SIGNATURES = {
    "npy": rb"\x93NUMPY",
    "zip": rb"PK\x03\x04|PK\x05\x06\0{4}",
    "torch": rb"\x80[\x02-\x05](\x95.{8})?\x8a\x0a%s|L%dL"
    % (re.escape(_TORCH_MAGIC.to_bytes(10, "little")), _TORCH_MAGIC),
    "safetensors": rb'.{4}\0{4}\{["} \n]',
    "index": rb'(\xef\xbb\xbf)?\s*\{\s*"[\t\n\r -~]{8}',
}
# Read as raw words, these would fail the audit for no fault of the sampler.
_FOREIGN = {
    "is compressed: unpack it first": rb"\x1f\x8b\x08[\0\x08]|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd",
    "is a tar archive: unpack it first": rb".{257}ustar",
    "is a pickle, which is never loaded": rb"\x80[\x04\x05]\x95.{4}\0{4}|\x80[\x02\x03](cnumpy|[]}]q\0)",
    "is an HDF5, GGUF or MATLAB file: save the tensor as .npy or .safetensors": rb"\x89HDF|GGUF|MATLAB ",
    "is a Git LFS pointer, not the file itself": rb"version https://git-lfs",
    "is UTF-16 text; save it as UTF-8": rb"(\xff\xfe|\xfe\xff\0)([\t\n\r -~]\0){3}",
}


def kind_of(path: Path) -> str:
    if path.exists() and not path.is_file():
        raise Unreadable(path, "is not a regular file")
    with path.open("rb") as file:
        head = file.read(512)
    if not head:
        raise Unreadable(path, "is empty")
    for kind, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return kind
    for cause, signature in _FOREIGN.items():
        if re.match(signature, head, re.DOTALL):
            raise Unreadable(path, cause)
    if meant := SUFFIXES.get(path.suffix.lower()):
        raise Unreadable(
            path, "is cut off in its header" if len(head) < 10 else f"does not start as {meant} files do"
        )
    is_named_as_text = path.suffix.lower() in (".txt", ".csv", ".tsv") and b"\0" not in head
    return "text" if is_named_as_text or _is_text(head) else "raw"


def _is_text(head: bytes) -> bool:
    """Printable, and either in lines or one long row of numbers or booleans."""
    text = head.decode("utf-8-sig", errors="replace").rstrip("\N{REPLACEMENT CHARACTER}")
    if "\N{REPLACEMENT CHARACTER}" in text or re.search(r"[\0-\x08\x0b\x0c\x0e-\x1f]", text):
        return False
    is_numeric = re.fullmatch(r'[][\s,;".\de+naif-]*', text.lower()) and re.search(r"\d[.,; \t]", text)
    is_boolean = re.match(r"(?i)\[*((true|false)[][,; \t]+){2}", text)
    return bool(is_numeric or is_boolean or re.search(r"[\n\r]", text))


def open_file(path: Path, reading: Reading, resources: ExitStack) -> Contents:
    """The file stays open until `resources` closes."""
    kind = kind_of(path)
    if kind == "index":
        raise Unreadable(path, "is JSON, where tensors should be")
    if kind == "safetensors":
        return read_safetensors(path, resources)
    if kind == "torch":
        return read_torch(path)
    if kind == "text":
        return {"": lambda: read_text(path, reading, resources)}
    if kind == "zip":
        return _open_archive(path, resources)

    def array() -> Samples:
        file = resources.enter_context(path.open("rb"))
        return read_npy(path, file, path.stat().st_size) if kind == "npy" else read_raw(path, file, reading)

    return {"": array}


def _open_archive(path: Path, resources: ExitStack) -> Contents:
    with as_archive(path):
        archive = resources.enter_context(zipfile.ZipFile(path))
    members = archive.namelist()
    if any(member.endswith("/data.pkl") for member in members):
        return read_torch(path)
    if members and not any(map(is_array, members)):
        raise Unreadable(path, "is a zip archive, but neither NumPy's nor torch's: unpack it first")
    return read_npz(path, archive, resources)
