"""Where a tensor lies in its storage, and where a view lies in a tensor."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from impl.arrays.sharding import Box
from impl.core.layout import memory_order, merged_axes, overlaps_itself, row_major
from impl.core.types import Sizes


class Layout(NamedTuple):
    """As in torch, `strides` and `offset` count elements."""

    shape: Sizes
    strides: Sizes
    offset: int
    dtype: torch.dtype

    @staticmethod
    def of(tensor: Tensor) -> "Layout":
        if tensor.layout is not torch.strided:
            return Layout(tensor.shape, row_major(tensor.shape), 0, tensor.dtype)
        return tuple.__new__(Layout, (tensor.shape, tensor.stride(), tensor.storage_offset(), tensor.dtype))

    def over(self, storage: torch.UntypedStorage) -> Tensor:
        blank = torch.empty(0, dtype=self.dtype, device=storage.device)
        return blank.set_(storage, self.offset, self.shape, self.strides)

    def numel(self) -> int:
        return math.prod(self.shape)

    def is_contiguous(self) -> bool:
        return all(stride == 1 for _, stride in merged_axes(self.shape, self.strides))

    def repeats_elements(self) -> bool:
        return bool(self.numel()) and overlaps_itself(self.shape, self.strides, 1)


class Slicing(NamedTuple):
    """A view that slices, selects and permutes the axes of a whole tensor."""

    ndim: int
    axes: list[tuple[int | None, range]]
    """For each axis of the whole: the view's axis that runs along it, if any, and the indices taken."""

    @staticmethod
    def of(view: Layout, whole: Layout) -> "Slicing | None":
        """None if the view cuts across the axes of the whole, or leaves it. Both must have elements."""
        shape, strides = whole.shape, whole.strides
        starts, rest = [0] * len(shape), view.offset - whole.offset
        for axis in memory_order(strides):
            if shape[axis] > 1:
                starts[axis], rest = divmod(rest, strides[axis])
        axes: list[tuple[int | None, range]] = [(None, range(start, start + 1)) for start in starts]
        for own_axis, (size, stride) in enumerate(zip(view.shape, view.strides, strict=True)):
            if size > 1:
                along = next((i for i, step in enumerate(strides) if step <= stride < step * shape[i]), None)
                if along is None or stride % strides[along] or axes[along][0] is not None:
                    return None
                step = stride // strides[along]
                axes[along] = own_axis, range(starts[along], starts[along] + size * step, step)
        inside = all(taken[0] >= 0 and taken[-1] < size for (_, taken), size in zip(axes, shape, strict=True))
        return Slicing(len(view.shape), axes) if inside and not rest else None

    def part(self, local: Tensor, held: Box) -> tuple[Tensor, Box] | None:
        """Given the box of the whole that `local` holds: the view's elements in it, and their box."""
        box, strides, offset = [range(1)] * self.ndim, [1] * self.ndim, local.storage_offset()
        for axis, (own_axis, taken) in enumerate(self.axes):
            before, through = (
                len(range(taken.start, end, taken.step)) for end in (held[axis].start, held[axis].stop)
            )
            if not (mine := range(len(taken))[before:through]):
                return None
            offset += (taken[before] - held[axis].start) * local.stride(axis)
            if own_axis is not None:
                box[own_axis], strides[own_axis] = mine, taken.step * local.stride(axis)
        return local.detach().as_strided(list(map(len, box)), strides, offset), tuple(box)
