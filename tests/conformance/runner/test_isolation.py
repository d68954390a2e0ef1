import sys

import pytest

SELECTED = ["--select", "unique.basic[*16,values]"]


@pytest.mark.parametrize(
    ("backend", "options", "message"),
    [
        ("Aborts", [], "The backend crashed: Aborted"),
        ("Exits", [], "The backend crashed: exit status 0"),
        ("Hangs", ["--call-timeout", "1"], "The backend hung: no answer in 1 s"),
        ("Raises", [], "The backend raised RuntimeError: no kernel"),
        ("ReturnsRubbish", [], "The backend raised"),
    ],
)
def test_trouble_fails_that_check_and_the_run_goes_on(run, backend, options, message):
    finished = run(backend, *SELECTED, *options)
    first, second = finished.runs[0].results
    assert (finished.status, first.outcome, second.outcome) == (1, "fail", "pass")
    assert first.message.startswith(message)
    assert f"{backend}()" in first.reproducer.source
    assert ("last words" in finished.output) == (backend == "Aborts")


def test_a_fresh_process_is_really_another(run):
    finished = run("SeededByProcess", "--select", "seed.repeat[uniform]", "--select", "seed.process")
    assert finished.outcomes == {"seed.repeat[uniform]": "pass", "seed.process": "fail"}


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
def test_another_environment_needs_neither_this_package_nor_its_dependencies(run, tmp_path, monkeypatch):
    for name in ("conformance", "impl", "scipy", "pytest", "tqdm", "numba", "jinja2"):
        (tmp_path / f"{name}.py").write_text(f"raise ImportError('{name} is not in this environment')")
    (tmp_path / "paddle.py").write_text("raise ModuleNotFoundError(name='paddle')")
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\ncd "{tmp_path}" && exec "{sys.executable}" "$@"')
    python.chmod(0o755)

    assert run("numpy", *SELECTED, "--backend-python", python).status == 0
    assert "pip install paddlepaddle" in run("paddle", "--backend-python", python).output
