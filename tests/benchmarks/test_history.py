"""The benchmarks as asv sees them."""

import json
import re
import shutil

import pytest

import impl
from benchmarks import dashboard, history
from tests.support import processes


def test_asv_accepts_the_benchmarks_without_the_suite():
    # This is what `asv check` runs. Old commits have no `conformance`.
    processes.run_code(
        """
        import sys
        from asv_runner.check import _check
        sys.modules["conformance"] = None
        import benchmarks.__main__
        assert not {"asv", "jax"} & set(sys.modules), "the CUDA table must run without them"
        _check(["benchmarks"])
        """
    )


@pytest.mark.parametrize("library", ["impl", "torch", "numpy"])
def test_setup_prepares_once(library):
    benchmark = history.uniform_out()
    benchmark.setup(library, "2^10")
    call = benchmark._call
    benchmark.setup(library, "2^10")
    benchmark.time_call(library, "2^10")
    benchmark.peakmem_call(library, "2^10")
    assert benchmark._call is call
    assert call().shape == (32, 32)


def test_a_commit_without_the_operator_skips_it(monkeypatch):
    monkeypatch.delattr(impl, "gamma")
    with pytest.raises(NotImplementedError, match="no gamma"):
        history.gamma().setup("impl", "2^10")


def test_a_fault_is_not_a_skip(monkeypatch):
    monkeypatch.setattr(impl, "gamma", lambda shape, **keywords: shape.missing)
    with pytest.raises(AttributeError, match="missing"):
        history.gamma().setup("impl", "2^10")


def test_commits_are_spread_over_the_whole_history():
    assert dashboard.spread(list("abcdefghi"), 5) == list("acegi")
    assert dashboard.spread(list("abc"), 5) == list("abc")
    assert dashboard.spread(list("abc"), 1) == ["a"]


def test_selection_takes_whole_names_and_the_given_sizes():
    pattern = re.compile(dashboard.selection("unique|cast", ["2^22", "2^10"]))
    assert pattern.search("history.unique.time_call('torch', '2^10')")
    assert not pattern.search("history.unique.time_call('torch', '2^26')")
    assert not pattern.search("history.unique_all.time_call('torch', '2^10')")
    assert pattern.search("history.cast.peakmem_call('impl', '2^22')")
    assert not pattern.search("history.cast.peakmem_call('impl', '2^10')")


RECORDED = sorted(dashboard.COMMITTED.glob("*/*-recorded.json"))


def test_the_committed_results_still_count_and_name_no_path():
    assert len(RECORDED) > 1
    for path in RECORDED:
        assert "/" not in path.read_text() + path.with_name("machine.json").read_text()
        content = json.loads(path.read_text())
        for name, values in content["results"].items():
            version = dict(zip(content["result_columns"], values, strict=False))["version"]
            # asv would drop these in silence. Record them again if the calls have changed.
            assert version == getattr(history, name.split(".")[1]).version, (path.name, name)


def test_a_result_loses_its_interpreters_path_and_nothing_else(tmp_path):
    from asv.results import Results

    result = shutil.copy(RECORDED[0], tmp_path / "result.json")
    before = json.loads(result.read_text()) | {
        "env_name": "existing-py_home_python",
        "python": "/home/python",
    }
    before["params"]["python"] = "/home/python"
    result.write_text(json.dumps(before))
    dashboard.remove_paths(result)
    assert "home" not in result.read_text()
    assert json.dumps(json.loads(result.read_text())["results"]) == json.dumps(before["results"])
    assert Results.load(str(result)).commit_hash == before["commit_hash"]
