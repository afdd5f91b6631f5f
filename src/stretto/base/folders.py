"""Stretto's own folders. `STRETTO_HOME` moves them all. They hold users' sources, so only the owner may look in."""

import os
import re
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
from filelock import FileLock

from stretto.base.errors import StrettoError, explained
from stretto.base.files import make_private_folder

SCRATCH_NAME = "[0-9a-f]{12}"


def data_home() -> Path:
    """For what cannot be made again, such as the history of runs."""
    return _placed(platformdirs.user_data_path("stretto"))


def cache_home() -> Path:
    return _placed(platformdirs.user_cache_path("stretto"))


def data_folder(name: str) -> Path:
    return _made(data_home() / name)


def cache_folder(name: str) -> Path:
    return _made(cache_home() / name)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Not in the system's folder for temporary files, which may be small or forbid running programs."""
    # A batch gives each repository's process a place in its own, so that nothing stays behind if that is killed.
    parent = Path(os.environ.get("STRETTO_WORK") or cache_folder("work")).resolve()
    _remove_abandoned(parent)
    scratch = parent / uuid.uuid4().hex[:12]
    with FileLock(scratch.with_suffix(".lock")):
        try:
            scratch.mkdir(0o700)
            yield scratch
        finally:
            _remove(scratch)


def _remove_abandoned(parent: Path) -> None:
    """A run that was killed leaves its folder, but not its lock. A folder is made only once that is held."""
    for lock in parent.glob("*.lock"):
        if re.fullmatch(SCRATCH_NAME, lock.stem) and (scratch := lock.with_suffix("")).is_dir():
            with suppress(OSError), FileLock(lock, timeout=0):  # a timeout is an OSError
                _remove(scratch)


def mark_as_used(path: Path) -> None:
    """What nobody uses is removed from these folders."""
    with suppress(OSError):
        os.utime(path)


def remove_tree(top: Path) -> None:
    """As much as can be removed. No link is followed."""
    with suppress(OSError):
        top.unlink()
    shutil.rmtree(top, ignore_errors=True)
    if top.exists():  # a build or a workload has made a folder read-only
        for folder, inner, _ in os.walk(top):
            for path in (path for name in inner if not (path := Path(folder, name)).is_symlink()):
                with suppress(OSError):
                    path.chmod(stat.S_IRWXU)
        shutil.rmtree(top, ignore_errors=True)


def _remove(scratch: Path) -> None:
    remove_tree(scratch)
    if not scratch.exists():
        scratch.with_suffix(".lock").unlink(missing_ok=True)


def full_disk(place: object) -> StrettoError:
    return StrettoError(f"{place}: the disk is full. Free some space, or set STRETTO_HOME to a folder on another disk.")


def is_own_folder(folder: Path) -> bool:
    """A CI job often keeps them inside its checkout."""
    return folder in (data_home(), cache_home())


def _placed(default: Path) -> Path:
    return Path(os.environ.get("STRETTO_HOME") or default).resolve()


def _made(folder: Path) -> Path:
    with explained(folder, "cannot be created", "Set STRETTO_HOME to a folder that you can write to."):
        make_private_folder(folder)
    return folder
