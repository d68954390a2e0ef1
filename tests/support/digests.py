"""Digests of long outputs. A seed keeps its bits: entries may be added, and none may change."""

import hashlib
import json
from pathlib import Path

import numpy as np

import impl
from tests.support.formats import castable
from tests.support.laws import CASES, cases, narrow_cases

_FOLDER = Path(__file__).parents[1] / "fixtures"
_SIZE = 2**20 + 3
_STREAM = {"seed": 0xFEDCBA9876543210, "offset": 2**34 - 1001}


def pinned(name):
    return json.loads((_FOLDER / f"{name}.json").read_text())


def digest(x):
    return hashlib.sha256(np.ascontiguousarray(impl.to_numpy(x)).tobytes()).hexdigest()[:16]


def stream_digests(device=None):
    """Everything that a kernel makes, on `device` or in NumPy arrays."""
    in_kernels = [case for case in cases("float32") if isinstance(case.law(), impl.maps.Program)]
    found = {}
    for case in CASES + in_kernels:
        sampler = getattr(impl, case.sampler)
        found[str(case)] = digest(
            sampler(_SIZE, dtype=case.dtype, device=device, **case.parameters, **_STREAM)
        )
    found["bernoulli"] = digest(impl.bernoulli(_SIZE, p=0.001, device=device, **_STREAM))
    patterns = (np.arange(_SIZE, dtype=np.uint64) * 0x9E3779B9).astype(np.uint32).view(np.float32)
    values = patterns if device is None else impl.to_torch(patterns).to(device)
    for dtype in ("bfloat16", "float16"):
        found[f"stochastic-{dtype}"] = digest(impl.cast(values, dtype, "stochastic", **_STREAM))
        found[f"nearest-{dtype}"] = digest(impl.cast(values, dtype))
    return found


def narrow_digests(dtypes, laws=None, device=None):
    """The same for formats below 16 bits. `laws` names the cases to draw, if not all."""
    found, size = {}, 2**15 + 3
    patterns = (np.arange(size, dtype=np.uint64) * 0x9E3779B9).astype(np.uint32).view(np.float32)
    for dtype in dtypes:
        for case in (case for case in narrow_cases(dtype) if laws is None or case.name in laws):
            sampler = getattr(impl, case.sampler)
            found[str(case)] = digest(sampler(size, dtype=dtype, device=device, **case.parameters, **_STREAM))
        values = castable(patterns, dtype, None)
        values = values if device is None else impl.to_torch(values).to(device)
        found[f"stochastic-{dtype}"] = digest(impl.cast(values, dtype, "stochastic", **_STREAM))
        found[f"nearest-{dtype}"] = digest(impl.cast(values, dtype))
    return found


def block_inputs():
    """Patterns of both signs, whose magnitudes drift from the subnormals to the NaNs."""
    index = np.arange(2**14, dtype=np.uint64)
    noise = (index * 0x9E3779B9).astype(np.uint32)
    return ((index << 17).astype(np.uint32) >> 25 << 25 | noise & 0x81FFFFFF).view(np.float32)


def block_digests(formats, x=None):
    x, found = block_inputs() if x is None else x, {}
    for format in formats:
        for rounding, keywords in (("nearest", {}), ("stochastic", {"seed": 1, "offset": 2**34 - 1024})):
            if format == "nvfp4" and keywords:
                keywords = {**keywords, "tensor_scale": 2.0**-120}
            packed = impl.quantize(x, format, rounding=rounding, **keywords)
            parts = packed.elements, packed.scales, packed.dequantize("float32")
            found[f"{rounding}-{format}"] = [digest(part) for part in parts]
    return found
