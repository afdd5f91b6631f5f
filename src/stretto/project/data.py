"""Tells a project's data from the rest: a large file, or a large folder with no source in it.

Data is hashed and copied only once something has asked for it, so a run takes no longer for what lies unread.
"""

import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

REST = "*"
_FEWEST_FILES, _FEWEST_BYTES = 200, 2**23
_CODE = (".rs", ".py", "Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")
_NEVER_DATA = frozenset((".cargo", ".git", ".stretto", "node_modules", "pyvenv.cfg"))


@dataclass(frozen=True)
class _Listing:
    folders: tuple[str, ...]
    files: frozenset[str]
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


def is_in_data(path: Path, roots: list[Path]) -> bool:
    return any(is_data(each, root) for root in roots for each in path.parents if root in each.parents)


def is_crowded(folder: Path, root: Path) -> bool:
    """Whether it is data with so many files of its own that those which nothing names are one piece of data, `REST`."""
    return folder != root and is_data(folder, root) and len(files_in(folder)) >= _FEWEST_FILES


def files_in(folder: Path) -> frozenset[str]:
    """Of a folder of data."""
    return listing.files if (listing := _listed(str(folder))) else frozenset()


def folders_in(folder: Path) -> list[Path]:
    """Of a folder of data."""
    return sorted(map(Path, listing.folders)) if (listing := _listed(str(folder))) else []


def sizes_in(path: Path) -> Iterator[int]:
    """Of each file of this data."""
    if not path.is_dir():
        yield path.stat().st_size
    for folder, _, names in os.walk(path):
        yield from (os.lstat(f"{folder}/{name}").st_size for name in names)


def _is_data_folder(folder: str) -> bool:
    pending, files, size_bytes = [folder], 0, 0
    while pending:
        if (listing := _listed(pending.pop())) is None:
            return False
        pending += listing.folders
        files, size_bytes = files + len(listing.files), size_bytes + listing.size_bytes
    return files >= _FEWEST_FILES or size_bytes >= _FEWEST_BYTES


def _listed(folder: str) -> _Listing | None:
    status = os.stat(folder)  # noqa: PTH116 (there may be thousands)
    return _listing(folder, status.st_ino, status.st_mtime_ns)


@lru_cache(2**14)
def _listing(folder: str, *_stamp: int) -> _Listing | None:
    """None if it holds code, or a link, which may lead to some."""
    folders, files, size_bytes = [], set[str](), 0
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.endswith(_CODE) or entry.name in _NEVER_DATA or entry.is_symlink():
                return None
            if entry.is_dir():
                folders.append(entry.path)
            else:
                files.add(entry.name)
                size_bytes += entry.stat().st_size if len(files) < _FEWEST_FILES else 0
    return _Listing(tuple(folders), frozenset(files), size_bytes)
