"""What `stretto clean` reports. docs/operations.md describes the fields."""

from dataclasses import dataclass, field

from stretto.model.outcome import Outcome


@dataclass(kw_only=True)
class Cleaned:
    """One of Stretto's folders. In a dry run, as it would be."""

    name: str
    folder: str
    removed: int = 0
    """Clones, reports, cached results or runs."""
    freed_bytes: int = 0
    kept_bytes: int = 0
    paths: list[str] = field(default_factory=list)
    """Of what was removed, where that is a file or a folder."""
    in_use: list[str] = field(default_factory=list)
    """What is past its limit, but held by a run."""


@dataclass(frozen=True, kw_only=True)
class CleanReport(Outcome):
    """What `stretto clean --json` prints."""

    dry_run: bool = False
    freed_bytes: int = 0
    folders: list[Cleaned] = field(default_factory=list)
