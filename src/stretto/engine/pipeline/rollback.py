"""Takes back the edits that failed validation, and none that were there before the run."""

import base64

from stretto.engine.project import changes
from stretto.engine.project.changes import Change
from stretto.engine.project.layout import Project


def edits_so_far(project: Project) -> dict[str, str]:
    undoing, _ = changes.reversal(project)
    return {project.relative(each.path): base64.b64encode(each.before).decode() for each in undoing if each.before}


def roll_back(project: Project, earlier: dict[str, str]) -> list[Change]:
    """A file that someone has edited meanwhile stays as it is. The caller holds the project."""
    undoing, _ = changes.reversal(project)
    wanted = {each.path: (each.before, each.after) for each in undoing}
    for path, (present, _) in wanted.items():
        if (text := earlier.get(project.relative(path))) is not None:
            wanted[path] = (present, base64.b64decode(text))
    # Such as the counts of an earlier `--tune`, which this one removed.
    for name in changes.removed_again(project) & earlier.keys():
        wanted[project.folder / name] = (None, base64.b64decode(earlier[name]))
    needed = [Change(path, present, former) for path, (present, former) in wanted.items() if present != former]
    if needed:
        changes.apply(project, needed)
    return needed
