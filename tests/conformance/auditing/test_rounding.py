import ml_dtypes
import numpy as np
import pytest

import impl
from conformance import audit
from tests.conformance.auditing.saving import saved

BFLOAT16 = np.dtype(ml_dtypes.bfloat16)
RANDOM = np.random.default_rng(0)
# Every kind of float32, then ties, then what people more often try.
PATTERNS = RANDOM.integers(2**32, size=2**16, dtype=np.uint32)
SPECIAL = np.array([0, 0x80000000, 0x7F800000, 0xFF800000, 0x7FFFFFFF, 0x7F7FFFFF], np.uint32)
HARD = np.r_[SPECIAL, PATTERNS, PATTERNS[:999] & 0xFFFF0000 | 0x8000].view(np.float32)
NORMAL = RANDOM.standard_normal((256, 256), np.float32)


def add_and_mask(x, noise):
    return ((x.view(np.uint32) + np.asarray(noise, np.uint32)) >> 16).astype(np.uint16).view(BFLOAT16)


def noise(shape=NORMAL.shape, bits=16):
    return np.random.default_rng(1).integers(2**bits, size=shape) << (16 - bits)


def failed(result):
    return {finding.name: finding.level for finding in result.faults()}


@pytest.mark.parametrize("dtype", ["bfloat16", "float16"])
@pytest.mark.parametrize("rounding", ["nearest", "toward_zero", "stochastic"])
def test_a_correct_kernel_is_ok(dtype, rounding):
    seed = {"seed": 1} if rounding == "stochastic" else {}
    for x in (
        HARD,
        NORMAL,
        NORMAL.astype(np.float64) * 1.1e-5,
        np.full(4096, 1.001, np.float32),
        np.arange(9999),
    ):
        result = audit(impl.cast(x, dtype, rounding=rounding, **seed), "cast", input=x, rounding=rounding)
        assert result.ok, result
        assert result.law == rounding.replace("_", " ")


@pytest.mark.parametrize(
    ("addend", "law"),
    [
        (0, "toward zero"),
        (0x8000, "nearest with ties away from zero"),
        (0x7FFF, "nearest with ties toward zero"),
    ],
)
def test_a_wrong_rule_is_named(addend, law):
    x = HARD[np.abs(HARD.view(np.uint32) >> 23 & 0xFF) % 255 > 0]
    result = audit(add_and_mask(x, addend), "cast", input=x)
    assert (failed(result), result.law) == ({"rounding": "must"}, law)


def test_rounding_twice_and_flushing_are_faults_of_quality():
    x = np.array([1 + 2**-8 + 2**-30, 0.3, 1e-39])
    result = audit(np.r_[x[:2].astype(np.float32), 0].astype(BFLOAT16), "cast", input=x)
    assert (failed(result), result.law) == (
        {"rounding": "quality", "underflow": "quality"},
        "nearest through float32",
    )
    assert "at position 0 gives 1.0, not 1.0078125." in str(result)


def test_what_the_input_cannot_show_is_said():
    assert str(audit(np.ones(4, np.float16), "cast", input=[1.0001] * 4)).endswith(
        "holds none: negative value, NaN, tie, subnormal result, overflow."
    )


SLIGHT = np.full(2**17, 1 + 2**-18, np.float32)
COARSE = {"bias": "must", "law": "quality"}


@pytest.mark.parametrize(
    ("x", "y", "findings"),
    [
        (NORMAL, add_and_mask(NORMAL, noise()), {}),
        (HARD, add_and_mask(HARD, noise(HARD.shape)), {"not_finite": "must"}),
        (NORMAL, NORMAL.astype(BFLOAT16), COARSE),
        (NORMAL, add_and_mask(NORMAL, noise() >> 1), COARSE),
        (NORMAL, add_and_mask(NORMAL, noise(256)), {"noise": "must"}),
        (NORMAL, add_and_mask(NORMAL, noise((256, 1))), {"noise": "must"}),
        (SLIGHT, add_and_mask(SLIGHT, noise(SLIGHT.shape, bits=10)), {"law": "quality"}),
        (NORMAL, add_and_mask(NORMAL, noise() + np.eye(256, dtype=int) * 2**17), {"neighbours": "must"}),
    ],
    ids=["right", "nan", "nearest", "half the noise", "same rows", "same columns", "10 bits", "two steps"],
)
def test_faults_of_stochastic_rounding_are_found(x, y, findings):
    seen = failed(audit(y, "cast", input=x, rounding="stochastic"))
    # Noise that is used again also scatters the counts too far.
    assert seen.items() >= findings.items() if "noise" in findings else seen == findings


@pytest.mark.parametrize(
    ("inputs", "options"),
    [
        (saved(np.save, NORMAL), []),
        (saved(np.save, np.asfortranarray(NORMAL)), []),
        (NORMAL.tobytes(), []),
        (NORMAL.astype(np.float64).tobytes(), ["--input-dtype", "float64"]),
        (saved(np.savetxt, NORMAL, "%.9g"), []),
    ],
    ids=range(5),
)
def test_files_are_paired_value_by_value_however_they_are_stored(audit_file, tmp_path, inputs, options):
    (tmp_path / "x").write_bytes(inputs)
    outputs = saved(np.save, NORMAL.astype(BFLOAT16))
    assert audit_file("y.npy", outputs, "cast", "--input", "x", *options)[0] == 0
    assert audit_file("y.npy", outputs, "cast", "--input", "x", "--rounding", "stochastic", *options)[0] == 1


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_raw_output_that_no_reading_fits_is_a_fault_and_no_misuse(audit_file, tmp_path, wide):
    np.random.default_rng(0).standard_normal(1024).astype(wide).tofile(tmp_path / "x.bin")
    options = ["--dtype", "bfloat16", "--input", "x.bin", "--input-dtype", wide]
    status, output = audit_file("y.bin", bytes(2048), "cast", *options)
    assert (status, "are not next to their input" in output) == (1, True), output
