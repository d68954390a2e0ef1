"""`impl` notices torch whenever and however it is imported. A small stand-in plays torch."""

import pytest

from tests.support.processes import ROOT, run_code

STAND_IN = (
    "import types; allowed = []; serialization = types.SimpleNamespace(add_safe_globals=allowed.extend)"
)
HOOK = """
class Hook:
    def find_spec(self, *arguments):
        others = [finder for finder in sys.meta_path if finder is not self]
        return next(filter(None, (finder.find_spec(*arguments) for finder in others)), None)
"""


@pytest.mark.parametrize(
    "steps",
    [
        "import impl; importlib.util.find_spec('torch')",
        "sys.meta_path.insert(0, Hook()); import impl",
        "import impl; sys.meta_path.insert(0, Hook())",
    ],
    ids=["found before it is imported", "an earlier hook", "a later hook"],
)
def test_generators_are_allowed_in_checkpoints_once(steps, tmp_path):
    (tmp_path / "torch.py").write_text(STAND_IN)
    code = f"import importlib.util, sys\n{HOOK}\n{steps}\nimport torch; print(torch.allowed)"
    assert run_code(code, cwd=tmp_path, PYTHONPATH=str(ROOT)).strip() == "[<class 'impl.Generator'>]"


def test_arrays_are_drawn_while_another_thread_has_only_begun_to_import_torch():
    code = """
        import sys, types, impl
        for name in ("torch", "torch.utils.data"):
            sys.modules[name] = types.ModuleType(name)
        print(impl.uniform(2**20, low=1, high=2).min())
    """
    assert run_code(code).strip() == "1"
