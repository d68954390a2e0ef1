import datetime
import json
import subprocess
import sys

import pytest

from conformance import results


def test_a_run_records_its_commit_and_date_without_pydantic(command, tmp_path, monkeypatch):
    monkeypatch.setenv("CONFORMANCE_COMMIT", "abc1234")
    monkeypatch.setitem(sys.modules, "pydantic", None)
    path, backend = tmp_path / "out.json", "tests.conformance.runner.backends:DrawThenCast"
    assert command("run", "--backend", backend, "--select", "uniform.form", "--json", path).status == 0
    (run,) = json.loads(path.read_text())["runs"]
    assert run["commit"] == "abc1234"
    assert abs(datetime.date.fromisoformat(run["date"]) - datetime.date.today()).days <= 1


@pytest.fixture
def git(tmp_path, monkeypatch):
    monkeypatch.delenv("CONFORMANCE_COMMIT", raising=False)

    def git(*arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    git("init", "--quiet")
    return git


def test_the_commit_is_this_projects_own_and_says_when_the_code_has_changed(git, tmp_path):
    assert results.current_commit(tmp_path) is None
    git("commit", "--quiet", "--allow-empty", "--no-gpg-sign", "--message", "Start")
    commit = git("rev-parse", "--short", "HEAD")
    (tmp_path / "results.json").touch()
    assert results.current_commit(tmp_path) == commit

    (tmp_path / "impl").mkdir()
    (tmp_path / "impl/new.py").touch()
    assert results.current_commit(tmp_path) == f"{commit}-dirty"

    (tmp_path / "site-packages").mkdir()
    assert results.current_commit(tmp_path / "site-packages") is None
