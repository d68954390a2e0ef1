"""Time and memory of `deferred` on large Llamas: `python -m benchmarks.large_models`.

Each figure is taken in a process of its own, after a tiny model has warmed up the same code.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from transformers import AutoModelForCausalLM, LlamaConfig

import impl
from benchmarks import memory

_FIELDS = "vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads"
_SIZES = {
    "tiny": (4096, 512, 512, 1, 8),
    "1B": (128256, 2048, 8192, 16, 32),
    "70B": (128256, 8192, 28672, 80, 64),
}
_RANKS = 2


def llama(size: str, dtype: torch.dtype = torch.bfloat16) -> Any:
    fields: dict[str, Any] = dict(zip(_FIELDS, _SIZES[size], strict=True))
    config = LlamaConfig(**fields, num_key_value_heads=8, tie_word_embeddings=size != "70B")
    return AutoModelForCausalLM.from_config(config, dtype=dtype).bfloat16()


def recorded(size: str, dtype: torch.dtype = torch.bfloat16) -> Any:
    with impl.init.deferred():
        return llama(size, dtype)


def initialized(size: str) -> Any:
    return impl.init.initialize(recorded(size), seed=0, device="cpu")


def measured(build: Callable[[str], Any], size: str) -> tuple[float, int]:
    """Seconds, and the rise of the peak in bytes."""

    def timed() -> tuple[float, Any]:
        start, model = time.perf_counter(), build(size)
        return time.perf_counter() - start, model

    build("tiny")
    rise, (seconds, _) = memory.rise(timed)
    return seconds, rise


def beyond_the_shards(rank: int, store: str, dtype: torch.dtype) -> int:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", f"file://{store}", rank=rank, world_size=_RANKS)
    mesh = init_device_mesh("cpu", (_RANKS,))

    def sharded(size: str) -> Any:
        model = recorded(size, dtype)
        for module in [*model.model.layers, model]:
            fully_shard(module, mesh=mesh)
        return impl.init.initialize(model, seed=0, device="cpu")

    sharded("tiny")
    rise, model = memory.rise(lambda: sharded("1B"))
    distributed.destroy_process_group()
    return rise - sum(parameter.to_local().nbytes for parameter in model.parameters())


def apart(function: Callable[..., Any], *calls: tuple[object, ...]) -> list[Any]:
    with multiprocessing.get_context("fork").Pool(len(calls)) as pool:
        return pool.starmap(function, calls, chunksize=1)


def main() -> bool:
    """Whether every line holds."""
    [(theirs, _)], [(ours, _)] = apart(measured, (llama, "1B")), apart(measured, (initialized, "1B"))
    print(
        f"1B, built and initialised: {ours:.2f} s, against {theirs:.1f} s: {theirs / ours:.1f}x (must be 8x)"
    )
    [(seconds, rise)] = apart(measured, (recorded, "70B"))
    print(f"70B, recorded: {seconds:.2f} s and {rise / 1e6:.0f} MB (at most 2 s and 50 MB)")
    holds = theirs >= 8 * ours and seconds <= 2 and rise <= 50e6
    for dtype in (torch.bfloat16, torch.float32):
        with tempfile.TemporaryDirectory() as folder:
            extra = max(
                apart(beyond_the_shards, *[(rank, f"{folder}/store", dtype) for rank in range(_RANKS)])
            )
        print(f"1B, built in {dtype}, beyond a rank's bfloat16 shards: {extra / 1e6:.0f} MB (at most 32 MB)")
        holds &= extra <= 32e6
    return holds


if __name__ == "__main__":
    sys.exit(not main())
