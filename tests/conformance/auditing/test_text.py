import json

import numpy as np
import pytest

from conformance import audit
from tests.conformance.auditing.saving import RANGE, X, saved

WIDE = X.astype(np.float64)
OPTIONS = [*RANGE, "--dtype", "bfloat16"]
EXPECTED = f"{audit(X, 'uniform', low=-0.001, high=2)}\n"


def text(x=WIDE, fmt="%.9g", **keywords):
    return saved(np.savetxt, x, fmt, **keywords).decode()


COLUMN, TABLE = text(WIDE.ravel()), text(delimiter=",")
SAME = {
    "savetxt": text(fmt="%.18e", header="seed 1"),
    "column": COLUMN,
    "windows": "\ufeff" + TABLE.replace("\n", "\r\n\r\n"),
    "one row": text(WIDE.reshape(1, -1), "%.18e", delimiter=", ").strip(),
    "printf": text(WIDE.ravel(), "%g,"),
    "tabs": text(fmt="%.4g", delimiter="\t"),
    "semicolons": text(fmt='"%.9E"', delimiter=";"),
    "json": json.dumps(WIDE.tolist(), indent=1),
}


@pytest.mark.parametrize("name", SAME)
def test_text_as_people_save_it_reads_as_the_array(audit_file, name):
    assert audit_file("x.out", SAME[name], *OPTIONS) == (0, EXPECTED)


@pytest.mark.parametrize(
    "contents", [f"My draws\n\nvalue\n{COLUMN}", ",".join(map(str, range(256))) + f"\n{TABLE}"], ids=range(2)
)
def test_a_header_is_left_out_with_a_remark(audit_file, contents):
    remark = "x.csv starts with a header, which is not audited.\n"
    assert audit_file("x.csv", contents, *OPTIONS) == (0, EXPECTED + remark)


def test_nans_and_infinities_are_samples_too(audit_file):
    status, output = audit_file("x.txt", f"nan\n-inf\nNaN\n{COLUMN}", *OPTIONS)
    assert (status, "3 of 16,387 values are NaN or infinite" in output) == (1, True)


def test_a_fault_that_too_few_digits_can_explain_says_so(audit_file):
    status, output = audit_file("x.txt", text(fmt="%.2f"), *OPTIONS)
    assert (status, "too few digits" in output) == (1, True)
    assert "too few digits" not in audit_file("x.txt", COLUMN, "normal", "--dtype", "bfloat16")[1]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("0.5\n0.123456789\n", "line 2: '0.123456789' is no bfloat16 value"),
        ("0.5\n" * 100_000 + "0.25\n...\n", "line 100,002: '...' is not a decimal number"),
        ("0x3f80\n0x3f00\n", "line 1: '0x3f80' is not a decimal number"),
        ("NA\n0.5\n0.25\n", "line 1: 'NA' is not"),
        ("value\nnan(ind)\n0.5\n0.25\n", "line 2: 'nan(ind)' is not"),
        ("0.5\n1_0\n", "line 2: '1_0' is not"),
        ("0.5\n" + "1" * 10**6, "is not a decimal number"),
        ("0.5\n#NUM!\n", "line 2: '#NUM!' is not"),
        ("0.5\n1.#INF\n", "line 2: '1.#INF' is not"),
        ("0,5\n0,25\n", "is 0,5 one number or two?"),
        ("0,5;0,25\n", "one number or two?"),
        ("0.5,0.25\n,0.25\n", "line 2: a value is missing"),
        ("0.5,0.25\n0.5,\n", "line 2: a value is missing"),
        ("0.5,0.25\n,\n", "line 2: a value is missing"),
        ('0.5\n""\n', "line 2: a value is missing"),
        (",value\n0,0.5\n1,0.25\n2,0.75\n", "numbers its rows"),
        ("# nothing\n", "holds no number"),
        ("0.5\n0.25\n".encode("utf-16"), "is UTF-16 text"),
        ("größe\n0.5\n".encode("latin-1"), "is not UTF-8"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_text_that_would_be_misread_is_refused(audit_file, contents, words):
    status, output = audit_file("x.csv", contents, *OPTIONS)
    assert (status, words in output) == (2, True), output


@pytest.mark.parametrize(("dtype", "enough"), [("float32", "%.9g"), ("float64", "%.17g")])
def test_wide_text_with_too_few_digits_says_so_too(audit_file, tmp_path, dtype, enough):
    x = np.random.default_rng(0).random(4096).astype(dtype)
    remark = f"x.txt has too few digits to tell all {dtype} values apart: print with {enough}."
    assert remark in audit_file("x.txt", text(x, "%.1f"), "--dtype", dtype)[1]
    assert "too few digits" not in audit_file("x.txt", text(x, enough), "normal", "--dtype", dtype)[1]

    rounded, cast = x.astype(np.float16).tobytes(), ["cast", "--dtype", "float16", "--input", "x.txt"]
    assert audit_file("y.bin", rounded, *cast, "--input-dtype", dtype)[0] == 0
    (tmp_path / "x.txt").write_text(text(x, "%f"))
    assert remark in audit_file("y.bin", rounded, *cast, "--input-dtype", dtype)[1]


def test_text_needs_its_dtype(audit_file):
    assert "give --dtype" in audit_file("x.txt", COLUMN)[1]
