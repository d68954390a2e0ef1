"""Adapters that need a compiler or an environment of their own, which `make scoreboard` builds."""

import subprocess
import sys

import pytest

from conformance import results
from tests.support.processes import ROOT

# A fault that each has, words of its sentence, and a check that it passes.
BACKENDS = {
    "torch-inductor": ("uniform.range[bfloat16,0..1]", "outside [0, 1)", "normal.law[bfloat16,0,1]"),
    "torch-stateless": ("uniform.law[bfloat16,0..1]", "grid of 256", "uniform.range[bfloat16,0..1]"),
    "mlx": ("uniform.range[bfloat16,100..101]", "from 100 to 101", "unique.basic[bfloat16,values]"),
    "onnxruntime": ("bernoulli.rate[bfloat16,0.001]", "The value 1 is", "cast.nearest[bfloat16,float32]"),
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_known_fault_fails_and_the_framework_alone_shows_it(backend, tmp_path):
    python = sys.executable if backend == "torch-inductor" else ROOT / ".envs" / backend / "bin/python"
    if backend != "torch-inductor" and not python.exists():
        pytest.skip(f"`make scoreboard-{backend}` builds its environment")
    fault, words, right = BACKENDS[backend]
    options = [f"--backend={backend}", f"--backend-python={python}", f"--json={tmp_path / 'run.json'}"]
    command = [sys.executable, "-m", "conformance", "run", *options, f"--select={fault}", f"--select={right}"]
    subprocess.run(command, cwd=ROOT, check=False)

    found = {result.id: result for result in results.read(tmp_path / "run.json").runs[0].results}
    assert {id: result.outcome for id, result in found.items()} == {fault: "fail", right: "pass"}
    assert words in found[fault].message
    reproducer = found[fault].reproducer
    assert "conformance" not in reproducer.source
    printed = subprocess.check_output([python, "-I", "-c", reproducer.source], cwd=tmp_path, text=True)
    assert (printed.strip(), reproducer.confirmed) == (reproducer.output, True)
