"""`stretto revert`: gives back the files as they were before Stretto edited them."""

from dataclasses import dataclass
from pathlib import Path

from stretto.engine.errors import StrettoError, located
from stretto.engine.project import holding, journal, undo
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
        needed = [*reversion.restored, undo.forgetting(project, keeping=reversion.left)]
        journal.carry_out(project, needed + (holding.starting_over(project) if reversion.restored else []))
        return reversion


def _planned(project: Project, keep_edited: bool) -> Reversion:
    restored, edited = undo.reversal(project)
    if (foreign := undo.out_of_reach(project)) and not keep_edited:
        problem = f"it names {project.relative(foreign[0])!r}, which is no source of this project"
        mend = "Nothing was reverted. --keep-edited restores the other files."
        raise StrettoError(located(project.artifacts / undo.NAME, None, problem, mend))
    if edited and not keep_edited:
        names = "".join(f"\n  {path}" for path in edited)
        raise StrettoError(
            f"Nothing was reverted, because that would overwrite later changes to:{names}\n"
            f"--keep-edited restores the other files. The originals are in {project.artifacts / undo.NAME}."
        )
    return Reversion(restored, edited)
