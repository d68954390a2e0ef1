import dataclasses
import os
import re
import shlex
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import conformance
from conformance.adapter import METHODS
from conformance.adapters import adapter_class

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "adapters.md").read_text()


def block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def test_the_adapter_in_the_docs_conforms_from_another_project(tmp_path):
    (tmp_path / "my_backend.py").write_text(block("python"))
    (tmp_path / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option\npython_files = nothing.py\n")
    (tmp_path / "conftest.py").write_text("raise SystemExit('the other project was loaded')")
    environment = os.environ | {"PYTEST_ADDOPTS": "--no-such-option", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-B", *shlex.split(block("sh"))[1:], "--level", "must"]
    finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert int(re.search(r"(\d+) passed", finished.stdout)[1]) > 50
    assert {path.name for path in tmp_path.iterdir()} <= {
        "my_backend.py",
        "pytest.ini",
        "conftest.py",
        "__pycache__",
    }


def test_impl_has_every_documented_method():
    section = PAGE[PAGE.index("## Methods") : PAGE.index("## What you do not offer")]
    methods = set(re.findall(r"`(\w+)\(", section))
    adapter = adapter_class("impl-cpu")()
    methods -= {"sqrt"}
    assert methods == set(METHODS)
    assert [name for name in methods if not hasattr(adapter, name)] == []


def test_every_convention_is_documented():
    for field in dataclasses.fields(conformance.Conventions):
        assert f"| `{field.name}` | `{field.default!r}` |".replace("'", '"') in PAGE


def test_installing_adds_no_plugin_to_other_projects():
    assert not [point for point in metadata.entry_points(group="pytest11") if "conformance" in point.value]
