"""These tests hold each other backend to the CPU's bits, on whatever this process can run."""

import contextlib
import os

import pytest
import torch

import impl

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
ON_CARD = ["cuda", "host_copy-cuda"] if torch.cuda.is_available() else []


class Device:
    def __init__(self, name):
        self.where = "cuda" if name.endswith("cuda") else "cpu"
        self.forced = {"cuda": None, "interpreter": "cuda"}.get(name, "host_copy")

    def put(self, array):
        return impl.to_torch(array.copy()).to(self.where)

    def run(self, function, *arguments, **keywords):
        with impl.backends.forced(self.forced) if self.forced else contextlib.nullcontext():
            return function(*arguments, **keywords)


@pytest.fixture(scope="session", params=["interpreter"] if INTERPRETED else ["host_copy", *ON_CARD])
def device(request):
    return Device(request.param)
