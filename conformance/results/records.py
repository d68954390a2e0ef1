"""Read versioned JSON into dataclasses, naming the place of anything that does not fit."""

import dataclasses
import functools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

Record = TypeVar("Record")
_field_types = functools.cache(get_type_hints)


def read_record(path: Path, record: type[Record], format: int) -> Record:
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    found = content.get("format") if isinstance(content, dict) else None
    if found != format:
        raise ValueError(f"{path} has format {found!r}; this version reads format {format}")
    try:
        return build(record, content)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def build(kind: Any, value: Any, place: str = "") -> Any:
    """`value` as the annotated type `kind`. Keys that a dataclass does not have are ignored."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return None if value is None else build(inner[0], value, place)
    if origin in (list, Sequence) and isinstance(value, list):
        return [build(inner[0], item, f"{place}[{index}]") for index, item in enumerate(value)]
    if origin is dict and isinstance(value, dict):
        return {key: build(inner[1], item, f"{place}.{key}") for key, item in value.items()}
    if dataclasses.is_dataclass(kind) and isinstance(value, dict):
        return _build_dataclass(kind, value, place)
    if kind is float and type(value) in (int, float) and abs(value) <= sys.float_info.max:
        return float(value)
    if kind is Any or (kind is type(value) is not float) or (origin is Literal and value in inner):
        return value
    expected = f"one of {inner}" if origin is Literal else getattr(kind, "__name__", kind)
    raise ValueError(f"{place} should be {expected}, got {value!r:.60}")


def _build_dataclass(kind: Any, value: dict[str, Any], place: str) -> Any:
    for field in dataclasses.fields(kind):
        if field.name not in value and field.default is field.default_factory is dataclasses.MISSING:
            raise ValueError(f"{place}.{field.name} is missing")
    types = _field_types(kind)
    return kind(**{key: build(types[key], value[key], f"{place}.{key}") for key in types if key in value})
