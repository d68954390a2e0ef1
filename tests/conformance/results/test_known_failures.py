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


@pytest.fixture
def check(command):
    """A run without a result file, which saves running the reproducers."""
    return lambda backend, *options: command("run", "--backend", f"{backends.__name__}:{backend}", *options)


def test_the_option_replaces_the_backends_file(check, tmp_path):
    (tmp_path / "empty.txt").touch()
    assert check("Excused", *SELECTED, "--known-failures", tmp_path / "empty.txt").status == 1


def test_known_failures_alone_are_no_success(check):
    assert check("Excused", *SELECTED[:2]).status == 5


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


def test_a_written_file_excuses_those_failures_and_no_other(check, run, tmp_path):
    path = tmp_path / "new" / "known.txt"
    both = ["--known-failures", path, "--write-known-failures", path]
    assert check("OutOfRange", *SELECTED, *both).status == 1
    written = path.read_text()
    assert written.startswith(f"# format: 1\n{SELECTED[1]}  # ")
    excused = run("OutOfRange", *SELECTED, *both)
    assert excused.status == 0
    assert not any("Known:" in result.message for result in excused.runs[0].results)
    assert path.read_text() == written
    assert check("OutOfRange", "--select", "uniform.range[bfloat16,0..1]", *both[:2]).status == 1


def test_writing_keeps_comments_reasons_and_what_was_not_run_and_drops_what_is_stale(check, tmp_path):
    path = tmp_path / "known.txt"
    path.write_text(f"# Ask before adding.\n{TEXT}")
    finished = check("OutOfRange", *SELECTED, "--write-known-failures", path)
    assert path.read_text().splitlines() == [
        "# Ask before adding.",
        "# format: 1",
        "uniform.range[bfloat16,100..101]  # the cast rounds up",
        "",
        "uniform.law  # not selected, so not stale",
    ]
    assert "0 added, 2 dropped" in finished.output


def test_a_new_file_takes_the_reasons_of_the_backends_own(check, tmp_path):
    check("Excused", *SELECTED, "--write-known-failures", tmp_path / "known.txt")
    assert (tmp_path / "known.txt").read_text() == f"# format: 1\n{SELECTED[1]}  # the cast rounds up\n"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("notes.txt", [], "will not be overwritten, as line 2 names no check"),
        ("known.txt", ["--backend", "numpy"], "belongs to one backend"),
        ("results.json", [], "--json would overwrite"),
        (".", [], "is a directory"),
    ],
)
def test_writing_harms_no_other_file(run, tmp_path, name, options, message):
    (tmp_path / "notes.txt").write_text("# Notes\nBuy milk.\n")
    finished = run("OutOfRange", *SELECTED, "--write-known-failures", tmp_path / name, *options)
    assert (finished.status, message in finished.output) == (4, True)
    assert (tmp_path / "notes.txt").read_text() == "# Notes\nBuy milk.\n"
