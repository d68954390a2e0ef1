"""The suite's own dependencies are an extra of the distribution."""

from importlib.util import find_spec


def require(*modules: str, error: type[Exception]) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise error(f'this needs {" and ".join(missing)}: run pip install ".[conformance]" in a clone')
