"""What pip makes of the wheel and of a git URL in new environments. This downloads the dependencies."""

import pytest

from tests.support.processes import ROOT, run
from tests.test_install import CHANGELOG, Environment, TestInstalled, source  # noqa: F401


def installed(folder, requirement):
    environment = Environment(folder)
    run("-m", "pip", "--python", environment.python, "install", "--no-compile", requirement, cwd=folder)
    return environment


@pytest.fixture(scope="module")
def wheel(source):  # noqa: F811
    """Built from the source distribution, in isolation."""
    run("-m", "build", cwd=source)
    return next(source.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def bare(wheel, tmp_path_factory):
    environment = installed(tmp_path_factory.mktemp("bare"), wheel)
    environment.forbid_caches()
    return environment


@pytest.fixture(scope="module")
def with_extra(tmp_path_factory):
    url = ROOT.as_uri().replace("file://", "git+file://localhost")  # Older pips insist on a host.
    return installed(tmp_path_factory.mktemp("extra"), f"bf16-conformance[conformance] @ {url}")


def test_the_changelog_is_installed(bare):
    assert (bare.folder / "venv" / CHANGELOG).read_text() == (ROOT / "CHANGELOG.md").read_text()


def test_the_whole_suite_passes_without_torch_or_a_cache(with_extra):
    with_extra.forbid_caches()
    print(with_extra("-m", "conformance", "run"))
