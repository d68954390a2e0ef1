"""The tensors of a file, of an index's shards, or of a folder."""

import difflib
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.auditing.files.kinds import kind_of, open_file
from conformance.auditing.files.safetensors_files import read_index
from conformance.auditing.files.stored import Contents, Reading, Unreadable
from conformance.auditing.samples import Samples

# A model's folder often holds its weights twice, beside a trainer's state. The first kind that it has counts.
PREFERENCE = [
    ["*.safetensors.index*.json"],
    ["*.safetensors"],
    ["*.bin.index*.json"],
    ["*model*.bin"],
    ["*.npy", "*.npz", "*.pt", "*.pth", "*.ckpt"],
]
_SHARD = re.compile(r"(.*-)(\d{5,6})(-of-(\d{5,6})\..*)")


@dataclass(frozen=True)
class Tensor:
    name: str
    """Unique in its checkpoint."""
    path: Path
    key: str
    """Its name in its file."""


class Checkpoint(ExitStack):
    """Keeps one file open at a time, so that memory and handles do not grow with their number."""

    def __init__(self, path: Path, reading: Reading) -> None:
        super().__init__()
        self.path = path
        self.reading = reading
        self.tensors: list[Tensor] = []
        self.left_out: list[Path] = []
        """Files of a folder that may hold tensors, and were not read."""
        self._open: tuple[Path, Contents] | None = None
        try:
            self._list()
        except BaseException:
            self.close()
            raise

    def samples(self, tensor: Tensor) -> Samples:
        """They can be read until a tensor of another file is asked for."""
        return self._contents(tensor.path)[tensor.key]()

    def chosen(self, patterns: Sequence[str], option: str) -> list[Tensor]:
        """The tensors that any pattern matches. A pattern that matches none is an error."""
        found: set[Tensor] = set()
        for pattern in patterns:
            matching = [t for t in self.tensors if pattern == t.name]
            matching = matching or [
                t
                for t in self.tensors
                if pattern == t.key or fnmatchcase(t.name, pattern) or fnmatchcase(t.key, pattern)
            ]
            if not matching:
                raise self._no_tensor(pattern, option)
            found.update(matching)
        return [tensor for tensor in self.tensors if tensor in found]

    def _no_tensor(self, pattern: str, option: str) -> Unreadable:
        names = [tensor.name for tensor in self.tensors]
        if names == [""]:
            return Unreadable(self.path, f"holds one array without a name, so there is no tensor {pattern!r}")
        near = difflib.get_close_matches(pattern, names, n=8, cutoff=0)
        listed = ", ".join(map(repr, near)) + (", ..." if len(names) > len(near) else "")
        return Unreadable(self.path, f"has no tensor {pattern!r}. Choose one with {option}: {listed}")

    def _contents(self, path: Path) -> Contents:
        if self._open is None or self._open[0] != path:
            self._open = None
            self.close()
            self._open = path, open_file(path, self.reading, self)
        return self._open[1]

    def _list(self) -> None:
        is_folder = self.path.is_dir()
        sources, others = _files_in(self.path) if is_folder else ([self.path], [])
        places = list(dict.fromkeys(place for source in sources for place in self._places(source)))
        if not places:
            raise Unreadable(self.path, "holds no tensor")
        read = {path for path, _ in places}
        self.left_out = [path for path in others if path not in read]
        counts = Counter(key for _, key in places)
        for path, key in places:
            file = Path(os.path.relpath(path, self.path if is_folder else self.path.parent)).as_posix()
            needs_file = counts[key] > 1 or (is_folder and (not key or path.parent != self.path))
            self.tensors.append(Tensor(f"{file}:{key}".rstrip(":") if needs_file else key, path, key))

    def _places(self, source: Path) -> Iterator[tuple[Path, str]]:
        shards = read_index(source) if kind_of(source) == "index" else {source: []}
        for path, promised in shards.items():
            contents = self._contents(path)
            if absent := [name for name in promised if name not in contents]:
                raise Unreadable(path, f"has no tensor {absent[0]!r}, though {source.name} says so")
            yield from ((path, key) for key in sorted(contents, key=_natural))


def _files_in(root: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, in this folder and those under it, and the others that may hold tensors."""

    def fail(error: OSError) -> None:
        raise error

    chosen, others, visited = [], [], set()
    for folder, folders, files in os.walk(root, onerror=fail, followlinks=True):
        real = Path(folder).resolve()
        # A link such as `latest` leads to a folder a second time, and one to a parent leads out of the job.
        if real in visited or real in root.resolve().parents:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(
            (name for name in folders if not name.startswith((".", "__MACOSX"))),
            key=lambda name: (Path(folder, name).is_symlink(), _natural(name)),
        )
        names = sorted((name for name in files if not name.startswith(".")), key=_natural)
        groups = [
            [n for n in names if any(fnmatchcase(n.lower(), p) for p in patterns)] for patterns in PREFERENCE
        ]
        first = next(filter(None, groups), [])
        _refuse_missing_shards(Path(folder), first)
        chosen += [Path(folder, name) for name in first]
        others += [
            Path(folder, n) for group in groups for n in group if n not in first and not n.endswith(".json")
        ]
    if not chosen:
        raise Unreadable(root, "is a folder with no .safetensors, .npy, .npz or torch file")
    return chosen, others


def _refuse_missing_shards(folder: Path, names: list[str]) -> None:
    """Without an index, only names such as model-00001-of-00003.safetensors say what belongs there."""
    shards = [shard for name in names if (shard := _SHARD.fullmatch(name))]
    for (start, end, total), count in Counter((s[1], s[3], int(s[4])) for s in shards).items():
        if count < total:
            raise Unreadable(folder, f"holds only {count:,} of the {total:,} shards {start}*{end}")


def _natural(name: str) -> list[tuple[int, str]]:
    """Sorts layer 2 before layer 10."""
    return [(len(part) if index % 2 else 0, part) for index, part in enumerate(re.split(r"(\d+)", name))]
