"""Faults that NumPy and torch are known to have come out as failures, each with a reproducer that works."""

import ast
import subprocess
import sys

import pytest

FAULTS = {
    "numpy": {
        "uniform.bounds[bfloat16,-0.0366..0.0366]": "outside [-0.0366, 0.0366]",
        "uniform.law[bfloat16,-0.0366..0.0366]": "nearest unclamped",
        "uniform.no_value[bfloat16]": "returned 1",
        "print.shortest[bfloat16]": "0.100098",
        "unique.equal_nan[bfloat16,True]": "not [nan, nan]",
    },
    "torch": {
        "uniform.ends[bfloat16,0..1]": "The value 0 is drawn",
        "uniform.law[bfloat16,0..1]": "top wrapped to the bottom",
        "uniform.bounds[bfloat16,-0.0366..0.0366]": "outside [-0.0366, 0.0366)",
        "uniform.no_value[bfloat16]": "returned 1",
        "randint.law[0..3x2^26]": "exact law",
        "seed.width[32]": "come again",
        "seed.size[normal]": "15 and 16",
        "seed.layout[uniform,transposed]": "other values",
        "seed.layout[normal,sliced]": "other values",
        "cast.once[bfloat16,float64]": "float64",
        "print.shortest[bfloat16]": "0.1001",
        "unique.axis_specials[bfloat16]": "not [1, nan, 1]",
    },
    "jax": {
        "uniform.resolution[bfloat16,0..1]": "128 distinct values",
    },
}
RIGHT = {
    "numpy": ["uniform.range[bfloat16,100..101]", "unique.equal_nan[float16,True]", "seed.width[32]"],
    "torch": ["uniform.range[bfloat16,0..1]", "unique.zeros[bfloat16]"],
    "jax": ["seed.zero[normal]", "unique.patterns[bfloat16,values]"],
}
DOCUMENTED_OR_REFUSED = {
    "numpy": [],
    "torch": ["init.orthogonal[bfloat16,2x2]", "seed.shards_differ[normal]"],
    "jax": ["init.orthogonal[bfloat16,2x2]", "unique.subnormals[bfloat16]"],
}


def imported(source):
    nodes = list(ast.walk(ast.parse(source)))
    names = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    names += [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize("backend", FAULTS)
def test_known_faults_fail_and_are_reproduced_by_the_framework_alone(run, backend):
    faults = FAULTS[backend]
    expected = dict.fromkeys(faults, "fail") | dict.fromkeys(RIGHT[backend], "pass")
    expected |= dict.fromkeys(DOCUMENTED_OR_REFUSED[backend], "unsupported")
    finished = run(backend, "--level", "quality", *(f"--select={id}" for id in expected))
    assert (finished.status, finished.outcomes) == (1, expected)
    failures = [result for result in finished.runs[0].results if result.failed]
    for result in failures:
        assert faults[result.id] in result.message
        assert result.reproducer.confirmed, result
        assert imported(result.reproducer.source) <= {backend, "numpy", "ml_dtypes"}
        assert result.plot or ".law" not in result.id

    reproducer = failures[-1].reproducer
    script = subprocess.run([sys.executable, "-I", "-c", reproducer.source], capture_output=True, text=True)
    assert script.stdout.strip() == reproducer.output
