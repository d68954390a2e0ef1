"""Which elements of a DTensor this rank holds."""

import operator
from typing import Any

from impl.interop import import_torch, is_dtensor
from impl.layout import START, Place, row_major


def local_part(dtensor: Any) -> tuple[Any, Place]:
    """This rank's tensor, and where its elements lie in the stream of the whole."""
    if not is_dtensor(dtensor):
        return dtensor.local_part()
    local, box = local_box(dtensor)
    return local, place_of(box, dtensor.shape)


def local_tensor(dtensor: Any) -> Any:
    with import_torch().no_grad():
        return dtensor.to_local()


def local_box(dtensor: Any) -> tuple[Any, tuple[range, ...]]:
    """This rank's tensor, and the indices that it holds on each axis of the whole."""
    placements, mesh = dtensor.placements, dtensor.device_mesh
    if any(placement.is_partial() for placement in placements):
        raise ValueError(
            f"a Partial DTensor holds terms of a sum, not elements; got placements {placements}: "
            "redistribute it to Shard or Replicate first"
        )
    local, base = local_tensor(dtensor), dtensor._base
    if is_dtensor(base) and local.untyped_storage() is not local_tensor(base).untyped_storage():
        raise ValueError(
            f"this view of a DTensor with placements {base.placements} is a gathered copy, so a write "
            "would be lost: take the view inside impl.init.override() or impl.init.initialize()"
        )
    if (coordinate := mesh.get_coordinate()) is None:
        return local.new_empty((0,) * max(dtensor.ndim, 1)), (range(0),) * dtensor.ndim
    axes = [[range(size)] for size in dtensor.shape]
    for placement, index, count in zip(placements, coordinate, mesh.shape, strict=True):
        if not placement.is_replicate():
            # FSDP over tensor parallelism shards each of the parts that a later mesh dimension will take.
            runs, splits = axes[placement.dim], int(getattr(placement, "split_factor", 1))
            parts = (_chunk(_chunk(runs, split, splits), index, count) for split in range(splits))
            axes[placement.dim] = [run for part in parts for run in part]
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


def place_of(box: tuple[range, ...], shape: tuple[int, ...]) -> Place:
    sizes, strides = tuple(map(len, box)), row_major(shape)
    if not all(sizes):
        return START
    first = sum(map(operator.mul, (span.start for span in box), strides))
    is_one_run = all(
        size == 1 or own == whole for size, own, whole in zip(sizes, row_major(sizes), strides, strict=True)
    )
    return Place(first, None if is_one_run else strides)


def key_of_first_rank(key: int, dtensor: Any) -> int:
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


def _chunk(runs: list[range], index: int, count: int) -> list[range]:
    """One of the parts that `torch.chunk` would cut from the runs, laid end to end."""
    length = -(-sum(map(len, runs)) // count)
    start, taken = index * length, []
    for run in runs:
        taken.append(run[max(start, 0) : max(start + length, 0)])
        start -= len(run)
    return [run for run in taken if run]
