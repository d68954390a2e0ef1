import pytest


@pytest.fixture
def audit_file(command, tmp_path, monkeypatch):
    """Write a file, unless `contents` is None, and audit it from its folder."""
    monkeypatch.chdir(tmp_path)

    def audit_file(name, contents, *options):
        if contents is not None:
            (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        finished = command("audit", name, *options)
        return finished.status, finished.output

    return audit_file
