import bz2
import contextlib
import gzip
import lzma
import pickle
import sys
import tracemalloc
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

from conformance import audit
from conformance.auditing.files.checkpoint import Checkpoint
from conformance.auditing.files.stored import Reading, Unreadable
from conformance.auditing.samples import NotSamples
from tests.conformance.auditing.saving import RANGE, X, as_tensor, saved, torch_file

TENSOR = as_tensor(X)
LEGACY = {"_use_new_zipfile_serialization": False}


def zipped(name, contents, method=zipfile.ZIP_DEFLATED):
    def write(file):
        with zipfile.ZipFile(file, "w", method) as archive:
            archive.writestr(name, contents)

    return saved(write)


def shared_at_each_level(levels):
    tree = [TENSOR[0, :4].clone()]
    for _ in range(levels):
        tree = [tree, tree]
    return tree


def holding_itself():
    tree = []
    tree.append(tree)
    return tree


EXPECTED = f"{audit(X, 'uniform', low=-0.001, high=2)}\n"
FILES = {
    "x.npy": (saved(np.save, X), []),
    "v2.npy": (saved(np.lib.format.write_array, X, version=(2, 0)), []),
    "fortran.npy": (saved(np.save, X.T), []),
    "bits.npy": (saved(np.save, X.view(np.uint16).astype(">u2")), ["--dtype", "bfloat16"]),
    "widened.npy": (saved(np.save, X.astype(np.float32)), ["--dtype", "bfloat16"]),
    "x.npz": (saved(np.savez_compressed, w=X, b=X[0]), ["--tensor", "w"]),
    "one.safetensors": (safetensors.torch.save({"w": TENSOR}, {"format": "pt"}), []),
    "two.safetensors": (safetensors.torch.save({"a": torch.ones(3), "b.w": TENSOR}), ["--tensor", "b.w"]),
    "one.pt": (torch_file(TENSOR), []),
    "legacy.pth": (torch_file({"w": TENSOR}, **LEGACY), []),
    "model.bin": (
        torch_file({"step": 3, "model": {"0.w": torch.nn.Parameter(TENSOR), "0.b": TENSOR[0]}}),
        ["--tensor", "model.0.w"],
    ),
    "flax.npz": (saved(np.savez, **{"params/dense/kernel": X}), []),
    "lzma.npz": (zipped("w.npy", saved(np.save, X), zipfile.ZIP_LZMA), []),
    "protocol3.pt": (torch_file({"w": TENSOR}, pickle_protocol=3, **LEGACY), []),
    "aliased.pt": (torch_file({"model": (state := {"w": TENSOR}), "ema": state}), ["--tensor", "ema.w"]),
    "big.bin": (X.view(np.uint16).astype(">u2").tobytes(), ["--dtype", "bfloat16", "--byte-order", "big"]),
    "raw.bin": (X.tobytes(), ["--dtype", "bfloat16"]),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_reads_as_the_array_with_or_without_its_suffix(audit_file, name):
    contents, options = FILES[name]
    assert audit_file(name, contents, *RANGE, *options) == (0, EXPECTED)
    assert audit_file("plain", contents, *RANGE, *options) == (0, EXPECTED)


@pytest.mark.parametrize(
    ("contents", "dtype", "advice"),
    [
        (X.view(np.uint16).astype(">u2").tobytes(), "bfloat16", "--byte-order big"),
        (X.tobytes(), "float16", "--dtype bfloat16"),
        (X.astype(np.float32).tobytes(), "bfloat16", "--dtype float32"),
        (X.astype(">f8").tobytes(), "float16", "--dtype float64 --byte-order big"),
        (saved(np.save, X.view(np.uint16)), "float16", "--dtype bfloat16"),
        ((X * X).tobytes(), "bfloat16", None),
        (np.r_[X.ravel(), np.zeros(X.size, X.dtype)].tobytes(), "bfloat16", None),
    ],
    ids=range(7),
)
def test_words_that_fit_when_read_otherwise_say_so(audit_file, contents, dtype, advice):
    status, output = audit_file("x.out", contents, *RANGE, "--dtype", dtype)
    assert status == 1
    assert output.endswith(f"give {advice}.\n") if advice else "Read as" not in output


def test_the_exit_status_follows_the_level(audit_file):
    coarse = saved(np.save, (np.random.default_rng(0).integers(128, size=10**5) / 128).astype(X.dtype))
    assert audit_file("x.npy", coarse)[0] == 1
    assert audit_file("x.npy", coarse, "--level", "must")[0] == 0
    assert audit_file("x.npy", coarse, "normal", "--level", "must")[0] == 1


def test_a_torch_file_without_torch_names_the_command_that_installs_it(audit_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[torch]" in a clone' in audit_file("x.pt", FILES["one.pt"][0])[1]


class RunsCode:
    def __reduce__(self):
        return print, ("pickled code ran",)


BAD = [
    ("x.npy", None, [], "No such file"),
    (".", None, [], "is a folder with no"),
    ("x.npy", b"", [], "is empty"),
    ("x.npy", saved(np.save, X[:0]), [], "the array is empty"),
    ("x.npy", X.tobytes(), [], "does not start as npy files do"),
    ("x.npy", FILES["x.npy"][0][:40], [], "is cut off in its header"),
    ("x.npy", FILES["x.npy"][0][:-1], [], "is cut off: 16,384 values need"),
    ("x.npy", FILES["x.npy"][0], ["--tensor", "w"], "one array without a name"),
    ("x.npy", FILES["x.npy"][0], ["--std", "2"], "uniform takes low, high"),
    ("x.npy", FILES["bits.npy"][0], [], "give the dtype"),
    ("x.npy", saved(np.save, np.arange(3)), [], "got int64"),
    ("x.npy", saved(np.save, np.array([RunsCode()])), [], "pickled objects"),
    ("x.npz", FILES["x.npz"][0][:-30], [], "cut off or damaged"),
    *[("x", kind.compress(X.tobytes()), ["--dtype", "bfloat16"], "compressed") for kind in (gzip, bz2, lzma)],
    *[("x.pkl", pickle.dumps(X, protocol), ["--dtype", "bfloat16"], "a pickle") for protocol in (2, 4, 5)],
    ("x.h5", b"\x89HDF\r\n\x1a\n" + X.tobytes(), ["--dtype", "bfloat16"], "HDF5"),
    ("x.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", [], "Git LFS pointer"),
    (
        "x.safetensors",
        FILES["two.safetensors"][0],
        ["--tensor", "bw"],
        "no tensor 'bw'. Choose one with --tensor: 'b.w'",
    ),
    ("x.safetensors", FILES["one.safetensors"][0][:30], [], "is cut off or damaged"),
    ("x.safetensors", FILES["one.safetensors"][0][:-2], [], "is cut off or damaged"),
    ("x.safetensors", safetensors.torch.save({"w": torch.arange(3)}), [], "got int64"),
    ("x.safetensors", safetensors.torch.save({}), [], "holds no tensor"),
    ("x.pt", FILES["one.pt"][0][:-100], [], "cut off"),
    ("x.pt", FILES["legacy.pth"][0][:-100], [], "cut off"),
    ("x.pt", torch_file({"w": TENSOR, "hook": RunsCode()}), [], "pickled code, which is never run"),
    ("x.npy", saved(np.save, np.zeros(4)) * 2, [], "has 160 more bytes than its header says"),
    ("x.pt", torch_file({"step": 3}), [], "holds no tensor"),
    ("x.pt", torch_file(torch.zeros(3).to(torch.float8_e4m3fn)), [], "float8"),
    ("x.pt", torch_file(TENSOR, pickle_protocol=4, **LEGACY), [], "in a pickle protocol that torch cannot"),
    ("x.pt", torch_file(shared_at_each_level(40)), [], "among too many places"),
    ("x.pt", torch_file(holding_itself()), [], "contain themselves"),
    ("x.pt", torch_file(torch.ones(1).expand(2**50)), [], "a view that repeats 1 values"),
    ("x.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff{}", [], "claims 4,294,967,295 bytes"),
    ("x.npz", (whole := FILES["lzma.npz"][0])[:99] + bytes(9) + whole[108:], [], "cut off or damaged"),
    ("x.zip", zipped("x.bin", X.tobytes()), ["--dtype", "bfloat16"], "neither NumPy's nor torch's"),
    ("x.npy", FILES["x.npy"][0], ["--json", "x.npy"], "will not be overwritten"),
    ("x.npy", FILES["x.npy"][0], ["--json", "normal"], "put the distribution before it"),
    ("x.npy", FILES["x.npy"][0], ["cast"], "cast needs --input"),
    ("x.bin", X.tobytes(), [], "give --dtype"),
    ("x.bin", X.tobytes()[:-1], ["--dtype", "bfloat16"], "no whole number of bfloat16 words"),
]


@pytest.mark.parametrize(("name", "contents", "options", "words"), BAD, ids=[case[-1] for case in BAD])
def test_a_bad_file_gets_a_message_that_names_the_cause(audit_file, name, contents, options, words):
    status, output = audit_file(name, contents, *options)
    assert status == 2
    assert words in output
    assert output.count("\n") == 1


def test_a_huge_header_in_a_small_archive_is_not_unpacked(audit_file):
    contents = zipped("w.npy", b"\x93NUMPY\2\0" + (2**24).to_bytes(4, "little") + b" " * 2**24)
    tracemalloc.start()
    try:
        status, output = audit_file("x.npz", contents)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (status, "claims 16,777,216 bytes" in output, peak < 2**23) == (2, True, True)


SMALL = {
    "lzma.npz": zipped("w.npy", saved(np.save, X[:2, :4]), zipfile.ZIP_LZMA),
    "x.csv": saved(np.savetxt, X[:2, :4].astype(float), "%g", ","),
    "x.npy": saved(np.save, X[:2, :4]),
    "x.npz": saved(np.savez_compressed, w=X[:2, :4]),
    "x.safetensors": safetensors.torch.save({"w": TENSOR[:2, :4].contiguous()}, {"k": "v"}),
}
PIECES = [
    b"-1",
    b"1e999",
    b"9" * 30,
    b"[]",
    b"{}",
    b"()",
    b"null",
    b"true",
    b'"',
    b"'",
    b"\0",
    b"\xff",
    b",",
    b"0",
]


@pytest.mark.parametrize("name", SMALL)
def test_damaged_files_are_read_or_refused(tmp_path, name):
    rng, path, read = np.random.default_rng(0), tmp_path / name, 0
    for _ in range(300):
        contents = bytearray(SMALL[name])
        for at in rng.integers(len(contents), size=rng.integers(1, 3)):
            piece = PIECES[rng.integers(len(PIECES))] if rng.random() < 0.6 else rng.bytes(1)
            contents[at : at + len(piece)] = piece
        path.write_bytes(contents[: rng.integers(len(contents))] if rng.random() < 0.1 else contents)
        with contextlib.suppress(Unreadable, NotSamples), Checkpoint(path, Reading("bfloat16")) as file:
            samples = file.samples(file.tensors[0])
            assert sum(map(len, samples.chunks())) == samples.size
            read += 1
    assert 0 < read < 300
