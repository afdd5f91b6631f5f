"""Takes back the edits that were not validated, and none that were there before."""

import base64
from contextlib import suppress
from dataclasses import replace

from stretto.engine.errors import StrettoError
from stretto.engine.files import digest
from stretto.engine.pipeline.checkpoints import EarlierEdit, Unvalidated
from stretto.engine.project import undo
from stretto.engine.project.changes import Change
from stretto.engine.project.layout import Project
from stretto.engine.report.records import to_json
from stretto.engine.validate.handoff import read_handoff


def edits_so_far(project: Project) -> Unvalidated:
    edits = {}
    for each in undo.as_left(project):
        if each.before != each.after:
            text = None if each.before is None else base64.b64encode(each.before).decode()
            edits[project.relative(each.path)] = EarlierEdit(digest(each.after), text)
    with suppress(StrettoError):
        return Unvalidated(edits, read_handoff(project).tolerance)
    return Unvalidated(edits, None)


def roll_back(project: Project, before: Unvalidated) -> list[Change]:
    """A file that someone has edited meanwhile stays as it is. The caller holds the project."""
    needed, (undoable, _) = [], undo.reversal(project)
    for each in undo.as_left(project):
        earlier = before.edits.get(project.relative(each.path))
        if earlier is not None and earlier.original_sha256 == digest(each.after):
            needed.append(replace(each, after=None if earlier.base64 is None else base64.b64decode(earlier.base64)))
        elif each in undoable:
            needed.append(each)
    if needed := [each for each in needed if each.before != each.after]:
        along = []
        with suppress(StrettoError):  # or later runs would be held to the tolerance of edits that are gone
            handoff = replace(read_handoff(project), tolerance=before.tolerance)
            along = [Change.to(project.artifacts / "handoff.json", to_json(handoff))]
        undo.apply(project, needed, along)
    return needed
