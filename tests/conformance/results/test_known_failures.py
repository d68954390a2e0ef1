from pathlib import Path

import pytest

from conformance.results import known_failures
from tests.conformance.runner import backends

FIXTURE = Path(backends.__file__).parent / backends.Excused.known_failures
TEXT = FIXTURE.read_text()
SELECTED = ["--select", "uniform.range[bfloat16,100..101]", "--select", "uniform.finite[bfloat16,100..101]"]


def test_a_backends_own_file_excuses_failures_and_stale_entries_are_reported(run):
    finished = run("Excused", *SELECTED)
    passed, known = finished.runs[0].results
    assert (finished.status, passed.outcome, known.outcome) == (0, "pass", "known failure")
    assert known.message.endswith("(Known: the cast rounds up)")
    stale = [
        f"{FIXTURE}:4: uniform.finite[bfloat16,100..101] no longer fails",
        f"{FIXTURE}:5: uniform.gone names no check",
    ]
    assert finished.runs[0].stale == stale
    assert "\n".join(stale) in finished.output


def test_the_option_replaces_the_backends_file(run, tmp_path):
    (tmp_path / "empty.txt").touch()
    assert run("Excused", *SELECTED, "--known-failures", tmp_path / "empty.txt").status == 1


def test_known_failures_alone_are_no_success(run):
    assert run("Excused", *SELECTED[:2]).status == 5


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", " \t\n\n  "),
        TEXT.strip(),
    ],
    ids=["clean", "bom", "crlf", "cr", "blanks", "no-last-newline"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(text, tmp_path):
    (tmp_path / "known.txt").write_bytes(text.encode())
    assert [(entry.pattern, entry.reason) for entry in known_failures.read(tmp_path / "known.txt")] == [
        ("uniform.range[bfloat16,100..101]", "the cast rounds up"),
        ("uniform.finite[bfloat16,100..101]", ""),
        ("uniform.gone", ""),
        ("uniform.law", "not selected, so not stale"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [(TEXT.encode("utf-16"), "not UTF-8"), (TEXT.replace("format: 1", "format: 2").encode(), "has format 2")],
)
def test_a_file_that_cannot_be_read_names_the_cause(content, message, tmp_path):
    (tmp_path / "known.txt").write_bytes(content)
    with pytest.raises(ValueError, match=message):
        known_failures.read(tmp_path / "known.txt")
