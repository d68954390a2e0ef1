"""Making one box of a value and nothing else, where each of its elements is made on its own.

Each storage on the way gets a frame: the layout of those of its elements that lead to the value's, one for
one. A box of the value is then the same box of every frame.
"""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

from impl.arrays.sharding import Box, indexing_of, slices_of
from impl.core.layout import START, StreamIndexing, pieces, row_major
from impl.init.models.layouts import Layout, Slicing
from impl.init.models.recording import whole
from impl.init.models.recording.graph import Locality, Step, Storage, Value, last_uses
from impl.init.models.recording.live import Plan
from impl.init.models.recording.streams import Streams
from impl.init.models.regions import Region
from impl.init.models.torch_private import make_wrapper, no_torch_function

_ELEMENTS_AT_ONCE = 1 << 19


class _Part(Tensor):
    """To `impl` it is a whole tensor, of which this process holds some elements."""

    local: Tensor
    stream_indexing: StreamIndexing

    __torch_function__ = no_torch_function

    def __new__(cls, shape: tuple[int, ...], local: Tensor, indexing: StreamIndexing) -> _Part:
        part = make_wrapper(cls, shape, dtype=local.dtype, device=local.device)
        part.local, part.stream_indexing = local, indexing
        return part

    def local_part(self) -> tuple[Tensor, Box]:
        return self.local, ()  # It may be no box of that tensor, so it brings its own indexing.

    @classmethod
    def __torch_dispatch__(cls, *call: object, **keywords: object) -> object:
        return NotImplemented


class _LocalStep(NamedTuple):
    step: Step
    slicing: Slicing | None
    """How it writes part of its frame. None if it writes all of that, under another shape or with more."""
    operands: list[Value]
    """Arguments without a frame, such as a row of scales. They are made whole."""


class Piecewise(NamedTuple):
    value: Value
    frames: dict[Storage, Layout]
    steps: list[_LocalStep]

    @staticmethod
    def of(value: Value, plan: Plan) -> Piecewise | None:
        """None if the value must be made whole."""
        if value.layout.repeats_elements() or value.is_conjugate or value.is_negative:
            return None
        frames, steps = {value.storage: value.layout}, []
        for step in reversed(plan.steps):
            if any(w.storage in frames and w.region.meets(Region.of(frames[w.storage])) for w in step.writes):
                if (local := _localised(step, frames)) is None:
                    return None
                steps.append(local)
        return Piecewise(value, frames, steps[::-1])

    def write(self, out: Tensor, box: Box, streams: Streams) -> None:
        operands = {x: whole.make(x, streams).to(out.device) for local in self.steps for x in local.operands}
        finished = last_uses(local.step for local in self.steps)
        needs_temporaries = len(self.frames) > 1
        for cut, _ in pieces(out.shape, START, _ELEMENTS_AT_ONCE if needs_temporaries else out.numel()):
            own_box = tuple(run[part] for run, part in zip(box, cut, strict=True)) if cut else box
            piece = _Piece(self, out[cut], own_box, operands)
            for local in self.steps:
                piece.run(local, streams)
                for storage in finished.get(local.step, ()):
                    piece.forget(storage)


def _localised(step: Step, frames: dict[Storage, Layout]) -> _LocalStep | None:
    """It also gives frames to the arguments that line up with what the step writes."""
    arguments = step.arguments()
    if step.locality is Locality.ANYTHING or any(x.is_conjugate or x.is_negative for x in arguments):
        return None
    [written] = step.writes
    layout, frame = written.layout, frames[written.storage]
    if layout.dtype != frame.dtype:
        return None
    slicing = Slicing.of(layout, frame)
    covers = written.region.covers(Region.of(frame))
    if slicing is None and not (covers and frame.shape and layout.is_contiguous()):
        return None
    operands = []
    for argument in arguments:
        own = argument.layout
        if argument is written:
            continue
        if covers and (own.shape, own.strides) == (layout.shape, layout.strides):
            lined_up = frame._replace(offset=frame.offset - layout.offset + own.offset, dtype=own.dtype)
            if frames.setdefault(argument.storage, lined_up) != lined_up:
                return None
        elif slicing is None and own.shape:
            return None
        else:
            operands.append(argument)
    return _LocalStep(step, slicing, operands)


class _Piece:
    """One box of every frame."""

    def __init__(self, recipe: Piecewise, out: Tensor, box: Box, operands: dict[Value, Tensor]) -> None:
        self._frames, self._out, self._box, self._operands = recipe.frames, out, box, operands
        self._own_storage = recipe.value.storage
        self._temporaries: dict[Storage, Tensor] = {}

    def run(self, local: _LocalStep, streams: Streams) -> None:
        step, slicing, operands = local
        [written] = step.writes
        if slicing is None:
            box = None
        elif part := slicing.part(self._memory(written.storage), self._box):
            box = part[1]
        else:
            return

        def tensor_of(value: Value) -> Tensor:
            if value in operands:
                operand = self._operands[value]
                return (
                    operand.expand(written.layout.shape)[slices_of(box)] if box and operand.ndim else operand
                )
            memory = self._memory(value.storage)
            if slicing is not None and (part := slicing.part(memory, self._box)):
                memory = part[0]
            if step.locality is Locality.POSITION:
                return _Part(value.layout.shape, memory, self._indexing(value, box))
            return memory

        whole.run(step, tensor_of, streams, [])

    def forget(self, storage: Storage) -> None:
        self._temporaries.pop(storage, None)

    def _memory(self, storage: Storage) -> Tensor:
        if storage is self._own_storage:
            return self._out
        if storage not in self._temporaries:
            self._temporaries[storage] = self._out.new_empty(
                self._out.shape, dtype=self._frames[storage].dtype
            )
        return self._temporaries[storage]

    def _indexing(self, filled: Value, box: Box | None) -> StreamIndexing:
        if box is not None:
            return indexing_of(box, filled.layout.shape)
        # The fill is contiguous, so an element's place in the stream is its place in the storage.
        frame = self._frames[filled.storage]
        corner = sum(run.start * stride for run, stride in zip(self._box, frame.strides, strict=True))
        is_one_run = frame.strides == row_major(self._out.shape)
        return StreamIndexing(
            frame.offset - filled.layout.offset + corner, None if is_one_run else frame.strides
        )
