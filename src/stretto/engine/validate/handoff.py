"""Reads what Phase 3 left, and refuses it if the project has changed since."""

import hashlib
from pathlib import Path

from stretto.engine.errors import StrettoError, located
from stretto.engine.project.layout import Project
from stretto.engine.report.records import Handoff
from stretto.engine.stored import read_record

_MEND = "Run `stretto optimize` again."
_SHOWN_FILES = 5


def read_handoff(project: Project) -> Handoff:
    path = project.artifacts / "handoff.json"
    if not path.exists():
        raise StrettoError(located(path, None, "Phase 3 has left no hand-off here", "Run `stretto optimize` first."))
    return read_record(path, Handoff, _MEND)


def require_fresh(project: Project, handoff: Handoff) -> None:
    stale = [name for name, digest in handoff.sha256.items() if _digest(project.folder / name) != digest]
    if stale:
        more = f" and {len(stale) - _SHOWN_FILES:,} more" if len(stale) > _SHOWN_FILES else ""
        problem = f"the hand-off is stale, since {', '.join(stale[:_SHOWN_FILES])}{more} changed after Phase 3"
        raise StrettoError(located(project.artifacts / "handoff.json", None, problem, _MEND))


def _digest(path: Path) -> str | None:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None
    except (OSError, ValueError):
        return None
