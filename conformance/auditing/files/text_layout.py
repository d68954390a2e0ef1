"""Cut a text file into blocks that hold numbers alone, and refuse layouts that would be misread."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from conformance.auditing.files.stored import Unreadable

BLOCK = 2**18
_SEPARATORS = str.maketrans(dict.fromkeys(',;[]"', " "))
_LINE = re.compile(r'^[ \t,;"]*[^\s,;"].*', re.MULTILINE)
# Neither a spreadsheet's #N/A nor the 1.#INF of an old C library starts one.
_COMMENT = re.compile(r"(^[ \t]*#(?!N/A|[A-Z/0]+[!?])|[ \t]#[ \t]).*", re.MULTILINE)
# As R, Python, JSON and C libraries print a value that is missing or NaN. These are no header.
_NO_VALUE = re.compile(r"n/?a|none|null|missing|nan[qs]|[qs]?nan(\(\w*\))?", re.IGNORECASE)
_MISSING = re.compile(r'(^|[,;])[ \t]*[,;]|""|\d\t\t', re.MULTILINE)


@dataclass(frozen=True)
class Block:
    path: Path
    line: int
    """The number of its first line."""
    text: str

    def error(self, at: int, cause: str) -> Unreadable:
        line = self.line + self.text.count("\n", 0, at)
        return Unreadable(self.path, f"line {line:,}: {cause}")

    def error_in_word(self, index: int, cause: str) -> Unreadable:
        word = list(re.finditer(r"\S+", spaced(self.text)))[index]
        return self.error(word.start(), f"{word[0][:40]!r} {cause}")


def spaced(text: str) -> str:
    return text.translate(_SEPARATORS)


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return word.isascii() and "_" not in word


def blocks(path: Path) -> Iterator[Block]:
    """The text without its comments, cut at the end of a line or, in a very long line, of a number."""
    line, rest = 1, ""
    try:
        with path.open(encoding="utf-8-sig") as file:
            while text := rest + (more := file.read(BLOCK)):
                ends = (text.rfind(separator) + 1 for separator in "\n,; \t")
                end = next(filter(None, ends), len(text)) if len(more) == BLOCK else len(text)
                yield Block(path, line, _COMMENT.sub("", text[:end]))
                line, rest = line + text.count("\n", 0, end), text[end:]
    except UnicodeDecodeError:
        raise Unreadable(path, "is not UTF-8 text; save it as UTF-8") from None


def with_booleans_as_digits(block: Block) -> Block:
    return replace(
        block, text=re.sub(r"(?i)\b(?:(true)|false)\b", lambda word: "1" if word[1] else "0", block.text)
    )


def without_header(first: Block) -> Block:
    """A header is a few lines of names, or pandas's 0, 1, 2, ... above a row of decimals."""
    rows, end = _first_rows(first), 0
    for (stop, row), (_, below) in itertools.pairwise(rows[:5]):
        are_names = all(
            word[0].isalpha() and not (is_number(word) or _NO_VALUE.fullmatch(word)) for word in row
        )
        counts_columns = len(row) > 1 and _counts(row, 0) and "." in "".join(below)
        if not (are_names or counts_columns):
            break
        end = stop if row else end
    return replace(first, line=first.line + first.text.count("\n", 0, end), text=first.text[end:])


def refuse_row_numbers(first: Block) -> None:
    column = [row[0] for _, row in _first_rows(first) if len(row) > 1]
    if len(column) > 2 and (_counts(column, 0) or _counts(column, 1)):
        raise Unreadable(first.path, "numbers its rows in the first column. Save the values alone")


def refuse_decimal_commas(first: Block) -> None:
    if "." not in first.text and (found := re.search(r"\d,\d+", first.text)):
        raise first.error(found.start(), f"is {found[0][:40]} one number or two? Save it with decimal points")


def refuse_missing_values(block: Block) -> None:
    """pandas writes a NaN as nothing, and to skip it would hide the fault."""
    found = _MISSING.search(block.text)
    # A comma may end every line, as a loop prints them, or the rows of a list.
    if not found and "]" not in block.text and re.search(r"[^\s,;][ \t]*\n\s*\S", block.text):
        found = re.search(r"[,;][ \t]*\n", block.text)
    if found:
        advice = "From pandas, save with na_rep='nan' and index=False"
        raise block.error(found.start(), f"a value is missing. {advice}")


def _first_rows(block: Block) -> list[tuple[int, list[str]]]:
    """Where each of the first lines that hold anything ends, and its words."""
    lines = zip(_LINE.finditer(block.text), range(8), strict=False)
    return [(line.end(), spaced(line[0]).split()) for line, _ in lines]


def _counts(words: list[str], start: int) -> bool:
    return words == [str(start + index) for index in range(len(words))]
