"""What the replay needs to know of ATen operators."""

import functools
from typing import Any

import torch
from torch import Tensor

from impl.init.models.operators import Call, aten, instances_in, traits_of
from impl.init.models.recording.graph import Locality
from impl.rng.generator import Generator

# Others, such as `pow` and `sigmoid`, may round differently in a vector and in the tail of a loop. The
# bits of a shard would then depend on where it ends.
_SAME_BITS_ANYWHERE = """
    abs add ceil clamp clamp_max clamp_min copy cos div eq erf erfinv exp expm1 fill floor ge gt le log log1p
    lt masked_fill maximum minimum mul ne neg reciprocal round rsub sign sin sqrt sub tanh trunc where zero
""".split()  # noqa: SIM905


def locality_of(call: Call) -> Locality:
    is_plain = not call.kwargs and call.named().get("alpha", 1) == 1
    is_real = not any(tensor.is_complex() for tensor in call.tensors())
    is_listed = call.traits.name.removesuffix("_") in _SAME_BITS_ANYWHERE
    return Locality.SAME_ELEMENT if is_plain and is_real and is_listed else Locality.ANYTHING


def touches_no_elements(call: Call) -> bool:
    return call.traits.is_view or torch.Tag.inplace_view in call.operator.tags or call.traits.name == "set_"


def as_a_write(call: Call, result: Tensor) -> Call | None:
    """A copy or a constant as a write to its result, which needs no temporary when it is replayed."""
    if call.traits.name in ("clone", "_to_copy"):
        return Call(aten.copy_.default, (result, call.args[0]), {})
    kind = call.traits.name.removeprefix("new_").removesuffix("_like")
    constant = call.named()["fill_value"] if kind == "full" else {"zeros": 0, "ones": 1}.get(kind)
    return None if constant is None else Call(aten.fill_.Scalar, (result, constant), {})


def targets_of(call: Call) -> list[Tensor]:
    """With the running statistics of a batch norm, whose schema does not say that it writes them."""
    named = call.named()
    if call.traits.name == "native_batch_norm" and named["training"]:
        return instances_in([named["running_mean"], named["running_var"]], Tensor)
    return call.written()


def inputs_of(call: Call) -> list[Tensor]:
    """The tensors whose elements it reads. An elementwise write needs only what is needed of its target."""
    traits = call.traits
    ignored = traits.written if traits.overwrites or traits.elementwise else ()
    if traits.name.endswith("_like") or traits.name.startswith("new_"):
        ignored += ("self",)
    return instances_in([value for name, value in call.named().items() if name not in ignored], Tensor)


def with_any_generator(call: Call, device: torch.device) -> Call | None:
    """A random operator's call, ready to take `generator=` of either kind. None if it takes none."""
    packet = call.operator.overloadpacket
    if not any("generator" in traits_of(getattr(packet, name)).parameters for name in packet.overloads()):
        return None
    return Call(functools.partial(_draw, packet, device), (), call.named() | {"generator": None})


def _draw(
    packet: Any, device: torch.device, /, generator: Generator | torch.Generator, **named: object
) -> Any:
    if isinstance(generator, Generator):
        state = generator.get_state()
        seed = generator.child(state["calls"]).get_state()["key"]
        generator = torch.Generator(device).manual_seed(seed)
    return packet(**named, generator=generator)
