"""What the report says about the pipeline. docs/report.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from stretto.engine.project.state import Phase, Status

PhaseStatus = Literal["completed", "unchanged", "failed", "not_run"]


@dataclass
class PhaseResult:
    phase: Phase
    status: PhaseStatus = "not_run"
    seconds: float = 0.0


@dataclass
class Transpiled:
    command: list[str] | None
    """None if the Rust was taken as it is."""
    sources: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PhaseState:
    phase: str
    status: Status
    started_at: str | None
    completed_at: str | None
    error: str | None
