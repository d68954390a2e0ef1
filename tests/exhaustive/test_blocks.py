"""Every block format, source and mode against gfloat, and the bytes against torchao's."""

import json
import warnings

import gfloat
import numpy as np
import pytest
import torch
from gfloat import formats
from triton.backends.compiler import GPUTarget

import impl
from impl.backends.cuda import dispatch
from impl.core.formats import BLOCK_FORMATS
from impl.maps.blocks import SCALE_ROUNDINGS, dequantizing_program, peak_program, quantizing_program
from tests.backends.cuda.test_without_a_card import FORBIDDEN
from tests.support.blocks import ELEMENTS, MX, assert_follows_the_rules, hard_blocks, mx_exponents
from tests.support.digests import block_digests, pinned
from tests.support.formats import INFO, every_value, reference
from tests.support.processes import run_code
from tests.support.rounding import as_float64, assert_same_values

with warnings.catch_warnings(action="ignore"):
    from torchao.prototype.mx_formats import mx_tensor, nvfp4_tensor

WIDE = ("bfloat16", "float16", "float32", "float64")
TORCHAO_ELEMENTS = dict(
    zip(
        MX,
        (torch.float8_e4m3fn, torch.float8_e5m2, "fp6_e2m3", "fp6_e3m2", torch.float4_e2m1fn_x2),
        strict=True,
    )
)


@pytest.mark.parametrize("source", WIDE)
@pytest.mark.parametrize("format", ELEMENTS)
def test_the_rules(format, source):
    x = hard_blocks(source, 4000)
    if format == "nvfp4":
        settings = [{"tensor_scale": scale} for scale in (None, 2.0**-120, 1e-20, 0.3, 2.0**117)]
    else:
        settings = [{"scale_rounding": rule} for rule in SCALE_ROUNDINGS]
    modes = [{}, {"rounding": "stochastic", "seed": 1}, {"rounding": "toward_zero"}]
    for mode in modes if source == "float32" or format in ("mxfp4", "nvfp4") else modes[:1]:
        for setting in settings:
            assert_follows_the_rules(x, format, [source], **setting, **mode)


@pytest.mark.parametrize("format", MX)
def test_every_bfloat16_as_the_largest_of_a_block(format):
    x, values = np.zeros((2**16, 32), "bfloat16"), every_value("bfloat16")
    x[np.arange(2**16), np.arange(2**16) % 32] = values
    largest = abs(as_float64(values))
    for rule in SCALE_ROUNDINGS:
        with np.errstate(invalid="ignore"):
            wanted = np.where(
                np.isfinite(largest), mx_exponents(largest, INFO[ELEMENTS[format]], rule) + 127, 255
            )
        np.testing.assert_array_equal(impl.quantize(x, format, scale_rounding=rule).scales[:, 0], wanted)


@pytest.mark.parametrize("format", MX)
def test_gfloats_own_blocks(format):
    info = getattr(formats, f"format_info_{'mxfp4_e2m1' if format == 'mxfp4' else format}")
    x = impl.normal((200, 32), dtype="float64", seed=0) * 2.0 ** np.arange(-100, 100)[:, None]
    theirs = [gfloat.quantize_block(info, block, gfloat.compute_scale_amax) for block in x]
    assert_same_values(impl.quantize(x, format).dequantize("float64"), theirs)


@pytest.mark.parametrize("format", ELEMENTS)
def test_every_element_with_every_scale_is_dequantized_with_one_rounding(format):
    blocks, dtype = BLOCK_FORMATS[format], ELEMENTS[format]
    codes = np.tile(np.arange(256) % 2 ** INFO[dtype].k, (256, 1)).astype(np.uint8)
    scales = np.arange(256, dtype=np.uint8)[:, None].repeat(256 // blocks.size, 1)
    if format == "nvfp4":
        tensor_scale = float(np.float32(1 / 3))
        factors = as_float64(every_value("float8_e4m3fn")) * tensor_scale
    else:
        tensor_scale, factors = None, np.append(2.0 ** np.arange(-127, 128), np.nan)
    elements = codes[:, ::2] | codes[:, 1::2] << 4 if blocks.per_byte == 2 else codes
    packed, exact = (
        impl.BlockScaled(format, elements, scales, tensor_scale),
        as_float64(codes.view(dtype)) * factors[:, None],
    )
    for wide in WIDE:
        assert_same_values(packed.dequantize(wide), exact if wide == "float64" else reference(exact, wide))


def ordinary_values(dtype):
    spreads = 2.0 ** impl.uniform((2**13, 1), low=-20, high=20, dtype=torch.float32, seed=1)
    return (impl.normal((2**13, 32), dtype=torch.float32, seed=0) * spreads).to(getattr(torch, dtype))


@pytest.mark.parametrize("source", ["bfloat16", "float32"])
@pytest.mark.parametrize("rule", SCALE_ROUNDINGS)
@pytest.mark.parametrize("format", MX)
def test_torchaos_mx_bytes(format, rule, source):
    x = torch.cat([ordinary_values(source), impl.to_torch(hard_blocks(source, 4000))])
    ours = impl.quantize(x, format, scale_rounding=rule)
    mode = mx_tensor.ScaleCalculationMode[rule.upper()]
    scales, elements = (
        part.view(torch.uint8) for part in mx_tensor.to_mx(x, TORCHAO_ELEMENTS[format], 32, mode)
    )
    differs = (ours.scales != scales)[:, 0] | (ours.elements != elements).any(1)

    # docs/formats.md gives the reason for each of these.
    ratio = x.double().abs().amax(1) / INFO[ELEMENTS[format]].max
    is_just_past_a_power = (
        (rule == "rceil") & (ratio.frexp().mantissa > 0.5) & (ratio.frexp().mantissa < 0.50001)
    )
    explained = (ours.scales[:, 0] == 255) | ((scales[:, 0] == 0) & (ratio > 0)) | is_just_past_a_power
    print(f"\n{format} {rule} {source}: {int(differs.sum())} of {len(x)} blocks differ")
    assert not (differs & ~explained).any()
    assert not differs[: 2**13].any()


@pytest.mark.parametrize("source", ["bfloat16", "float32"])
def test_torchaos_nvfp4_bytes(source):
    hard = impl.to_torch(hard_blocks(source, 4000))[5:]
    for x in (ordinary_values(source), impl.normal((2**13, 32), dtype=getattr(torch, source), seed=0), hard):
        ours, tensor_scale = impl.quantize(x, "nvfp4"), nvfp4_tensor.per_tensor_amax_to_scale(x.abs().max())
        scales, elements = nvfp4_tensor.nvfp4_quantize(x, 16, tensor_scale)
        assert ours.tensor_scale == tensor_scale.item()
        assert ours.scales.equal(scales.view(torch.uint8))
        assert ours.elements.equal(elements.view(torch.uint8))


@pytest.mark.parametrize("architecture", [80, 90])
def test_the_kernels_compile_to_correctly_rounded_instructions(architecture):
    mx, nv = BLOCK_FORMATS["mxfp8_e4m3"], BLOCK_FORMATS["nvfp4"]
    for program, axes in [
        (quantizing_program("bfloat16", mx, "nearest", "floor", None), 1),
        (quantizing_program("float32", nv, "stochastic", "floor", 1.0), 2),
        (dequantizing_program(nv, "bfloat16", 1.0), 1),
        (peak_program("bfloat16", 16), 1),
    ]:
        compiled = dispatch.block_kernel(program.map, axes, axes == 1).compile(
            GPUTarget("cuda", architecture, 32)
        )
        assert compiled.asm["cubin"]
        assert not FORBIDDEN.search(compiled.asm["ptx"])


def test_arrays_keep_their_bytes():
    assert block_digests(ELEMENTS) == pinned("blocks")


@pytest.mark.parametrize(
    ("context", "environment"),
    [
        ("contextlib.nullcontext((torch.set_num_threads(1), torch.set_flush_denormal(True)))", {}),
        ("contextlib.nullcontext()", {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}),
        ("impl.backends.forced('host_copy')", {}),
        ("impl.backends.forced('cuda')", {"TRITON_INTERPRET": "1"}),
    ],
    ids=["flush-to-zero", "generic processor", "host copy", "interpreter"],
)
def test_tensors_have_the_same_bytes(context, environment):
    names = ["mxfp8_e5m2", "nvfp4"] if "NUMBA_CPU_NAME" in environment else list(ELEMENTS)
    code = f"""
        import contextlib, json, torch, impl
        from tests.support.digests import block_digests, block_inputs
        x = impl.to_torch(block_inputs())
        with {context}:
            print(json.dumps(block_digests({names}, x)))
    """
    found = json.loads(run_code(code, **environment))
    assert found == {name: each for name, each in pinned("blocks").items() if name.endswith(tuple(names))}
