"""Read versioned JSON into dataclasses, naming the place of anything that does not fit."""

import json
from pathlib import Path
from typing import TypeVar

Record = TypeVar("Record")


def read_record(path: Path, record: type[Record], format: int) -> Record:
    """Raises `ValueError` for a bad file. Keys that the dataclasses do not have are ignored."""
    import pydantic  # Here, so that a run can write its results on a machine that lacks it.

    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if found != format:
        raise ValueError(f"{path} has format {found!r}; this version reads format {format}")
    # pydantic takes no configuration for a dataclass, but does for a list of them.
    reader = pydantic.TypeAdapter(list[record], config={"allow_inf_nan": False})  # type: ignore[valid-type]
    try:
        return reader.validate_python([content])[0]
    except pydantic.ValidationError as errors:
        first = errors.errors()[0]
    place = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in first["loc"][1:])
    if first["type"] == "missing":
        problem = "is missing"
    elif first["type"] == "value_error":
        problem = f"is wrong: {first['ctx']['error']}"
    else:
        problem = f"{first['msg'].removeprefix('Input ')}, got {first['input']!r:.60}"
    raise ValueError(f"{path}: {place} {problem}")
