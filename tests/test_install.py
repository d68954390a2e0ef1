"""The wheel, beside nothing but what it declares. Dependencies are linked from this environment."""

import importlib.metadata
import os
import shutil
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

import numpy as np
import pytest
from packaging.requirements import Requirement

import impl
from tests.support.processes import ROOT, run

CHANGELOG = "share/doc/bf16-conformance/CHANGELOG.md"


def tracked(*folders):
    return run("ls-files", "-z", *folders, python="git").split("\0")[:-1]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in tracked():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def wheel(source):
    run("-c", "from setuptools import build_meta; build_meta.build_wheel('dist')", cwd=source)
    return next(source.glob("dist/*.whl"))


class Environment:
    """A virtual environment, used from an empty folder outside the checkout."""

    def __init__(self, folder):
        self.folder, self.python = folder, folder / "venv/bin/python"
        venv.create(folder / "venv", symlinks=True)
        self.packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder / "venv"}))
        self.variables = {
            name: value for name, value in os.environ.items() if not name.startswith(("PYT", "NUMBA"))
        }

    def __call__(self, *arguments, status=0):
        done = subprocess.run(
            [self.python, *arguments], cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout[-6000:] + done.stderr[-6000:]
        return done.stdout + done.stderr

    def forbid_caches(self):
        """Permissions do not bind root, so a file stands wherever a cache's folder would go."""
        for marker in list(self.packages.glob("impl/**/__init__.py")):
            shutil.rmtree(marker.with_name("__pycache__"), ignore_errors=True)
            marker.with_name("__pycache__").touch()
        self.variables |= {"HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}


def needed(distribution, extra=""):
    for requirement in map(Requirement, distribution.requires or []):
        if requirement.marker is None or requirement.marker.evaluate({"extra": extra}):
            yield (dependency := importlib.metadata.distribution(requirement.name))
            yield from needed(dependency)


def linked(folder, wheel, extra=""):
    environment = Environment(folder)
    shutil.unpack_archive(wheel, environment.packages, "zip")
    ours = importlib.metadata.Distribution.at(next(environment.packages.glob("*.dist-info")))
    links = {
        name: dependency.locate_file(name)
        for dependency in {each.name: each for each in needed(ours, extra)}.values()
        for name in {path.parts[0] for path in dependency.files} - {"..", "__pycache__"}
    }
    for name, target in links.items():
        (environment.packages / name).symlink_to(target)
    return environment


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    environment = linked(tmp_path_factory.mktemp("bare"), wheel)
    environment.forbid_caches()
    return environment


@pytest.fixture(scope="module")
def with_extra(wheel, tmp_path_factory):
    return linked(tmp_path_factory.mktemp("extra"), wheel, "conformance")


class TestInstalled:
    def test_the_wheel_holds_the_packages_the_licence_and_the_changelog_alone(self, wheel):
        with zipfile.ZipFile(wheel) as archive:
            names = set(archive.namelist())
        stem = wheel.name.removesuffix("-py3-none-any.whl")
        metadata = ["METADATA", "RECORD", "WHEEL", "top_level.txt", "licenses/LICENSE"]
        assert names == {
            *tracked("impl", "conformance"),
            *(f"{stem}.dist-info/{name}" for name in metadata),
            f"{stem}.data/data/{CHANGELOG}",
        }
        assert stem.endswith(f"-{impl.__version__}")
        assert {"impl/py.typed", "conformance/py.typed"} <= names

    def test_arrays_need_neither_torch_nor_a_cache(self, bare):
        code = "import impl; impl.manual_seed(1); print(impl.to_string(impl.normal(8)))"
        assert bare("-c", code).strip() == impl.to_string(impl.normal(8, seed=1))
        assert not list(bare.packages.glob("impl/**/*.kernel"))

    def test_a_missing_extra_names_the_command_that_installs_it(self, bare, with_extra):
        assert 'pip install ".[torch]"' in bare("-c", "import impl; impl.uniform(1, device='cpu')", status=1)
        assert 'pip install ".[conformance]"' in bare("-m", "conformance", "run", status=4)
        assert 'pip install ".[torch]"' in with_extra("-m", "conformance", "run", "--backend=torch", status=4)

    def test_the_suite_runs_and_renders_its_page(self, with_extra):
        one_check = ["--backend=impl-cpu", "--select=uniform.bounds[bfloat16,0..1]"]
        with_extra("-m", "conformance", "run", *one_check, "--json=conformance-impl.json")
        with_extra("-m", "conformance", "report", "conformance-impl.json", "--html=page.html")
        assert "uniform.bounds" in (with_extra.folder / "page.html").read_text().replace("<wbr>", "")

    def test_a_file_is_audited(self, with_extra):
        np.save(with_extra.folder / "draws.npy", impl.uniform(2**14, high=0.5, dtype="float16", seed=1))
        with_extra("-m", "conformance", "audit", "draws.npy", "uniform", "--low=0", "--high=0.5")

    def test_another_projects_pytest_run_loads_nothing_of_ours(self, with_extra):
        (with_extra.folder / "test_other.py").write_text(
            "import sys\n\ndef test_alone():\n    assert not {'impl', 'conformance'} & set(sys.modules)\n"
        )
        assert "1 passed in" in with_extra("-m", "pytest")
