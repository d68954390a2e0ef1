"""`impl` on tensors, through each of its backends."""

import contextlib
import os
from typing import Any, Literal

import numpy as np
import torch

import impl
from conformance.adapters.impl_numpy import Arrays, Shape
from conformance.adapters.tensors import cuda_device_name, to_array, to_tensor


class Tensors(Arrays):
    device: str = "cpu"
    libraries: tuple[str, ...] = (*Arrays.libraries, "torch")

    def load(self, array: np.ndarray) -> torch.Tensor:
        return to_tensor(array, self.device)

    def read(self, result: Any) -> np.ndarray:
        if result.device.type != self.device:
            raise TypeError(f"the result is on {result.device}, not on {self.device}")
        return to_array(result)


class CpuTensors(Tensors):
    def sharded(self, operator: str, shape: Shape, shards: int, **keywords: Any) -> np.ndarray:
        from torch.distributed import tensor as dtensor
        from torch.testing._internal.distributed.fake_pg import FakeStore

        # A fill sends no message, so one process can play each rank in turn.
        parts = []
        for rank in range(shards):
            torch.distributed.init_process_group("fake", rank=rank, world_size=shards, store=FakeStore())
            try:
                mesh = dtensor.init_device_mesh("cpu", (shards,))
                target = dtensor.distribute_tensor(
                    self.empty(shape, keywords["dtype"]), mesh, [dtensor.Shard(0)]
                )
                parts.append(self.fill(operator, target, **keywords).to_local())
            finally:
                torch.distributed.destroy_process_group()
        return self.read(torch.cat(parts))


class CudaTensors(Tensors):
    device = "cuda"
    libraries = (*Tensors.libraries, "triton")

    def __init__(self) -> None:
        self.card = cuda_device_name()
        # Without it, CUDA tensors would take the host-copy backend.
        import triton  # noqa: F401

    def accelerator(self) -> str:
        return self.card


class _Forced(Tensors):
    backend: Literal["cuda", "host_copy"]

    def __init__(self) -> None:
        # Left open, because the adapter has its process to itself.
        self.scope = contextlib.ExitStack()
        self.scope.enter_context(impl.backends.forced(self.backend))


class HostCopy(_Forced):
    backend = "host_copy"


class Interpreter(_Forced):
    backend = "cuda"
    libraries = CudaTensors.libraries
    small_only = True

    def __init__(self) -> None:
        os.environ["TRITON_INTERPRET"] = "1"
        import triton  # noqa: F401

        super().__init__()
