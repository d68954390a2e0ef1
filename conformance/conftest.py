import pytest

from conformance.cli.extra import require

require("tqdm", error=pytest.UsageError)

from conformance.runner.options import add_options  # noqa: E402
from conformance.runner.plugin import Plugin  # noqa: E402


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser.getgroup("conformance").addoption)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Plugin(config), "conformance")
