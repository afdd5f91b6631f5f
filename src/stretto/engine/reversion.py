"""`stretto revert`: gives back the files as they were before Stretto edited them."""

from dataclasses import dataclass
from pathlib import Path

from stretto.engine.errors import StrettoError
from stretto.engine.files import put
from stretto.engine.project import changes, holding
from stretto.engine.project.changes import Change
from stretto.engine.project.layout import Project


@dataclass(frozen=True)
class Reversion:
    restored: list[Change]
    left: list[Path]
    """Files that the user has edited since."""


def revert(project: Project, *, dry_run: bool, keep_edited: bool) -> Reversion:
    if dry_run:
        return _planned(project, keep_edited)
    with holding.held(project):
        reversion = _planned(project, keep_edited)
        # If this is cut short, a file that is its original again is simply passed over the next time.
        for change in reversion.restored:
            put(change.path, change.after)
        if reversion.restored:
            for name in ("handoff.json", "validation.json"):
                (project.artifacts / name).unlink(missing_ok=True)
            if project.state_file.exists():
                holding.record(project, "Validation", "NotStarted")
                holding.record(project, "Optimization", "NotStarted")
        changes.forget(project, keeping=reversion.left)
        return reversion


def _planned(project: Project, keep_edited: bool) -> Reversion:
    restored, edited = changes.reversal(project)
    if edited and not keep_edited:
        names = "".join(f"\n  {path}" for path in edited)
        raise StrettoError(
            f"Nothing was reverted, because that would overwrite later changes to:{names}\n"
            f"--keep-edited restores the other files. The originals are in {project.artifacts / changes.UNDO_NAME}."
        )
    return Reversion(restored, edited)
