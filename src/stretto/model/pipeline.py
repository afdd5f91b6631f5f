"""What the report says about the pipeline. docs/report.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

Phase = Literal["Transpilation", "Optimization", "Validation"]
Status = Literal["NotStarted", "InProgress", "Completed", "Failed"]

PhaseStatus = Literal["completed", "unchanged", "failed", "not_run"]


@dataclass(frozen=True)
class PhaseResult:
    phase: Phase
    status: PhaseStatus = "not_run"
    seconds: float = 0.0


@dataclass(frozen=True)
class Rephrasing:
    rule: str
    file: str
    line: int


@dataclass(frozen=True)
class Transpiled:
    command: list[str] | None
    """None if the Rust was taken as it is."""
    sources: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    rephrased: list[Rephrasing] = field(default_factory=list)


@dataclass(frozen=True)
class PhaseState:
    phase: str
    status: Status
    started_at: str | None
    completed_at: str | None
    error: str | None


@dataclass(frozen=True)
class AlsoRead:
    """What a project's builds and workloads turned out to depend on. Paths are relative to the project."""

    files: tuple[str, ...] = ()
    variables: tuple[str, ...] = ()
    data: tuple[str, ...] = ()
    """The large files and folders that they asked for. A large one inside such a folder counts only if it is listed."""
