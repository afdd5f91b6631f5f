"""What a batch's report says about one repository. docs/report.md describes the fields."""

from dataclasses import dataclass, field
from typing import Literal

from stretto.model.pipeline import Phase
from stretto.model.summary import Summary
from stretto.model.validation import AgainstLast
from stretto.model.workloads import Speedup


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

    @property
    def is_slower(self) -> bool:
        return self.against_last is not None and self.against_last.is_slower
