"""Stands in a copy for data that nothing has asked for yet, and tells when something does.

A placeholder is a link to nowhere. Any path to the data goes through it, and the kernel then sets the link's time of
access. A program that only lists the folder around it sets that folder's. The files of a crowded folder are many
names of one such link, so there is one time to look at.
"""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

# Of two parts, so that opening it to write makes no file.
_NOWHERE = ".stretto-not-copied/yet"
# ext4 allows 65,000.
_MOST_NAMES = 30_000


@dataclass
class _Placeholder:
    folder: Path
    names: set[str]
    links: list[Path]
    """A name of each that the program cannot remove."""
    watched: list[int] | None = None

    @property
    def was_used(self) -> bool:
        """Removing, renaming or replacing a name counts, and changes the link's status."""
        is_whole = sum(each.lstat().st_nlink - 1 for each in self.links) == len(self.names)
        return not is_whole or self.stamps != self.watched or any(map(_was_read, (self.folder, *self.links)))

    @property
    def stamps(self) -> list[int]:
        return [each.lstat().st_ctime_ns for each in self.links]


class Placeholders:
    def __init__(self, scratch: Path) -> None:
        self._folder, self._numbers = scratch / "placeholders", count()
        self._all: dict[Path, _Placeholder] = {}

    def __iter__(self) -> Iterator[Path]:
        """The real paths of the data."""
        return iter(list(self._all))

    @cached_property
    def can_tell(self) -> bool:
        """Not on a file system that is mounted with `noatime`, nor on NFS."""
        with suppress(OSError):
            (folder := self._folder / "trial").mkdir(parents=True)
            trial = self._made(folder, ["link"])
            _rewind(trial)
            _ = (folder / "link/inner").exists(), list(folder.iterdir())
            return all(map(_was_read, (folder, *trial.links)))
        return False

    def put(self, real: Path, folder: Path, names: Collection[str]) -> None:
        """`folder` is in the copy."""
        self._all[real] = self._made(folder, names)

    def names_of(self, real: Path) -> set[str]:
        return self._all[real].names

    def names_by_folder(self) -> dict[Path, list[set[str]]]:
        found: dict[Path, list[set[str]]] = {}
        for each in self._all.values():
            found.setdefault(each.folder, []).append(each.names)
        return found

    def take_away(self, real: Path, names: Collection[str] | None = None) -> None:
        if (own := self._all.get(real)) is None:
            return
        for name in list(own.names if names is None else names):
            own.names.remove(name)
            if (path := own.folder / name).is_symlink():
                path.unlink()
        if names is None:
            del self._all[real]

    def watch(self) -> None:
        for each in self._all.values():
            _rewind(each)
            each.watched = each.stamps

    def asked_for(self) -> set[Path]:
        """Since `watch`."""
        return {real for real, each in self._all.items() if each.was_used}

    def _made(self, folder: Path, names: Collection[str]) -> _Placeholder:
        self._folder.mkdir(exist_ok=True)
        made, descriptor = _Placeholder(folder, set(names), []), os.open(folder, os.O_RDONLY)
        try:
            for number, name in enumerate(names):
                if number % _MOST_NAMES == 0:
                    made.links.append(self._folder / str(next(self._numbers)))
                    made.links[-1].symlink_to(_NOWHERE)
                os.link(made.links[-1], name, dst_dir_fd=descriptor, follow_symlinks=False)
        finally:
            os.close(descriptor)
        return made


def _rewind(placeholder: _Placeholder) -> None:
    for path in (placeholder.folder, *placeholder.links):
        with suppress(FileNotFoundError):
            os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_read(path: Path) -> bool:
    with suppress(OSError):
        return path.lstat().st_atime_ns != 0
    return True
