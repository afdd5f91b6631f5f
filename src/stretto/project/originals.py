"""A second copy of the undo data, outside the project, which `git clean -x` and a `revert` during a stash leave alone.

An original is filed under the hash of what Stretto made of it, and is given back only for exactly that content.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from stretto.base.errors import StrettoError
from stretto.base.files import content_of, digest, write_atomically
from stretto.base.folders import data_folder
from stretto.base.stored import dump_record
from stretto.model.changes import EditedFile
from stretto.project import mirror
from stretto.project.changes import as_stored, read_stored
from stretto.project.layout import Project


def remember(project: Project, files: Mapping[Path, EditedFile]) -> None:
    if not files or (folder := _folder_of(project)) is None:
        return
    for path, file in files.items():
        own = folder / digest(os.fsencode(project.relative(path)))[:32]
        content = dump_record(as_stored(project, {path: file}))
        if content_of(record := own / f"{file.sha256[:64] or 'removed'}.json") != content and file.sha256.isalnum():
            write_atomically(record, content, is_private=True)


def recalled(project: Project) -> dict[Path, EditedFile]:
    """For the files that are now exactly as Stretto once left them."""
    found, folder = dict[Path, EditedFile](), _folder_of(project)
    for own in folder.glob("*/") if folder else ():
        with suppress(StrettoError, StopIteration):
            (path,) = read_stored(project, next(own.glob("*.json")), "")
            found |= read_stored(project, own / f"{digest(content_of(path))}.json", "")
    return found


def _folder_of(project: Project) -> Path | None:
    """None for a copy of Stretto's own, and where Stretto's folder cannot be written."""
    with suppress(StrettoError):
        top = data_folder("originals")
        if mirror.base_above(project.folder) is None and not project.folder.is_relative_to(top.parent):
            return top / digest(os.fsencode(project.folder))[:32]
    return None
