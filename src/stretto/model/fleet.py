"""What a batch's report says about one repository. docs/report.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import AwareDatetime

from stretto.model.pipeline import Phase
from stretto.model.summary import Result, Summary
from stretto.model.validation import AgainstLast
from stretto.model.workloads import Speedup


@dataclass(frozen=True)
class Night:
    """One batch's finding for one project."""

    at: AwareDatetime
    result: Result
    gain: float | None
    """1 if it was within the noise."""
    seconds: float | None
    commit: str | None


@dataclass(frozen=True, kw_only=True)
class BatchHistory:
    """`batch-history.json`. The nights of each project, by its path, with the oldest first."""

    schema: Literal[1] = 1
    projects: dict[str, list[Night]] = field(default_factory=dict)


@dataclass(kw_only=True)
class ProjectResult:
    path: str
    name: str
    status: Literal["ok", "failed"] = "ok"
    summary: Summary | None = None
    unchanged: bool = False
    failed_phase: Phase | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    speedup: Speedup | None = None
    gain_from: str | None = None
    against_last: AgainstLast | None = None
    targets: int = 0
    edits: int = 0
    host: str | None = None
    seconds: float = 0.0
    page: str | None = None
    patch: str | None = None
    commit: str | None = None
    clone: str | None = None
    branch: str | None = None
    earlier: list[Night] = field(default_factory=list)

    @property
    def is_slower(self) -> bool:
        return self.against_last is not None and self.against_last.is_slower
