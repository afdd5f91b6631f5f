"""Edits the user's files as one step that can be finished after a crash, and undone.

`.stretto/undo.json` is written first. It holds each file's original text and, until all are written, its new one.
"""

import base64
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from stretto._version import __version__
from stretto.engine.diffs import patch
from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, content_of, digest, is_text, printable, put
from stretto.engine.project.layout import Project
from stretto.engine.stored import dump_record, read_record

UNDO_NAME = "undo.json"
# In the same format, for what is not to be undone. It is there only while its files are being written.
_JOURNAL_NAME = "journal.json"


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes | None
    after: bytes | None
    """None is a file that is not there."""


@dataclass(frozen=True)
class Pending:
    replaces_sha256: str
    text: str | None


@dataclass(frozen=True)
class EditedFile:
    original: str | None
    sha256: str
    """Of the file as Stretto left it. Empty if it removed the file."""
    pending: Pending | None = None
    encoding: Literal["utf-8", "base64"] = "utf-8"

    @classmethod
    def of(cls, original: bytes | None, change: Change) -> "EditedFile":
        is_plain = is_text(original) and is_text(change.after)
        first, last = (
            None if content is None else (content if is_plain else base64.b64encode(content)).decode()
            for content in (original, change.after)
        )
        pending = Pending(digest(change.before), last)
        return cls(first, digest(change.after), pending, "utf-8" if is_plain else "base64")

    def __post_init__(self) -> None:
        for text in (self.original, self.pending.text if self.pending else None):
            self.decoded(text)  # so that a damaged file is refused as it is read

    def decoded(self, text: str | None) -> bytes | None:
        if text is None:
            return None
        return base64.b64decode(text, validate=True) if self.encoding == "base64" else text.encode()


@dataclass(kw_only=True)
class Undo:
    """`.stretto/undo.json`. Paths are relative to the project."""

    schema: Literal[1] = 1
    stretto: str = __version__
    files: dict[str, EditedFile] = field(default_factory=dict)


def contents_after(changes: Sequence[Change]) -> Contents:
    return {change.path: change.after for change in changes}


def patch_of(changes: Sequence[Change], folder: Path) -> str:
    """For `git apply` in `folder` or, if a file lies outside it, in the nearest folder that holds them all."""
    root = os.path.commonpath([folder, *(change.path for change in changes)])
    return "".join(
        patch(printable(change.path.relative_to(root).as_posix()), change.before, change.after) for change in changes
    )


def edited_meanwhile(path: Path) -> StrettoError:
    mend = "Nothing was applied. Run again."
    return StrettoError(located(path, None, "it was edited while Stretto was working", mend))


def apply(project: Project, changes: Sequence[Change]) -> None:
    """All of them or none. The caller holds the project."""
    _require_untouched(changes)
    earlier = _read(project)
    undo = Undo(files=dict(earlier.files))
    for change in changes:
        name = os.path.relpath(change.path, project.folder)
        last = undo.files.get(name)
        # If the user has edited our version since, going back beyond their edit would lose it.
        original = last.decoded(last.original) if last and last.sha256 == digest(change.before) else change.before
        undo.files[name] = EditedFile.of(original, change)
    for change in (change for change in changes if change.after is None):
        name = os.path.relpath(change.path, project.folder)
        originals = {project.folder / other: file.decoded(file.original) for other, file in undo.files.items()}
        if undo.files[name].original is None and _is_named(project.folder / name, originals):
            undo.files[name] = EditedFile.of(change.before, change)
    _carry_out(project, changes, UNDO_NAME, earlier, undo)
    _write(project, _settled(undo))


def apply_for_good(project: Project, changes: Sequence[Change]) -> None:
    """All of them or none, and with no undo data. The caller holds the project."""
    _require_untouched(changes)
    files = {os.path.relpath(change.path, project.folder): EditedFile.of(None, change) for change in changes}
    _carry_out(project, changes, _JOURNAL_NAME, Undo(), Undo(files=files))
    _write(project, Undo(), _JOURNAL_NAME)


def finish_pending(project: Project) -> None:
    """Write what a run that was killed had left to write."""
    _finish(project, _read(project, _JOURNAL_NAME))
    _write(project, Undo(), _JOURNAL_NAME)
    undo = _read(project)
    _finish(project, undo)
    if any(file.pending for file in undo.files.values()):
        _write(project, _settled(undo))


def reversal(project: Project) -> tuple[list[Change], list[Path]]:
    """The changes that give back the originals, and the files that someone has edited or removed since."""
    changes, edited = [], []
    for name, file in _read(project).files.items():
        path, original = Path(os.path.normpath(project.folder / name)), file.decoded(file.original)
        content = content_of(path)
        if content != original and digest(content) == file.sha256:
            changes.append(Change(path, content, original))
        elif content != original:
            edited.append(path)
    staying = {path: content_of(path) for path in edited} | dict(contents_after(changes))
    return [change for change in changes if change.after is not None or not _is_named(change.path, staying)], edited


def as_left(project: Project) -> list[Change]:
    """For each file that is as Stretto left it, the change to its original, which may be no change."""
    files = {Path(os.path.normpath(project.folder / name)): file for name, file in _read(project).files.items()}
    found = (Change(path, content_of(path), file.decoded(file.original)) for path, file in files.items())
    return [change for change in found if digest(change.before) == files[change.path].sha256]


def forget(project: Project, keeping: Sequence[Path]) -> None:
    """Drop the undo data of all files but these."""
    names = {os.path.relpath(path, project.folder) for path in keeping}
    _write(project, Undo(files={name: file for name, file in _read(project).files.items() if name in names}))


def _require_untouched(changes: Sequence[Change]) -> None:
    for change in changes:
        if content_of(change.path) != change.before:
            raise edited_meanwhile(change.path)


def _carry_out(project: Project, changes: Sequence[Change], name: str, earlier: Undo, planned: Undo) -> None:
    _write(project, planned, name)
    try:
        for change in changes:
            put(change.path, change.after)
    except BaseException:
        with suppress(StrettoError):  # if this fails too, the next command finishes what was begun
            for change in changes:
                if content_of(change.path) == change.after:
                    put(change.path, change.before)
            _write(project, earlier, name)
        raise


def _finish(project: Project, undo: Undo) -> None:
    for name, file in undo.files.items():
        if file.pending and digest(content_of(project.folder / name)) == file.pending.replaces_sha256:
            put(project.folder / name, file.decoded(file.pending.text))


def _is_named(made: Path, contents: Contents) -> bool:
    """A config that the user has edited may name a file that Stretto made, and then neither goes without the other."""
    return any(made.name.encode() in (text or b"") for path, text in contents.items() if path.parent == made.parent)


def _settled(undo: Undo) -> Undo:
    return Undo(files={name: replace(file, pending=None) for name, file in undo.files.items()})


def _read(project: Project, file_name: str = UNDO_NAME) -> Undo:
    path = project.artifacts / file_name
    mend = "Restore it, or delete it to give up what `stretto revert` would bring back."
    undo = read_record(path, Undo, mend) if path.exists() else Undo()
    for name in undo.files:
        # The file could have come with a repository, and must not make us write wherever it likes.
        target = Path(os.path.normpath(project.folder / name))
        is_own = "\0" not in name and project.may_edit(target)
        if not is_own and target.name != "Cargo.toml":
            raise StrettoError(located(path, None, f"it names {name!r}, which is no source of this project", mend))
    return undo


def _write(project: Project, undo: Undo, file_name: str = UNDO_NAME) -> None:
    if undo.files:
        project.write_artifact(file_name, dump_record(undo))
    elif (project.artifacts / file_name).exists():
        (project.artifacts / file_name).unlink()
