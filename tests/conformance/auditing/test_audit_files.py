import argparse
import bz2
import gzip
import io
import lzma
import pickle
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from conformance import audit
from conformance.auditing.files import Unreadable, open_samples
from conformance.cli import audit as command
from tests.conformance.backends.reference import Reference

X = Reference().uniform((64, 256), low=-0.001, high=2, dtype="bfloat16", seed=1)
TENSOR = torch.from_numpy(X.view(np.int16)).view(torch.bfloat16)
RANGE = ["--low", "-1e-3", "--high", "2"]


def saved(save, *args, **keywords):
    save(file := io.BytesIO(), *args, **keywords)
    return file.getvalue()


def torch_file(contents, **keywords):
    return saved(lambda file: torch.save(contents, file, **keywords))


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
    "legacy.pth": (torch_file({"w": TENSOR}, _use_new_zipfile_serialization=False), []),
    "model.bin": (
        torch_file({"step": 3, "model": {"0.w": torch.nn.Parameter(TENSOR), "0.b": TENSOR[0]}}),
        ["--tensor", "model.0.w"],
    ),
    "raw.bin": (X.tobytes(), ["--dtype", "bfloat16"]),
}


@pytest.fixture
def run(tmp_path, capsys):
    def run(name, contents, *options):
        if contents is not None:
            (tmp_path / name).write_bytes(contents)
        command.add_arguments(parser := argparse.ArgumentParser())
        status = command.main(parser.parse_args([str(tmp_path / name), *options]))
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_reads_as_the_array_with_or_without_its_suffix(run, name):
    contents, options = FILES[name]
    expected = 0, f"{audit(X, 'uniform', low=-0.001, high=2)}\n"
    assert run(name, contents, *RANGE, *options) == run("plain", contents, *RANGE, *options) == expected


def test_the_exit_status_follows_the_level(run):
    coarse = saved(np.save, (np.random.default_rng(0).integers(128, size=10**5) / 128).astype(X.dtype))
    assert run("x.npy", coarse)[0] == 1
    assert run("x.npy", coarse, "--level", "must")[0] == 0
    assert run("x.npy", coarse, "normal", "--level", "must")[0] == 1


def test_a_torch_file_without_torch_names_the_command_that_installs_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert 'pip install ".[torch]" in a clone' in run("x.pt", FILES["one.pt"][0])[1]


def test_the_command_runs(tmp_path):
    np.save(tmp_path / "x.npy", X)
    done = subprocess.run(
        [sys.executable, "-m", "conformance", "audit", tmp_path / "x.npy", *RANGE],
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "The law that fits is nearest with clamp." in done.stdout


class RunsCode:
    def __reduce__(self):
        return print, ("pickled code ran",)


BAD = [
    ("x.npy", None, [], "No such file"),
    (".", None, [], "is a directory"),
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
    ("x.csv", b"\xef\xbb\xbf0.5,0.25\r\n0.1,0.7\r\n", ["--dtype", "float16"], "is text"),
    ("row.csv", saved(np.savetxt, np.ones((1, 99)), delimiter=","), ["--dtype", "float16"], "is text"),
    ("x.json", str([0.25] * 200).encode(), ["--dtype", "float16"], "is text"),
    *[("x", kind.compress(X.tobytes()), ["--dtype", "bfloat16"], "compressed") for kind in (gzip, bz2, lzma)],
    *[("x.pkl", pickle.dumps(X, protocol), ["--dtype", "bfloat16"], "a pickle") for protocol in (2, 4, 5)],
    ("x.h5", b"\x89HDF\r\n\x1a\n" + X.tobytes(), ["--dtype", "bfloat16"], "HDF5"),
    ("x.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", [], "Git LFS pointer"),
    (
        "x.safetensors",
        FILES["two.safetensors"][0],
        [],
        "holds 2 tensors. Choose one with --tensor: 'a', 'b.w'",
    ),
    (
        "x.safetensors",
        FILES["two.safetensors"][0],
        ["--tensor", "bw"],
        "no tensor 'bw'. Choose one with --tensor: 'b.w'",
    ),
    ("x.safetensors", FILES["one.safetensors"][0][:30], [], "is cut off or damaged"),
    ("x.safetensors", FILES["one.safetensors"][0][:-2], [], "is cut off: 16,384 values"),
    ("x.safetensors", safetensors.torch.save({"w": torch.arange(3)}), [], "as I64"),
    ("x.safetensors", safetensors.torch.save({}), [], "holds no tensor"),
    ("x.pt", FILES["one.pt"][0][:-100], [], "cut off"),
    ("x.pt", FILES["legacy.pth"][0][:-100], [], "cut off"),
    ("x.pt", torch_file({"w": TENSOR, "hook": RunsCode()}), [], "pickled code, which is never run"),
    ("x.pt", torch_file({"step": 3}), [], "holds no tensor"),
    ("x.pt", torch_file(torch.zeros(3).to(torch.float8_e4m3fn)), [], "float8"),
    ("x.bin", X.tobytes(), [], "give --dtype"),
    ("x.bin", X.tobytes()[:-1], ["--dtype", "bfloat16"], "no whole number of bfloat16 words"),
]


@pytest.mark.parametrize(("name", "contents", "options", "words"), BAD, ids=[case[-1] for case in BAD])
def test_a_bad_file_gets_a_message_that_names_the_cause(run, name, contents, options, words):
    status, output = run(name, contents, *options)
    assert status == 2
    assert words in output
    assert output.count("\n") == 1


SMALL = {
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
    rng, path, refused = np.random.default_rng(0), tmp_path / name, 0
    for _ in range(500):
        contents = bytearray(SMALL[name])
        for at in rng.integers(len(contents), size=rng.integers(1, 3)):
            piece = PIECES[rng.integers(len(PIECES))] if rng.random() < 0.6 else rng.bytes(1)
            contents[at : at + len(piece)] = piece
        path.write_bytes(contents[: rng.integers(len(contents))] if rng.random() < 0.1 else contents)
        try:
            with open_samples(path, None, None) as samples:
                assert not samples.size or samples.read(0, samples.size).shape == (samples.size,)
        except Unreadable:
            refused += 1
    assert 0 < refused < 500
