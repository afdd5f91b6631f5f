"""Tells a project's data from the rest: a large file, or a large folder with no source in it.

Data is hashed and copied only once something has asked for it, so a run takes no longer for what lies unread.
"""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

_FEWEST_FILES, _FEWEST_BYTES = 200, 2**23
_CODE = (".rs", ".py", "Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")
_NEVER_DATA = frozenset((".cargo", ".git", ".stretto", "node_modules", "pyvenv.cfg"))


@dataclass(frozen=True)
class _Listing:
    folders: tuple[str, ...]
    files: int
    size_bytes: int
    """Of as many files as it takes to tell."""


def is_data(path: Path, root: Path) -> bool:
    """`root` is the folder of the project's that holds it. Whether it is a link is for the caller to see."""
    try:
        status = path.stat()
        if stat.S_ISREG(status.st_mode):
            is_large = status.st_size >= _FEWEST_BYTES and not path.name.endswith(_CODE)
        else:
            is_large = stat.S_ISDIR(status.st_mode) and path.name not in _NEVER_DATA and _is_data_folder(str(path))
    except OSError:
        return False
    return is_large and _NEVER_DATA.isdisjoint(path.relative_to(root).parts)


def sizes_in(path: Path) -> Iterator[int]:
    """Of each file of this data."""
    if not path.is_dir():
        yield path.stat().st_size
    for folder, _, names in os.walk(path):
        yield from (os.lstat(f"{folder}/{name}").st_size for name in names)


def _is_data_folder(folder: str) -> bool:
    pending, files, size_bytes = [folder], 0, 0
    while pending:
        status = os.stat(each := pending.pop())  # noqa: PTH116 (there may be thousands)
        if (listing := _listing(each, status.st_ino, status.st_mtime_ns)) is None:
            return False
        pending += listing.folders
        files, size_bytes = files + listing.files, size_bytes + listing.size_bytes
    return files >= _FEWEST_FILES or size_bytes >= _FEWEST_BYTES


@lru_cache(2**16)
def _listing(folder: str, *_stamp: int) -> _Listing | None:
    """None if it holds code, or a link, which may lead to some."""
    folders, files, size_bytes = [], 0, 0
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(_CODE) or entry.name in _NEVER_DATA or entry.is_symlink():
                return None
            if entry.is_dir():
                folders.append(entry.path)
            elif (files := files + 1) < _FEWEST_FILES:
                size_bytes += entry.stat().st_size
    return _Listing(tuple(folders), files, size_bytes)
