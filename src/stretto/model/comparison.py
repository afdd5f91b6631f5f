"""What `stretto compare` is asked, and what it reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from stretto.model.beyond import Beyond
from stretto.model.outcome import Outcome
from stretto.model.validation import Check, WorkloadSpeedup
from stretto.model.workloads import Speedup, WorkloadResult

Verdict = Literal["faster", "same", "slower", "differs", "incomplete"]


@dataclass(frozen=True)
class CompareOptions:
    base: str | None = None
    patch: str | None = None
    workloads: tuple[str, ...] = ()
    binary: str | None = None
    fail_if_slower: float | None = None


@dataclass(frozen=True, kw_only=True)
class CompareReport(Outcome):
    """What `stretto compare --json` prints."""

    project: str | None = None
    change: str | None = None
    """What was judged, in words."""
    verdict: Verdict | None = None
    """None if the change could not be read."""
    reason: str | None = None
    changed_files: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    workloads: list[WorkloadResult] = field(default_factory=list)
    speedup: Speedup | None = None
    speedups: list[WorkloadSpeedup] = field(default_factory=list)
    beyond: Beyond = field(default_factory=Beyond)

    def checked(self, checks: Iterable[Check]) -> Self:
        return replace(self, checks=[*self.checks, *checks])
