"""Every public name explains itself, and a user's type checker knows what it takes and gives."""

import ast
import doctest
import inspect
import math
import re
import subprocess
import sys
import typing

import numpy as np
import pytest
import torch

import impl
from tests.support.processes import ROOT

PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (impl, impl.init, impl.backends)
    for name in module.__all__
    if not inspect.ismodule(getattr(module, name))
}
PUBLIC |= {
    f"{name}.{attribute}": method
    for name, owner in PUBLIC.items()
    if inspect.isclass(owner)
    for attribute, method in vars(owner).items()
    if inspect.isfunction(method) and not attribute.startswith("_")
}


def parameters_of(public):
    is_error = inspect.isclass(public) and issubclass(public, Exception)
    return set() if is_error else set(inspect.signature(public).parameters) - {"self"}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_docstring_lists_the_arguments_and_its_example_runs(name):
    text = inspect.getdoc(PUBLIC[name])
    assert set(re.findall(r"^    (\w+): ", text.partition(">>>")[0], re.MULTILINE)) == parameters_of(
        PUBLIC[name]
    )
    names = {"impl": impl, "math": math, "np": np, "torch": torch}
    failed, attempted = doctest.DocTestRunner().run(
        doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    )
    assert attempted
    assert not failed


@pytest.mark.parametrize("name", PUBLIC)
def test_annotations_resolve_and_none_is_any(name):
    assert typing.Any not in typing.get_type_hints(PUBLIC[name]).values()


def test_the_stub_has_every_name_with_its_parameters():
    stub = ast.parse((ROOT / "impl/__init__.pyi").read_text()).body
    keys = {"TypedDict": set()}
    for record in (node for node in stub if isinstance(node, ast.ClassDef)):
        keys[record.name] = keys[record.bases[0].id] | {field.target.id for field in record.body}
    names = {alias.asname for node in stub if isinstance(node, ast.ImportFrom) for alias in node.names}
    for overload in (node for node in stub if isinstance(node, ast.FunctionDef)):
        arguments = overload.args
        declared = {each.arg for each in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)}
        declared |= keys[arguments.kwarg.annotation.slice.id] if arguments.kwarg else set()
        assert declared == parameters_of(getattr(impl, overload.name)), overload.name
        names.add(overload.name)
    assert names - {None} == set(impl.__all__)


USERS_CODE = """
from typing import assert_type
import numpy as np, torch, impl

array, weight = np.zeros(3), torch.nn.Parameter(torch.zeros(3, 3))
assert_type(impl.init.kaiming_normal_(weight), torch.nn.Parameter)
assert_type(impl.init.initialize(torch.nn.Linear(1, 1)), torch.nn.Linear)
assert_type(impl.uniform(3, dtype="float16"), np.ndarray)
assert_type(impl.normal((3, 3), dtype=torch.float16), torch.Tensor)
assert_type(impl.randint(3, high=9, device="cpu", generator=torch.Generator()), torch.Tensor)
assert_type(impl.bernoulli(out=weight, generator=impl.Generator(0)), torch.nn.Parameter)
assert_type(impl.cast(weight, rounding="stochastic"), torch.Tensor)
assert_type(impl.cast([1, 2], np.float16), np.ndarray)
assert_type(impl.unique(weight), torch.Tensor)
assert_type(impl.unique(array, return_counts=True), tuple[np.ndarray, ...])
assert_type(impl.unique_counts(weight).counts, torch.Tensor)
assert_type(impl.__version__, str)
impl.cast(array, rounding="stochastc")  # rejected
impl.uniform(3, generator=3)  # rejected
impl.normal(3, sigma=1)  # rejected
impl.gamma(3)  # rejected
impl.init.normal_(weight, generator=3)  # rejected
impl.init.xavier_normal_(weight, layout="flax")  # rejected
impl.init.zeros_([1.0])  # rejected
"""


def test_mypy_in_a_users_project(tmp_path):
    (tmp_path / "user.py").write_text(USERS_CODE)
    # The project's own settings, so that the cache of `make lint` spares reading torch again.
    settings = "--config-file", ROOT / "pyproject.toml", "--cache-dir", ROOT / ".mypy_cache"
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *settings, tmp_path / "user.py"],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    rejected = {number for number, line in enumerate(USERS_CODE.splitlines(), 1) if "# rejected" in line}
    assert set(map(int, re.findall(r"user.py:(\d+): error", done.stdout))) == rejected, done.stdout
