"""Stands in a copy for data that nothing has asked for yet, and tells when something does.

A placeholder is a link to nowhere. Any path to the data goes through it, and the kernel then sets the link's time of
access. A program that only lists the folder around it sets that folder's.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

# Of two parts, so that opening it to write makes no file.
_NOWHERE = ".stretto-not-copied/yet"


class Placeholders:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self.places: dict[Path, Path] = {}
        """Of each in the copy, by the real path."""

    @cached_property
    def can_tell(self) -> bool:
        """Not on a file system that is mounted with `noatime`, nor on NFS."""
        (folder := self._scratch / "access").mkdir()
        (link := folder / "link").symlink_to(_NOWHERE)
        with suppress(OSError):
            for path in (folder, link):
                _rewind(path)
            _ = (link / "inner").exists(), list(folder.iterdir())
            return _was_used(folder) and _was_used(link)
        return False

    def put(self, real: Path, copied: Path) -> None:
        self.places[real] = copied
        if not os.path.lexists(copied):
            copied.symlink_to(_NOWHERE)

    def take_away(self, real: Path) -> None:
        if (copied := self.places.pop(real)).is_symlink():
            copied.unlink()

    def watch(self) -> None:
        for path in {each for copied in self.places.values() for each in (copied, copied.parent)}:
            with suppress(FileNotFoundError):
                _rewind(path)

    def asked_for(self) -> Iterator[Path]:
        """Since `watch`. One that was removed or replaced counts."""
        return (real for real, copied in self.places.items() if _was_used(copied) or _was_used(copied.parent))


def _rewind(path: Path) -> None:
    os.utime(path, ns=(0, path.lstat().st_mtime_ns), follow_symlinks=False)


def _was_used(path: Path) -> bool:
    with suppress(OSError):
        return path.lstat().st_atime_ns != 0
    return True
