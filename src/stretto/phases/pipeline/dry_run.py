"""`--dry-run` for the whole pipeline: each phase needs what the last one wrote, so they all run on a copy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter

from stretto.base.errors import StrettoError
from stretto.base.files import printable
from stretto.base.folders import scratch_folder
from stretto.model.changes import patch_of
from stretto.model.reports import Report, RunReport, to_json
from stretto.model.settings import RunOptions
from stretto.project import archive
from stretto.project.archive import Archive, Returned
from stretto.project.contents import is_own
from stretto.project.layout import Project

Shown = TypeVar("Shown", bound=Report)


@dataclass(frozen=True)
class Copy:
    packed: Archive
    base: Path
    folder: Path
    options: RunOptions


@contextmanager
def mirrored(project: Project, options: RunOptions, *, with_data: bool = False) -> Iterator[Copy]:
    """An error in the block names the real files."""
    packed = Archive(project, options, with_data=with_data)
    with scratch_folder() as scratch:
        base = scratch / "mirror"
        try:
            yield Copy(packed, base, *packed.unpack(base))
        except StrettoError as error:
            message = archive.as_at_home(printable(error).encode(), base).decode()
            report = at_home(error.report, base) if isinstance(error.report, Report) else None
            raise type(error)(message).with_report(report) from error


def on_copy(project: Project, options: RunOptions, run: Callable[[Path, RunOptions], RunReport]) -> RunReport:
    with mirrored(project, options) as copy:
        report = at_home(run(copy.folder, copy.options), copy.base)
        return replace(report, patch=users_patch(project, copy.packed.changed_in(copy.base)))


def users_patch(project: Project, returned: Returned) -> str:
    """Of the user's files alone."""
    wanted = {path: each for path, each in returned.items() if not is_own(project.relative(path))}
    return patch_of(archive.as_changes(wanted), project.folder)


def at_home(report: Shown, base: Path) -> Shown:
    return TypeAdapter(type(report)).validate_json(archive.as_at_home(to_json(report), base))
