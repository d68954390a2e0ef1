"""Which elements of a DTensor this rank holds."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

from impl.arrays.kinds import is_dtensor
from impl.core.layout import START, StreamIndexing, row_major
from impl.core.torch_compat import base_of
from impl.core.torch_import import import_torch
from impl.core.types import Sizes, Tensor

if TYPE_CHECKING:
    from torch.distributed.tensor import DTensor

Box: TypeAlias = tuple[range, ...]
"""The indices that a shard holds on each axis of the whole."""


def local_part(sharded: Tensor) -> tuple[Tensor, Box]:
    """As `local_box`, also for a view of a DTensor that `impl.init` follows."""
    return local_box(sharded) if is_dtensor(sharded) else sharded.local_part()  # type: ignore[attr-defined]


def is_sharded_alike(one: object, other: object) -> bool:
    if not (is_dtensor(one) and is_dtensor(other)):
        return False
    return (one.device_mesh, one.placements) == (other.device_mesh, other.placements)


def slices_of(box: Box) -> tuple[slice, ...]:
    return tuple(slice(span.start, span.stop) for span in box)


def local_tensor(dtensor: DTensor) -> Tensor:
    with import_torch().no_grad():
        return dtensor.to_local()


def local_box(dtensor: DTensor) -> tuple[Tensor, Box]:
    """This rank's tensor, and the indices that it holds on each axis of the whole."""
    placements, mesh = dtensor.placements, dtensor.device_mesh
    if any(placement.is_partial() for placement in placements):
        raise ValueError(
            f"a Partial DTensor holds terms of a sum, not elements; got placements {placements}: "
            "redistribute it to Shard or Replicate first"
        )
    local, base = local_tensor(dtensor), base_of(dtensor)
    if is_dtensor(base) and local.untyped_storage() is not local_tensor(base).untyped_storage():
        raise ValueError(
            f"this view of a DTensor with placements {base.placements} is a gathered copy, so a write "
            "would be lost: take the view inside impl.init.override() or impl.init.initialize()"
        )
    if (coordinate := mesh.get_coordinate()) is None:
        return local.new_empty((0,) * max(dtensor.ndim, 1)), (range(0),) * dtensor.ndim
    axes = _runs_at(dtensor, coordinate)
    box = tuple(range(runs[0].start, runs[-1].stop) if runs else range(0) for runs in axes)
    if any(len(span) != sum(map(len, runs)) for span, runs in zip(box, axes, strict=True)):
        raise ValueError(f"each shard must be one box of the whole tensor; got placements {placements}")
    sizes = tuple(map(len, box))
    if sizes != local.shape:
        if local.numel() or all(sizes):
            raise ValueError(
                f"placements {placements} of shape {tuple(dtensor.shape)} give this rank a shard of shape "
                f"{sizes}; got a local tensor of shape {tuple(local.shape)}"
            )
        local = local.new_empty(sizes)  # torch gives empty shards several shapes.
    return local, box


def shard_lengths(dtensor: DTensor, axis: int) -> set[int]:
    """Along one axis, on all ranks."""
    cuts = zip(dtensor.placements, dtensor.device_mesh.shape, strict=True)
    indices = (range(count if getattr(placement, "dim", None) == axis else 1) for placement, count in cuts)
    return {sum(map(len, _runs_at(dtensor, at)[axis])) for at in itertools.product(*indices)}


def from_shard(local: Tensor, like: DTensor, shape: Sizes) -> DTensor:
    """A contiguous DTensor that is placed as `like` is."""
    return type(like).from_local(
        local, like.device_mesh, like.placements, shape=import_torch().Size(shape), stride=row_major(shape)
    )


def maximum_over_shards(number: int, dtensor: DTensor) -> int:
    """Every rank of the mesh must call this."""
    torch, mesh = import_torch(), dtensor.device_mesh
    if mesh.get_coordinate() is None:
        return number
    cell = torch.tensor(number, device=mesh.device_type)
    for axis, placement in enumerate(dtensor.placements):
        if not placement.is_replicate():
            torch.distributed.all_reduce(cell, torch.distributed.ReduceOp.MAX, mesh.get_group(axis))
    return cell.item()


def indexing_of(box: Box, shape: Sizes) -> StreamIndexing:
    sizes, strides = tuple(map(len, box)), row_major(shape)
    if not all(sizes):
        return START
    first = sum(map(operator.mul, (span.start for span in box), strides))
    is_one_run = all(
        size == 1 or own == whole for size, own, whole in zip(sizes, row_major(sizes), strides, strict=True)
    )
    return StreamIndexing(first, None if is_one_run else strides)


def key_of_first_rank(key: int, dtensor: DTensor) -> int:
    """The key that the mesh's first rank has. Every rank of the mesh must call this."""
    torch, mesh = import_torch(), dtensor.device_mesh
    coordinate = mesh.get_coordinate()
    if coordinate is None or dtensor.is_meta:
        return key
    cell = torch.tensor(key - 2**63, device=mesh.device_type)
    for axis, size in enumerate(mesh.shape):
        if size > 1:
            first = int(mesh.mesh[(*coordinate[:axis], 0, *coordinate[axis + 1 :])])
            torch.distributed.broadcast(cell, first, mesh.get_group(axis))
    return cell.item() + 2**63


def _runs_at(dtensor: DTensor, coordinate: Sequence[int]) -> list[list[range]]:
    """On each axis, the indices that the rank at this place in the mesh holds."""
    axes = [[range(size)] for size in dtensor.shape]
    for placement, index, count in zip(
        dtensor.placements, coordinate, dtensor.device_mesh.shape, strict=True
    ):
        if not (placement.is_replicate() or placement.is_partial()):
            # FSDP over tensor parallelism shards each of the parts that a later mesh dimension will take.
            axis = placement.dim  # type: ignore[attr-defined]
            runs, splits = axes[axis], int(getattr(placement, "split_factor", 1))
            parts = (_chunk(_chunk(runs, split, splits), index, count) for split in range(splits))
            axes[axis] = [run for part in parts for run in part]
    return axes


def _chunk(runs: list[range], index: int, count: int) -> list[range]:
    """One of the parts that `torch.chunk` would cut from the runs, laid end to end."""
    length = -(-sum(map(len, runs)) // count)
    start, taken = index * length, []
    for run in runs:
        taken.append(run[max(start, 0) : max(start + length, 0)])
        start -= len(run)
    return [run for run in taken if run]
