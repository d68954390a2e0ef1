"""Samples, and the bytes of files that hold them."""

import io

import numpy as np
import torch

from tests.conformance.backends.reference import Reference

X = Reference().uniform((64, 256), low=-0.001, high=2, dtype="bfloat16", seed=1)
RANGE = ["--low", "-1e-3", "--high", "2"]


def as_tensor(x):
    return torch.from_numpy(x.view(np.int16)).view(torch.bfloat16)


def saved(save, *args, **keywords):
    save(file := io.BytesIO(), *args, **keywords)
    return file.getvalue()


def torch_file(contents, **keywords):
    return saved(lambda file: torch.save(contents, file, **keywords))
