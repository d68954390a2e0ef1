"""Block formats: a few bits for each element, and a scale that its neighbours share."""

from __future__ import annotations

import dataclasses
import math

from impl.arrays import allocation, sharding
from impl.arrays.convert import as_array, reinterpret
from impl.arrays.kinds import has_derivative, is_dtensor, is_tensor
from impl.arrays.view import View, describe, readable
from impl.arrays.widening import as_numbers
from impl.backends.selection import backend_for
from impl.core import arguments, dtypes
from impl.core.formats import BLOCK_FORMATS, FLOAT32, BlockFormat
from impl.core.layout import START, StreamIndexing
from impl.core.torch_compat import disable_dynamo, in_fake_mode
from impl.core.types import (
    Array,
    ArrayLike,
    BlockFormatName,
    DTypeLike,
    Rounding,
    ScaleRounding,
    Sizes,
    Stream,
)
from impl.maps import Program
from impl.maps.blocks import SCALE_ROUNDINGS, dequantizing_program, peak_program, quantizing_program
from impl.maps.rounding import MODES, NEAREST, STOCHASTIC
from impl.ops.convert import to_torch
from impl.ops.target import NO_STREAM, STREAM_LENGTH
from impl.rng.seeding import AnyGenerator, Operator, take_stream

# Between these, the factor on NVFP4's elements is a normal float32, which flush-to-zero cannot touch.
_LEAST_POWER, _GREATEST_POWER = -120, 117


@dataclasses.dataclass(frozen=True, eq=False)
class BlockScaled:
    """Values in a block format, as `quantize` gives them, or as they were stored.

    Args:
        format: The block format's name.
        elements: uint8 patterns. Four-bit elements are packed in pairs, the first in the low half.
        scales: uint8 patterns, one for each block along the last axis.
        tensor_scale: NVFP4's factor on all scales, a float32 value. None for MX.

    >>> impl.BlockScaled("mxfp4", np.full(16, 0x21, np.uint8), np.uint8([128])).dequantize()[:2].tolist()
    [1.0, 2.0]
    """

    format: BlockFormatName
    elements: Array
    scales: Array
    tensor_scale: float | None = None

    def __post_init__(self) -> None:
        blocks, elements, scales = _format(self.format), self.elements, self.scales
        for name, part in (("elements", elements), ("scales", scales)):
            dtypes.checked(getattr(part, "dtype", type(part)), ("uint8",), f"the dtype of {name}")
        if not scales.ndim or elements.shape != _resized(scales.shape, blocks.size, blocks.per_byte):
            raise ValueError(
                f"{self.format} has {blocks.size // blocks.per_byte} bytes of elements to a scale, along the "
                f"last axis; got shapes {tuple(elements.shape)} and {tuple(scales.shape)}"
            )
        is_alike = is_tensor(elements) == is_tensor(scales) and elements.device == scales.device
        if not (
            sharding.is_sharded_alike(elements, scales)
            if is_dtensor(elements) or is_dtensor(scales)
            else is_alike
        ):
            raise ValueError("elements and scales must have the same library, device and sharding")
        if blocks.scale and self.tensor_scale is None:
            raise ValueError(f"{self.format} needs a tensor_scale")
        object.__setattr__(self, "tensor_scale", _checked_tensor_scale(self.tensor_scale, blocks))

    @property
    def shape(self) -> Sizes:
        """That of the values."""
        return _resized(self.scales.shape, BLOCK_FORMATS[self.format].size, 1)

    def dequantize(self, dtype: DTypeLike = "bfloat16") -> Array:
        """Each element times its scales, rounded once, in the library and on the device of the elements.

        Args:
            dtype: bfloat16, float16, float32 or float64. A torch dtype gives a tensor.

        >>> impl.quantize(np.full(32, 0.3), "mxfp8_e4m3").dequantize("float32")[0].item()
        0.3125
        """
        return dequantize(self.elements, self.scales, BLOCK_FORMATS[self.format], self.tensor_scale, dtype)


@disable_dynamo
def quantize(
    x: ArrayLike,
    format: BlockFormatName,
    *,
    scale_rounding: ScaleRounding = "floor",
    rounding: Rounding = "nearest",
    tensor_scale: float | None = None,
    seed: int | None = None,
    generator: AnyGenerator | None = None,
    offset: int = 0,
) -> BlockScaled:
    """`x` in an MX format or in NVFP4, in blocks along its last axis.

    Elements saturate. A block with a NaN or an infinity gets a NaN scale and zero elements.

    Args:
        x: An array, tensor or DTensor of bfloat16, float16, float32 or float64, without a derivative. Its
            last axis, and that of each shard, must hold whole blocks: of 32 for MX, and of 16 for NVFP4.
        format: "mxfp8_e4m3", "mxfp8_e5m2", "mxfp6_e2m3", "mxfp6_e3m2", "mxfp4" or "nvfp4".
        scale_rounding: How MX picks a power of two for a block's largest magnitude: "floor" (the OCP's
            rule), "ceil", "rceil" (the least at which nothing saturates) or "even".
        rounding: Of the elements, as in `cast`.
        tensor_scale: NVFP4's factor on all scales. By default it is the largest finite magnitude of all of
            `x` over 448 * 6, and then every rank of a DTensor must make the call.
        seed: For stochastic rounding, an integer below 2**64 that fixes the noise.
        generator: Or else an `impl.Generator` or a `torch.Generator`.
        offset: The flat index of the first element in a larger call, a multiple of the block's length.

    >>> packed = impl.quantize(torch.linspace(0, 12, 32), "mxfp4")
    >>> packed.scales.tolist(), impl.unique(packed.dequantize()).tolist()
    ([128], [0.0, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0, 12.0])
    """
    blocks = _format(format)
    is_random = arguments.one_of("rounding", rounding, MODES) == STOCHASTIC
    if not is_random and (seed is not None or generator is not None):
        raise ValueError(f"seed and generator need rounding='stochastic'; got rounding={rounding!r}")
    if arguments.one_of("scale_rounding", scale_rounding, SCALE_ROUNDINGS) != "floor" and blocks.scale:
        raise ValueError(f"scale_rounding is for the MX formats; {format} takes the nearest scale")
    if has_derivative(x) or has_derivative(tensor_scale):
        raise ValueError(
            "x or tensor_scale requires grad or has a tangent, and no derivative flows through quantize: "
            "pass x.detach(). To train through it, use x + (quantized.dequantize(x.dtype) - x).detach()"
        )
    tensor_scale, values = _checked_tensor_scale(tensor_scale, blocks), as_numbers(x, None, NEAREST)
    dtypes.checked(values.dtype, dtypes.WIDE_FLOATS, "the dtype of x")
    if not values.ndim or values.shape[-1] % blocks.size:
        raise ValueError(
            f"the last axis of x must be a multiple of {blocks.size} long for {format}; "
            f"got shape {tuple(values.shape)}"
        )
    first = arguments.integer("offset", offset, 0, STREAM_LENGTH - math.prod(values.shape))
    if first % blocks.size:
        raise ValueError(f"offset must be a multiple of {blocks.size} for {format}; got {first}")

    source, indexing = _held(values, blocks.size, "x")
    elements, scales = (_empty(source, 1, rate, "uint8") for rate in (blocks.per_byte, blocks.size))
    if blocks.scale and tensor_scale is None:
        peak = _peak(readable(source.array), blocks.size, elements.array)
        peak = sharding.maximum_over_shards(peak, values) if is_dtensor(values) else peak
        tensor_scale = _float32(
            max(FLOAT32.value(peak) / (blocks.scale.largest * blocks.element.largest), 2.0**_LEAST_POWER)
        )
    stream = take_stream(Operator.STOCHASTIC_ROUNDING, seed, generator, values) if is_random else NO_STREAM
    program = quantizing_program(source.dtype, blocks, rounding, scale_rounding, tensor_scale)
    _fill(program, [elements, scales], [source], stream, indexing._replace(first=indexing.first + first))
    parts = _whole(elements, values, 1, blocks.per_byte), _whole(scales, values, 1, blocks.size)
    return BlockScaled(format, *parts, tensor_scale)


@disable_dynamo
def dequantize(
    elements: Array, scales: Array, blocks: BlockFormat, tensor_scale: float | None, dtype: DTypeLike
) -> Array:
    name = dtypes.checked(dtype, dtypes.WIDE_FLOATS)
    codes, _ = _held(as_array(elements), blocks.size // blocks.per_byte, "elements")
    factors, _ = _held(as_array(scales), 1, "scales")
    out = _empty(codes, blocks.per_byte, 1, name)
    inputs = [view if view.strides is None else _contiguous(view) for view in (codes, factors)]
    _fill(dequantizing_program(blocks, name, tensor_scale), [out], inputs)
    result = _whole(out, elements, blocks.per_byte, 1)
    return to_torch(result) if dtypes.is_torch_dtype(dtype) else result


def _format(name: str) -> BlockFormat:
    return BLOCK_FORMATS[arguments.one_of("format", name, tuple(BLOCK_FORMATS))]


def _checked_tensor_scale(value: float | None, blocks: BlockFormat) -> float | None:
    if value is None:
        return None
    if not blocks.scale:
        raise ValueError(f"tensor_scale is for nvfp4; {blocks.name} has none")
    if not 2.0**_LEAST_POWER <= (number := arguments.real("tensor_scale", value)) <= 2.0**_GREATEST_POWER:
        raise ValueError(
            f"tensor_scale must be between 2**{_LEAST_POWER} and 2**{_GREATEST_POWER}; got {value!r}"
        )
    return _float32(number)


def _float32(x: float) -> float:
    return FLOAT32.value(FLOAT32.ordinal(x))


def _resized(shape: Sizes, times: int, over: int) -> Sizes:
    return (*shape[:-1], shape[-1] * times // over)


def _held(x: Array, unit: int, argument: str) -> tuple[View, StreamIndexing]:
    """The part of `x` that this process holds, which must be whole units of the last axis."""
    indexing = START
    if is_dtensor(x):
        # Every rank checks every shard, so that none goes on to wait for the others.
        if any(length % unit for length in sharding.shard_lengths(x, x.ndim - 1)):
            raise ValueError(
                f"each shard of {argument} must hold whole blocks, {unit} long; "
                f"got placements {x.placements} of shape {tuple(x.shape)}"
            )
        local, box = sharding.local_box(x)
        x, indexing = local, sharding.indexing_of(box, x.shape)
    view = describe(x, argument)
    if view.location != "nowhere" and is_tensor(x) and in_fake_mode():
        raise ValueError(f"{argument} is a real tensor inside FakeTensorMode: read it outside the mode")
    return view, indexing


def _empty(like: View, times: int, over: int, dtype: str) -> View:
    return describe(allocation.empty_like(like.array, _resized(like.shape, times, over), dtype))


def _contiguous(view: View) -> View:
    return describe(view.array.contiguous() if is_tensor(view.array) else view.array.copy())


def _whole(part: View, like: Array, times: int, over: int) -> Array:
    if not is_dtensor(like):
        return part.array
    return sharding.from_shard(part.tensor, like, _resized(like.shape, times, over))


def _fill(
    program: Program,
    outputs: list[View],
    inputs: list[View],
    stream: Stream = NO_STREAM,
    indexing: StreamIndexing = START,
) -> None:
    if inputs[0].size and inputs[0].location != "nowhere":
        # An input that only torch can read decides, since the outputs are always plain.
        backend_for(min(inputs, key=lambda view: view.address)).fill(
            program, stream, indexing, outputs, inputs
        )


def _peak(source: View, size: int, scratch: Array) -> int:
    """The float32 pattern of the largest finite magnitude. Each block's passes through `scratch`."""
    if not source.size:
        return 0
    peaks = reinterpret(scratch.reshape(-1), "int32")[: source.size // size]
    _fill(
        peak_program(source.dtype, size), [describe(peaks.reshape(_resized(source.shape, 1, size)))], [source]
    )
    return int(peaks.max())
