"""The executables of a project's last run that passed, which the next run is timed against.

They are kept where a run or a batch is started, and travel to whichever worker gets the project.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from stretto.base.files import hashed
from stretto.base.folders import cache_folder, mark_as_used, remove_tree


@dataclass(frozen=True)
class LastBuild:
    executables: dict[str, bytes]
    made_at: float


def folder_of(project: str) -> Path:
    """Its own time says when the executables were built."""
    return cache_folder("last-builds") / hashed(project)[:24]


def read(project: str) -> LastBuild | None:
    folder = folder_of(project)
    with suppress(OSError):  # it is a cache, and anyone may clear it
        return LastBuild({each.name: each.read_bytes() for each in folder.iterdir()}, folder.stat().st_mtime)
    return None


def write(project: str, build: LastBuild) -> None:
    remove_tree(folder := folder_of(project))
    try:
        folder.mkdir()
        for name, content in build.executables.items():
            (folder / name).write_bytes(content)
            (folder / name).chmod(0o700)
        os.utime(folder, (build.made_at, build.made_at))
    except OSError:
        remove_tree(folder)


@contextmanager
def lent(project: str, build: LastBuild | None) -> Iterator[None]:
    """To a copy of the project, for as long as that is worked on."""
    try:
        if build is not None:
            write(project, build)
        yield
    finally:
        remove_tree(folder_of(project))


def keep_longer(project: str) -> None:
    """For a run that finds nothing changed, or the build would be gone on the night that needs it."""
    for path in folder_of(project).glob("*"):
        mark_as_used(path)
