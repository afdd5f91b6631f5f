"""What Phase 3 leaves for Phase 4, and the hashes by which it is refused if the project has changed since."""

from collections.abc import Mapping
from pathlib import Path

from stretto.engine.errors import StrettoError, located
from stretto.engine.files import Contents, content_of, digest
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


def hashes_after(
    project: Project, contents: Contents, scanned: Mapping[str, str], others: list[Path]
) -> dict[str, str]:
    """As they will be once `contents` are written. A source that stays has its hash from the scan."""
    new, hashes = {path.resolve(): content for path, content in contents.items()}, {}
    for name, known in scanned.items():
        path = project.rust_folder / name
        hashes[project.relative(path)] = digest(new[real]) if (real := path.resolve()) in new else known
    for path in others:
        content = new[real] if (real := path.resolve()) in new else content_of(path)
        if content is not None:
            hashes[project.relative(path)] = digest(content)
    return dict(sorted(hashes.items()))


def require_fresh(project: Project, handoff: Handoff) -> None:
    stale = [name for name, known in handoff.sha256.items() if _digest(project.folder / name) != known]
    if stale:
        more = f" and {len(stale) - _SHOWN_FILES:,} more" if len(stale) > _SHOWN_FILES else ""
        problem = f"the hand-off is stale, since {', '.join(stale[:_SHOWN_FILES])}{more} changed after Phase 3"
        raise StrettoError(located(project.artifacts / "handoff.json", None, problem, _MEND))


def _digest(path: Path) -> str | None:
    return digest(content_of(path)) or None
