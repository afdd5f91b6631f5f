"""Everything that a project's phases may read, for hashing and for shipping."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Literal

from stretto.base import cancellation
from stretto.base.errors import StrettoError
from stretto.base.files import content_of, digest
from stretto.base.folders import is_own_folder
from stretto.cargo.configs import cargo_home
from stretto.cargo.workspace import folders_built_from
from stretto.project import mirror
from stretto.project.data import REST, folders_in, is_crowded, is_data
from stretto.project.layout import Project

Kind = Literal["folder", "file", "link", "data"]
"""A link to a file is a file. A link is also what stands for a folder that is not worth copying."""
_READ_FROM_PARENTS = (".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml")
_READ_BY_CARGO = ("Cargo.toml", "Cargo.lock", "rust-toolchain", "rust-toolchain.toml")
_MOST_HASHED_BYTES = 2**24
_SETTLING_SECONDS = 3
_UNREAD = "unread"
_OWN_NAMES = (".stretto", ".batuta-state.json")


def roots_of(project: Project) -> list[Path]:
    folders = [project.folder, project.rust_folder]
    with suppress(StrettoError):  # the phase that needs a broken manifest says what is wrong with it
        if (manifest := project.find_manifest()) is not None:
            folders += [folder.resolve() for folder in folders_built_from(manifest)]
    return mirror.outermost(folders)


def entries(roots: list[Path], leaves: Callable[[Path], bool] | None = None) -> Iterator[tuple[Path, Kind]]:
    """Each folder comes before what it holds. `leaves` says of each piece of data whether to look no further."""
    pending = [(root, root) for root in roots if root.is_dir()]
    while pending:
        cancellation.check()
        folder, root = pending.pop()
        yield folder, "folder"
        if has_rest := leaves is not None and is_crowded(folder, root) and leaves(folder / REST):
            yield folder / REST, "data"
        for path in folders_in(folder) if has_rest else sorted(folder.iterdir()):
            is_link = path.is_symlink() and not (leaves and mirror.stands_in(path))
            if path.is_file():
                if os.access(path, os.R_OK):
                    yield path, "data" if leaves and not is_link and is_data(path, root) and leaves(path) else "file"
            elif is_link or (path.is_dir() and mirror.is_bulky(path)):
                yield path, "link"
            elif not path.is_dir() or mirror.is_left_out(path) or is_own_folder(path):
                continue
            elif leaves and is_data(path, root) and leaves(path):
                yield path, "data"
            else:
                pending.append((path, root))


def is_linked(project: Project, path: Path) -> bool:
    """Whether a copy reaches some of it through a link, unobserved."""
    linked = [Path(os.path.realpath(project.folder / name)) for name in project.config.stretto.linked]
    path = path.parent if path.name == REST else path
    return any(path.is_relative_to(each) or each.is_relative_to(path) for each in linked)


def settings_above(roots: list[Path]) -> list[Path]:
    """Cargo's home is left out: it may hold tokens, and each machine has its own."""
    home = cargo_home().resolve()
    # What lies above a mirror is the worker's, and no part of the project.
    base = next(filter(None, map(mirror.base_above, roots)), None)
    parents = {parent for root in roots for parent in root.parents if base is None or parent.is_relative_to(base)}
    paths = {parent / name for parent in parents for name in _READ_FROM_PARENTS}
    return sorted(path for path in paths if path.is_file() and path.parent.resolve() != home)


def is_own(name: str) -> bool:
    """Whether it is one of Stretto's own files, by its path relative to the project."""
    return any(part in _OWN_NAMES for part in name.split("/"))


def digests(project: Project, read: Collection[str] | None = ()) -> dict[str, str]:
    """By path relative to the project, so that a copy has the same. Stretto's own files are left out.

    Of its data, that which is `read` counts with its content and the rest by its name. None reads it all.
    """
    roots = roots_of(project)
    listed = list(entries(roots, lambda e: not (read is None or project.relative(e) in read or is_linked(project, e))))
    found = {project.relative(path): _UNREAD for path, kind in listed if kind == "data"}
    for link in (path for path, kind in listed if kind == "link" and path.is_dir() and not mirror.is_bulky(path)):
        found |= stamps_behind(project, link, roots)
    named = [project.folder / name for name in read or () if f"{PurePosixPath(name).parent}/{REST}" in found]
    for path in [*(path for path, kind in listed if kind == "file"), *named, *settings_above(roots)]:
        if not is_own(name := project.relative(path)):
            with suppress(OSError):
                found[name] = _digest_of(path)
    return dict(sorted(found.items()))


def with_data(
    project: Project, known: Mapping[str, str], before: Collection[str], now: Collection[str]
) -> dict[str, str]:
    """The digests for other data that is read. The rest stay as they were, whatever has been edited since."""
    if not (changed := tuple(f"{name.removesuffix(f'/{REST}')}/" for name in {*before} ^ {*now})):
        return dict(known)
    kept = {name: each for name, each in known.items() if not f"{name}/".startswith(changed)}
    fresh = {name: each for name, each in digests(project, now).items() if f"{name}/".startswith(changed)}
    kept |= {name: known[name] for name in fresh.keys() & known.keys() if _UNREAD not in (known[name], fresh[name])}
    return dict(sorted((fresh | kept).items()))


def _digest_of(path: Path) -> str:
    """A run asks many times. A file that has just been written could be written again within one tick of its clock."""
    status = path.stat()
    is_settled = time.time() - status.st_ctime > _SETTLING_SECONDS
    stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    return (_hashed if is_settled else _hashed.__wrapped__)(str(path), stamp)


@lru_cache(2**16)
def _hashed(path: str, _stamp: object) -> str:
    with Path(path).open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def stamps_behind(project: Project, link: Path, roots: list[Path]) -> dict[str, str]:
    """A folder elsewhere may hold far more than is worth reading. So sizes and times stand in."""
    target, found = link.resolve(), {}
    if not any(target.is_relative_to(root) or root.is_relative_to(target) for root in roots):
        with suppress(OSError):
            for path in (path for path, kind in entries([link]) if kind == "file"):
                status = path.stat()
                found[project.relative(path)] = f"{status.st_size} {status.st_mtime_ns}"
    return found


def is_read_by_cargo(name: str) -> bool:
    """As far as its name says."""
    path = PurePosixPath(name)
    return path.suffix == ".rs" or path.name in _READ_BY_CARGO or ".cargo" in path.parts


def stamp_of(path: Path) -> str:
    """Of something outside the project. For a folder or a large file, sizes and times stand in for the content."""
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _MOST_HASHED_BYTES:
            return digest(content_of(path))
        files = [each for each, kind in entries([path]) if kind == "file"] if path.is_dir() else [path]
        stamps = [(str(each.relative_to(path)), each.stat().st_size, each.stat().st_mtime_ns) for each in files]
        return digest(ascii(stamps).encode())
    return ""
